"""Telling from a thread's frame whether it stands at a given built-in lock.

The names on its current line are looked up without running any of the service's code. It stands at the lock if one of
them is the lock's `acquire`, or is the lock itself and a `with` is being entered.
"""

from __future__ import annotations

import dis
from functools import lru_cache
from types import BuiltinMethodType, CodeType, FrameType, MemberDescriptorType
from typing import Any

_ENTERS = ("SETUP_WITH", "BEFORE_WITH", "LOAD_SPECIAL")
_LOADS = ("LOAD_FAST", "LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME", "STORE_FAST_LOAD_FAST")
_ACQUIRES = ("acquire", "acquire_lock", "__enter__", "_acquire_restore")


def stands_at(frame: FrameType, lock: Any) -> bool:
    for first, *rest in _chains(frame.f_code, frame.f_lasti):
        local = frame.f_locals
        value = local[first] if first in local else frame.f_globals.get(first)
        for name in rest:
            if value is lock and name in _ACQUIRES:
                return True
            value = _stored(value, name)
        if type(value) is BuiltinMethodType and value.__self__ is lock and value.__name__ in _ACQUIRES:
            return True
    return False


@lru_cache(maxsize=1024)
def _chains(code: CodeType, offset: int) -> list[list[str]]:
    """The dotted names on the line of the call at this offset, up to that call."""
    steps = [step for step in dis.get_instructions(code) if step.offset <= offset]
    if not steps or not steps[-1].opname.startswith(("CALL", "PRECALL", *_ENTERS)):
        return []
    starts = [start for start, _ in dis.findlinestarts(code) if start <= offset]
    chains: list[list[str]] = []
    for step in (step for step in steps if step.offset >= max(starts, default=0)):
        if step.opname.startswith(_LOADS):
            chains += [[name] for name in (step.argval if isinstance(step.argval, tuple) else [step.argval])]
        elif chains and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            chains[-1].append(step.argval)
        elif chains and step.opname in _ENTERS:
            chains[-1].append("__enter__")
    return chains


def _stored(owner: Any, name: str) -> Any:
    classes = owner.__mro__ if issubclass(type(owner), type) else type(owner).__mro__
    shared = next((vars(each)[name] for each in classes if name in vars(each)), None)
    try:
        if type(shared) is MemberDescriptorType:
            return shared.__get__(owner)
        return object.__getattribute__(owner, "__dict__").get(name, shared)
    except (AttributeError, TypeError):
        return shared
