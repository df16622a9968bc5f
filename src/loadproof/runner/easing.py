"""Which of the changes that `--set` made to a plan may have made it easier to pass. In doubt, one has."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from loadproof.language.units import parse_rate, parse_seconds

# These say which build is tested, and where.
_NEUTRAL = (
    *("name", "target", "allow", "environment", "identities.*", "links.*.to", "smoke.revision*"),
    *("http.headers*", "http.auth*", "http.tls*"),
    *(f"services.*.{key}" for key in ("run", "env", "env.*", "port", "ready", "ready.*", "setup_timeout")),
)
_HARDER_IF_MORE: dict[str, Callable[[str], float]] = {
    "load.rate": parse_rate,
    **dict.fromkeys(("load.duration", "load.warmup", "load.soak"), parse_seconds),
    **dict.fromkeys(("load.users", "repeats"), float),
}
_HARDER_IF_LONGER = ("require", "provisional", "abort_if")


def eased_keys(written: Any, changed: Any) -> Iterator[str]:
    """Each is the values of a whole plan."""
    yield from _eased_within(written, changed, "")
    before, after = _load_of(written), _load_of(changed)
    has_trouble = changed.get("faults") or after.get("spike") or after.get("stress")
    if has_trouble and any(before.get(key) != after.get(key) for key in ("duration", "soak")):
        yield "load.duration"  # More calm time waters the trouble down, in every figure of the whole run.


def _load_of(plan: Any) -> dict[str, object]:
    return plan["load"] if isinstance(plan.get("load"), dict) else {}


def _eased_within(written: object, changed: object, key: str) -> Iterator[str]:
    if written == changed or any(fnmatchcase(key, pattern) for pattern in _NEUTRAL):
        return
    if isinstance(written or {}, dict) and isinstance(changed or {}, dict):
        before, after = (each if isinstance(each, dict) else {} for each in (written, changed))
        inner = [
            found
            for name in before | after
            for found in _eased_within(before.get(name), after.get(name), f"{key}.{name}".lstrip("."))
        ]
        yield from inner if before | after else [key]
    elif not _is_harder(key, written, changed):
        yield key


def _is_harder(key: str, written: object, changed: object) -> bool:
    if key in _HARDER_IF_LONGER:
        return _items(written) <= _items(changed)
    if parse := _HARDER_IF_MORE.get(key):
        with suppress(ValueError):
            return changed is not None and parse(str(changed)) >= parse(str(written or 0))
    return (key, changed) == ("grade", "acceptance")


def _items(value: object) -> set[str]:
    return set(map(str, value)) if isinstance(value, list) else {str(value)} if value else set()
