"""The wall clock, as Python code reads it, is skewed. The monotonic clock is not.

The readers are built-in, and `from time import time` keeps whichever it finds, so they are replaced as the interpreter
starts. `datetime` is not swapped for a subclass, which would upset pickle, sqlite3 and every `type(x) is datetime`: its
three class methods are replaced within the class itself.
"""

from __future__ import annotations

import gc
import sys
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import update_wrapper
from types import ClassMethodDescriptorType
from typing import Any

from ..activity import Activity, Order
from ..own import IS_OWN, own_work

_real_time = time.time
_skewing: ClockFault | None = None


class ClockFault(Activity):
    @classmethod
    def prepare(cls) -> None:
        for name, skewed in _IN_TIME.items():
            if hasattr(time, name):
                setattr(time, name, _Reader(getattr(time, name), skewed))
        for owner, name, skewed in _IN_DATETIME:
            if isinstance(real := vars(owner)[name], ClassMethodDescriptorType):  # Or it is Python, and reads `time`.
                gc.get_referents(vars(owner))[0][name] = _class_reader(real, skewed)
        getattr(sys, "_clear_internal_caches", getattr(sys, "_clear_type_cache", list))()

    def follow(self, order: Order) -> None:
        global _skewing
        self._seconds: float = order["skew"]
        _skewing = self

    def end(self) -> None:
        global _skewing
        if _skewing is self:
            _skewing = None

    def read(self, skewed: Callable[..., Any], real: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        if not IS_OWN.get():
            with own_work():
                value = skewed(real, self._seconds, *arguments, **keywords)
            if value is not None:
                self.count("reads", is_proof=True)
                caller = sys._getframe(1).f_back
                self.count(f"by {caller.f_globals.get('__name__') if caller else 'native code'}")
                return value
        return real(*arguments, **keywords)


class _Reader:
    """Not a function, since that would become a method in a class, as in `converter = time.localtime`."""

    def __init__(self, real: Any, skewed: Callable[..., Any]) -> None:
        self._real = real
        self._skewed = skewed
        update_wrapper(self, real)

    def __call__(self, *arguments: Any) -> Any:
        if (fault := _skewing) is None:
            return self._real(*arguments)
        return fault.read(self._skewed, self._real, arguments, {})

    def __reduce__(self) -> str:
        return str(self._real.__name__)

    def __repr__(self) -> str:
        return repr(self._real)


def _class_reader(real: Any, skewed: Callable[..., Any]) -> Any:
    def read(*arguments: Any, **keywords: Any) -> Any:
        if (fault := _skewing) is None:
            return real(*arguments, **keywords)
        return fault.read(skewed, real, arguments, keywords)

    read.__name__, read.__qualname__, read.__doc__ = real.__name__, real.__qualname__, real.__doc__
    read.__module__ = "datetime"
    return classmethod(read)


# Each of these gives the skewed value, or None if the call does not read the wall clock.


def _unless_given(real: Any, skew: float, seconds: float | None = None) -> Any:
    return real(_real_time() + skew) if seconds is None else None


def _as_text(real: Any, skew: float, *arguments: Any) -> Any:
    reads_clock = len(arguments) == (real.__name__ == "strftime")
    return real(*arguments, time.localtime(_real_time() + skew)) if reads_clock else None


def _of_clock(real: Any, skew: float, clock: int) -> Any:
    shift = round(skew * 1e9) if real.__name__.endswith("_ns") else skew
    return real(clock) + shift if clock == time.CLOCK_REALTIME else None


def _now(real: Any, skew: float, cls: Any, tz: Any = None) -> Any:
    return cls.fromtimestamp(_real_time() + skew, tz)


_IN_TIME: dict[str, Callable[..., Any]] = {
    "time": lambda real, skew: real() + skew,
    "time_ns": lambda real, skew: real() + round(skew * 1e9),
    "clock_gettime": _of_clock,
    "clock_gettime_ns": _of_clock,
    "gmtime": _unless_given,
    "localtime": _unless_given,
    "ctime": _unless_given,
    "asctime": _as_text,
    "strftime": _as_text,
}
_IN_DATETIME: list[tuple[type, str, Callable[..., Any]]] = [
    (date, "today", lambda real, skew, cls: cls.fromtimestamp(_real_time() + skew)),
    (datetime, "now", _now),
    (datetime, "utcnow", lambda real, skew, cls: real(cls) + timedelta(seconds=skew)),
]

ACTIVITY = ClockFault
