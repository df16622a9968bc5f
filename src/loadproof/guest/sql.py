"""The shape of an SQL statement: its text without its values and comments, which may hold secrets and data."""

from __future__ import annotations

import re

_LONGEST_TEXT = 20_000  # Only this much is read. A literal that is cut short counts as running to the end.

_SHARED = r"""
    | (?P<word>[^\W\d][\w$]*)
    | (?P<value>(?:\d|\.\d)(?:[eE][+-]\d|[\w.])*)
"""
_SQLITE_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
    | (?P<text>[xX]?(?:'[^']*(?:'|\Z))+|\?\d*|[:@$]\w+)
    | (?P<name>(?:"[^"]*(?:"|\Z))+|`[^`]*`|\[[^\]]*\])"""
    + _SHARED,
    re.VERBOSE | re.DOTALL,
)
# Comments nest. One that goes deeper than two is taken to run to the end. A string can go on in the next line.
_POSTGRES_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*(?:(?!/\*|\*/).|/\*(?:(?!/\*|\*/).)*\*/)*\*/|/\*.*)
    | (?P<text>[eE]'(?:\\.?|'\s*'|[^'\\])*(?:'|\Z)|(?:[bBxXnN]|[uU]&)?(?:'[^']*(?:'|\Z))+
        |\$\d+|(?P<tag>\$\w*\$).*?(?:(?P=tag)|\Z))
    | (?P<name>(?:"[^"]*(?:"|\Z))+)"""
    + _SHARED,
    re.VERBOSE | re.DOTALL,
)
# SQLite reads a name in double quotes as text if no column has it, and programs rely on that.
_QUOTED = r'(?:"[^"]*(?:"|\Z))+(?![."])'
_BEFORE_TEXT = r"[=<>]|\|\||\b(?:LIKE|GLOB|REGEXP|MATCH|IS|IS NOT|BETWEEN|THEN|ELSE)\b"
_COMPARED_TEXT = re.compile(rf"((?:{_BEFORE_TEXT}) ?){_QUOTED}", re.IGNORECASE)
_UPPER_BOUND = re.compile(rf"(\bBETWEEN ?\? ?AND ?){_QUOTED}", re.IGNORECASE)
_LISTED_VALUES = re.compile(r"\bVALUES ?\(.*?(?=\b(?:ON CONFLICT|RETURNING)\b|\Z)|\bIN ?\((?! ?SELECT)[^)]*", re.I)
_LIST = re.compile(r"(\bIN ?\(|\bARRAY ?\[) ?-?\?(?:::\w+)?(?: ?, ?-?\?(?:::\w+)?)* ?(?=[)\]])", re.IGNORECASE)
_ROWS = re.compile(r"(\([^()]*\))(?: ?, ?\1)+")
_QUERY = re.compile(r"(?:^|; ?)[( ]*(?:SELECT|WITH|INSERT|UPDATE|DELETE|REPLACE|MERGE|VALUES|TABLE)\b", re.IGNORECASE)
_WRITE = re.compile(r"\b(?:INSERT|(?<!FOR )(?<!KEY )UPDATE|DELETE|REPLACE INTO|MERGE)\b", re.IGNORECASE)


def sqlite_shape(sql: str) -> str:
    shape = _UPPER_BOUND.sub(r"\1?", _COMPARED_TEXT.sub(r"\1?", _without_values(sql, _SQLITE_TOKEN)))
    return _without_repeats(_LISTED_VALUES.sub(lambda values: re.sub(_QUOTED, "?", values[0]), shape))


def postgres_shape(sql: str) -> str:
    return _without_repeats(_without_values(sql, _POSTGRES_TOKEN))


def is_query(shape: str) -> bool:
    """Whether it reads or writes rows, unlike BEGIN, PRAGMA, SET or a change of the schema."""
    return _QUERY.search(shape) is not None and shape[:6].upper() != "CREATE"


def is_read(shape: str) -> bool:
    return is_query(shape) and _WRITE.search(shape) is None


def _without_values(sql: str, token: re.Pattern[str]) -> str:
    return " ".join(token.sub(_replacement, sql[:_LONGEST_TEXT]).split()).rstrip("; ")


def _replacement(token: re.Match[str]) -> str:
    if token.lastgroup in ("word", "name"):
        return token[0]
    return " " if token.lastgroup == "comment" else "?"


def _without_repeats(shape: str) -> str:
    """So that lists of any length are one statement."""
    return _ROWS.sub(r"\1", _LIST.sub(r"\1?", shape))
