"""Which requests destroy something, as far as their words tell. A harmless name can hide a harmful request."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import parse_qsl, unquote

from loadproof.formats.credentials import is_password_name
from loadproof.formats.exchanges import Exchange
from loadproof.formats.recorded import MARK, words_of
from loadproof.formats.triage import READS

Field = tuple[str, str, str]  # Its place (path, query, header, body or text), its name and its value.

VERBS = frozenset(
    (
        *("delete", "destroy", "remove", "purge", "truncate", "drop", "wipe", "erase", "trash", "reset", "flush"),
        *("clear", "revoke", "cancel", "refund", "deactivate", "disable", "ban", "shutdown", "restart", "terminate"),
    )
)

_ACTION_FIELDS = ("method", "action", "op", "operation", "cmd", "command", "do", "override", "intent")
_MUTATION = re.compile(r"\bmutation\b\s*(\w*)[^{]{0,2000}\{\s*(?:\w+\s*:\s*)?(\w+)")
_LOGOUT = re.compile(r"(?:log|sign)[_-]?(?:out|off)")
_ANY_SIGN = re.compile("|".join([*sorted(VERBS), _LOGOUT.pattern]))


def destroys(method: str, fields: Iterable[Field]) -> bool:
    return method == "DELETE" or any(
        word.removesuffix("all") in VERBS for field in fields for word in _telling_words(field, method not in READS)
    )


def is_harmful(exchange: Exchange, body: Any) -> bool:
    """Whether a logged request destroys something, or would end the session or change the password that all share.

    `body` is its JSON, the fields of its form, its text, or None.
    """
    if exchange.method in READS and not _ANY_SIGN.search(unquote(exchange.url).lower()):
        return False  # Most of a log, which can be huge.
    fields = [*_fields(exchange), *_leaves("", body)]
    return destroys(exchange.method, fields) or any(map(_logs_out, fields)) or _sets_password(exchange.method, fields)


def _telling_words(field: Field, writes: bool) -> list[str]:
    place, name, value = field
    if place == "path":
        words = [] if MARK.search(value) else words_of(re.sub(r"\.(?:php|aspx?|jsp|cgi|do|action|json)$", "", value))
        return words if writes or len(words) <= 2 else []  # In a path that is only read, they may be a title.
    if _names_the_action(name):
        return [] if MARK.search(value) else words_of(value)[:2]
    if mutation := _MUTATION.search(value):
        return words_of(mutation[1]) + words_of(mutation[2])
    is_ticked = place == "body" and value.lower() not in ("", "0", "false", "off", "no")
    return [word for word in words_of(name)[-1:] if is_ticked and word in ("delete", "destroy", "remove")]


def _names_the_action(name: str) -> bool:
    return name == "operationName" or any(word in _ACTION_FIELDS for word in words_of(name)[-1:])


def _logs_out(field: Field) -> bool:
    place, name, value = field
    return _LOGOUT.match(value.lower()) is not None and (place == "path" or _names_the_action(name))


def _sets_password(method: str, fields: list[Field]) -> bool:
    """A login is a POST of one password, to a path that does not speak of it."""
    passwords = len({name for _, name, _ in fields if is_password_name(name)})
    is_about_it = any(place == "path" and "password" in value.lower() for place, _, value in fields)
    return method not in READS and passwords > 0 and (passwords > 1 or method != "POST" or is_about_it)


def _fields(exchange: Exchange) -> Iterator[Field]:
    path, _, query = exchange.url.partition("?")
    yield from (("path", "", unquote(segment)) for segment in path.split("/") if segment)
    yield from (("query", name, value) for name, value in parse_qsl(query))
    yield from (("header", name, value) for name, value in exchange.headers)


def _leaves(name: str, value: Any) -> Iterator[Field]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(name, item)
    elif value is not None:
        yield "body", name, str(value)
