"""Quantities as people write them (`1m30s`, `512MiB`, `200/s`, `0.1%`), and figures as they read them."""

import re
from decimal import Decimal
from fractions import Fraction
from typing import Literal

Unit = Literal["ms", "bytes", "/s", "fraction", "count"]

_NUMBER = r"(?:[0-9][0-9_]{0,17}(?:\.[0-9]{1,30})?|\.[0-9]{1,30})"
_SECONDS = {
    "us": Fraction(1, 10**6),
    "\N{MICRO SIGN}s": Fraction(1, 10**6),
    "ms": Fraction(1, 1000),
    "s": Fraction(1),
    "m": Fraction(60),
    "min": Fraction(60),
    "h": Fraction(3600),
    "d": Fraction(86400),
}
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_TIME_PART = rf"({_NUMBER}) *({'|'.join(sorted(_SECONDS, key=len, reverse=True))})"


def parse_seconds(text: str) -> float:
    return float(_seconds(text))


def parse_bytes(text: str) -> int:
    match = re.fullmatch(rf"({_NUMBER}) *([a-z]+)", text.strip().lower())
    if match and match[2] in _BYTES:
        return round(_exact(match[1]) * _BYTES[match[2]])
    return int(_zero(text, "size", "MiB", "512MiB, 64kB or 100B"))


def parse_rate(text: str) -> float:
    """Events a second, from `200/s`, `30/min` or `5/10s`."""
    match = re.fullmatch(rf"({_NUMBER}) */ *((?:{_NUMBER})?) *({'|'.join(_SECONDS)})", text.strip())
    if match and (period := _exact(match[2] or "1") * _SECONDS[match[3]]):
        return float(_exact(match[1]) / period)
    return float(_zero(text, "rate", "/s", "200/s or 30/min"))


def parse_byte_rate(text: str) -> int:
    """Bytes a second, from `100kB/s`."""
    size, slash, period = (part.strip() for part in text.partition("/"))
    if slash and period == "s" and re.fullmatch(rf"{_NUMBER} *(?:{'|'.join(_BYTES)})", size.lower()):
        return parse_bytes(size)
    return int(_zero(text, "data rate", "kB/s", "100kB/s or 2MiB/s"))


def parse_share(text: str) -> float:
    """A fraction of 1, from `0.5%`."""
    if match := re.fullmatch(rf"({_NUMBER}) *%", text.strip()):
        return float(_exact(match[1]) / 100)
    return float(_zero(text, "share", "%", "1% or 0.1%"))


def parse_signed_share(text: str) -> float:
    """A change as a fraction of 1, from `-20%` or `+5%`."""
    match = re.fullmatch(rf"([-+\N{{MINUS SIGN}}]?) *({_NUMBER}) *(%?)", text.strip())
    if not match:
        raise ValueError(f'"{text.strip()[:80]}" is not a change. Write it like 10% or -20%.')
    if _exact(match[2]) and not match[3]:
        raise ValueError(f'"{match[0]}" needs a unit, such as {match[0]}%. A change looks like 10% or -20%.')
    return float(_exact(match[2]) / (100 if match[1] in ("", "+") else -100))


def parse_figure(text: str, unit: Unit) -> float:
    """A quantity in the unit that results use."""
    match unit:
        case "ms":
            return float(_seconds(text) * 1000)
        case "bytes":
            return parse_bytes(text)
        case "/s":
            return parse_rate(text)
        case "fraction":
            return parse_share(text)
        case "count":
            if re.fullmatch(_NUMBER, text.strip()):
                return float(_exact(text.strip()))
            raise ValueError(f'"{text}" is not a count. Write a plain number, such as 1000.')


def exact_text(number: float) -> str:
    """Digits that read back as the same number, with no exponent."""
    return format(Decimal(repr(number)).normalize(), "f")


def show(value: float | None, unit: Unit) -> str:
    """A figure for people: about three digits, and its unit."""
    if value is None:
        return "no data"
    match unit:
        case "ms":
            return f"{_rounded(value)} ms" if value < 999.5 else show_seconds(value / 1000)
        case "bytes":
            power = next((power for power in (3, 2, 1) if value >= 1024**power), 0)
            return f"{_rounded(value / 1024**power)} {('B', 'KiB', 'MiB', 'GiB')[power]}"
        case "/s":
            return f"{_rounded(value)}/s"
        case "fraction":
            return f"{_rounded(value * 100)}%"
        case "count":
            return _rounded(value)


def show_change(share: float) -> str:
    """A share with its sign, to a tenth of a percent."""
    percent = round(share * 100, 1)
    return f"{'+' * (percent > 0)}{_rounded(percent)}%" if percent else "0%"


def show_seconds(seconds: float) -> str:
    if seconds < 120:
        return f"{_rounded(seconds)} s"
    return f"{_rounded(seconds / 60)} min" if seconds < 7200 else f"{_rounded(seconds / 3600)} h"


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 100 else exact_text(float(f"{number:.3g}"))


def _exact(digits: str) -> Fraction:
    return Fraction(digits.replace("_", ""))


def _seconds(text: str) -> Fraction:
    if re.fullmatch(rf"(?:{_TIME_PART} *){{1,5}}", text.strip()):
        parts = re.findall(_TIME_PART, text)
        return sum((_exact(digits) * _SECONDS[unit] for digits, unit in parts), Fraction(0))
    return _zero(text, "time", "s", "500ms, 30s or 1m30s")


def _zero(text: str, kind: str, usual_unit: str, examples: str) -> Fraction:
    """Zero needs no unit. Anything else that comes this far is a mistake."""
    text = text.strip()
    if not re.fullmatch(_NUMBER, text):
        raise ValueError(f'"{text[:80]}" is not a {kind}. Write it like {examples}.')
    if _exact(text):
        raise ValueError(f'"{text}" needs a unit, such as {text}{usual_unit}. A {kind} looks like {examples}.')
    return Fraction(0)
