"""An operator and a number, as in `< 0.8`: what a number in a reply must satisfy."""

import operator
import re
from collections.abc import Callable

_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
_SHAPE = re.compile(r"\s*([<>]=?|[=!]=)\s*([-+]?(?:[0-9]{1,30}(?:\.[0-9]{1,30})?|\.[0-9]{1,30})(?:e[-+]?[0-9]{1,2})?)")


def compile_comparison(text: str) -> Callable[[float], bool]:
    """A unit is refused: a service may give a tenth as 0.1 or as 10, and a wrong guess would pass anything."""
    match = _SHAPE.match(text)
    if not match:
        raise ValueError(
            f'"{text[:80]}" is not a comparison. Write one of {" ".join(_OPERATORS)} and a number, in quotes: "< 0.8".'
        )
    if rest := text[match.end() :].strip():
        raise ValueError(
            f'"{rest[:80]}" cannot follow the number. Write it in the reply\'s own unit, such as "< 0.8" for a share '
            'of 80%; for a range, write a list: [">= 1", "< 5"].'
        )
    compare = _OPERATORS[match[1]]
    limit = int(match[2]) if match[2].lstrip("+-").isdigit() else float(match[2])
    return lambda number: compare(number, limit)
