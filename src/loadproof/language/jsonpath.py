"""JSONPath (RFC 9535). Plain paths become indexing, which costs a fraction of a library query."""

import re
from collections.abc import Callable
from typing import Any

Finder = Callable[[Any], list[Any]]

_SEGMENT = r"\.([A-Za-z_][A-Za-z0-9_]*)|\[(0|-?[1-9][0-9]{0,8})\]"


def compile_path(path: str) -> Finder:
    """A function that gives every value at `path` in a document."""
    if not re.fullmatch(rf"\$(?:{_SEGMENT})*", path):
        return _compile_query(path)
    keys = [name or int(index) for name, index in re.findall(_SEGMENT, path)]

    def find(value: Any) -> list[Any]:
        try:
            for key in keys:
                if type(value) is str:  # Python would index into it.
                    return []
                value = value[key]
        except (LookupError, TypeError):
            return []
        return [value]

    return find


def _compile_query(path: str) -> Finder:
    import jsonpath_rfc9535

    try:
        query = jsonpath_rfc9535.compile(path)
    except (jsonpath_rfc9535.JSONPathError, RecursionError) as error:
        raise ValueError(
            f"\"{path[:80]}\" is not a JSONPath ({error}). Write it like $.id, $.items[0].name or $['odd key']."
        ) from None
    return lambda value: list(query.find(value).values())
