"""What the sampled requests of one step have in common stays in the plan. What differs becomes a column of data."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

from loadproof.formats.privacy import holds_secret, is_secret, scrubbed, scrubbed_value

_LONGEST_IN_PLAN = 300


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
        holder = next((value for value in values if holds_secret(name, value)), None)
        if isinstance(holder, list):
            return [self.template(name, [item] * len(values)) for item in holder]
        if holder is not None:  # Data is never a template, so only the plan can name a variable.
            return self.template(name, [holder] * len(values))
        return self.plain(name, values, always_data=always_data)

    def plain(self, name: str, values: Sequence[Any], *, always_data: bool = False) -> Any:
        clean = [scrubbed_value(name, value) for value in values]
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


def _literals(value: Any) -> Any:
    if isinstance(value, dict):
        return {literal(key): _literals(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_literals(item) for item in value]
    return literal(value) if isinstance(value, str) else value
