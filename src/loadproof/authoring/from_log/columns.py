"""What the sampled requests of one step have in common stays in the plan. What differs becomes a column of data."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from loadproof.evidence.secrets import MASK, Masker, is_credential
from loadproof.formats.scrubbing import synthetic, synthetic_field

_LONGEST_IN_PLAN = 300
_PAGING = re.compile(r"(?i)page|next|continuation|cursor|sync")
_ALSO_CREDENTIALS = re.compile(r"(?i)(?:.*[_-])?(?:jwt|otp|sid|sig|pin|cvv|cvc|hmac)|.*sessid|.*passw(?:or)?d.*")
_CREDENTIALS_IF_LONG = re.compile(r"(?i)(?:.*[_-])?(?:key|code|session|ticket|appid)")
_KEY_SHAPE = re.compile(r"(?=.*\d)[\w.~+/=-]{16,}")
_masker = Masker()


def is_secret(name: str, value: Any) -> bool:
    if isinstance(value, dict | list | bool | None) or value == "":
        return False
    name = name.rstrip("]").rpartition("[")[2]
    if (is_credential(name) and not _PAGING.search(name)) or _ALSO_CREDENTIALS.fullmatch(name):
        return True
    text = str(value)
    return bool(_CREDENTIALS_IF_LONG.fullmatch(name) and _KEY_SHAPE.fullmatch(text)) or _masker.mask(text) == MASK


def scrubbed(text: str) -> str:
    return _masker.mask(synthetic(text))


def literal(text: str) -> str:
    return text.replace("{{", '{{"{{"}}')


def identifier(text: str, fallback: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text)
    return "_".join(re.findall(r"[a-z][a-z0-9]*", words.lower()))[:40] or fallback


def unused(name: str, taken: Collection[str], separator: str = "_") -> str:
    candidates = (f"{name}{separator}{number}" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(candidate for candidate in candidates if candidate not in taken)


class Columns:
    def __init__(self, source: str, variables: dict[str, str]) -> None:
        self.source = source
        self._variables = variables
        self._columns: dict[str, list[Any]] = {}

    def template(self, name: str, values: Sequence[Any], *, always_data: bool = False) -> Any:
        """One value of a plan that stands for these, which are one from each sampled request."""
        first = values[0]
        if any(is_secret(name, value) for value in values):
            return self.secret(name, f'what the log has for "{scrubbed(name)[:60]}"')
        if isinstance(first, dict) and all(isinstance(each, dict) and each.keys() == first.keys() for each in values):
            return {literal(scrubbed(key)): self.template(key, [each[key] for each in values]) for key in first}
        holder = next((value for value in values if _holds_secret(name, value)), None)
        if isinstance(holder, list):
            return [self.template(name, [item] * len(values)) for item in holder]
        if holder is not None:  # Data is never a template, so only the plan can name a variable.
            return self.template(name, [holder] * len(values))
        return self.plain(name, values, always_data=always_data)

    def plain(self, name: str, values: Sequence[Any], *, always_data: bool = False) -> Any:
        clean = [_clean(name, value) for value in values]
        written = {json.dumps(value) for value in clean}
        if len(written) == 1 and len(written.pop()) <= _LONGEST_IN_PLAN and not always_data:
            return _literals(clean[0])
        column = unused(identifier(scrubbed(name), "value"), self._columns)
        self._columns[column] = clean
        return f"{{{{{self.source}.{column}}}}}"

    def secret(self, name: str, meaning: str) -> str:
        variable = identifier(scrubbed(name), "secret").upper().removeprefix("X_")
        variable = f"API_{variable}" if variable in ("KEY", "CODE", "USER", "PWD", "PATH") else variable
        self._variables.setdefault(variable, meaning)
        return f"{{{{env.{variable}}}}}"

    def rows(self) -> bytes:
        """JSON Lines. A value is there as often as it was sampled, which keeps its share."""
        rows = (dict(zip(self._columns, row, strict=True)) for row in zip(*self._columns.values(), strict=True))
        return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows).encode()


def _holds_secret(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(_holds_secret(key, item) for key, item in value.items())
    if isinstance(value, list):
        return any(_holds_secret(name, item) for item in value)
    return is_secret(name, value)


def _clean(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {scrubbed(key): _clean(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [_clean(name, item) for item in value]
    if isinstance(value, str):
        return _masker.mask(synthetic_field(name, value))
    if type(value) is int and value >= 10**6:
        return int(synthetic_field(name, str(value)))
    return value


def _literals(value: Any) -> Any:
    if isinstance(value, dict):
        return {literal(key): _literals(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literals(item) for item in value]
    return literal(value) if isinstance(value, str) else value
