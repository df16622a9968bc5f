"""Faults inside a Python service. The guest carries them out; this side gives the orders, and words the proof."""

from loadproof.faults.injection import Injection
from loadproof.faults.inside.clock import Clock
from loadproof.faults.inside.functions import FunctionDelay, FunctionError
from loadproof.faults.inside.holding import HoldLock, HoldPool

INJECTIONS: dict[str, type[Injection]] = {
    "function_error": FunctionError,
    "function_delay": FunctionDelay,
    "hold_lock": HoldLock,
    "hold_pool": HoldPool,
    "clock": Clock,
}
