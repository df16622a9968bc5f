"""Standing between a Python function and its callers, for a while.

Rebinding its name would miss `from x import f` and route tables, and wrapping it at import would cost something for the
whole run. So the function object stays, and its `__code__` is swapped for a stub of the same signature and kind, which
hands each call to the watchers. When the last one leaves, the code goes back.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

from .names import Found, UnusableError, kind_of
from .own import IS_OWN

_VARARGS, _VARKEYWORDS, _GENERATOR, _COROUTINE, _ITERABLE_COROUTINE, _ASYNC_GENERATOR = 4, 8, 32, 128, 256, 512
_MOST_LAYERS = 50
_MARK = "the interception goes here"
_ASYNC_GENERATOR_BODY = """\
_inner_ = await {call}
_step_ = _inner_.asend(None)
while True:
    try:
        _item_ = await _step_
    except StopAsyncIteration:
        return
    try:
        _step_ = _inner_.asend((yield _item_))
    except GeneratorExit:
        await _inner_.aclose()
        raise
    except BaseException as _error_:
        _step_ = _inner_.athrow(_error_)"""


class Watcher:
    """`proceed` makes the call itself."""

    def call(self, proceed: Callable[[], Any]) -> Any:
        raise NotImplementedError

    async def call_async(self, proceed: Callable[[], Awaitable[Any]]) -> Any:
        raise NotImplementedError


class Callee(NamedTuple):
    """A function, and for a method the class or object whose calls are meant."""

    function: Any
    receiver: Any = None

    @property
    def is_async(self) -> bool:
        return bool(self.function.__code__.co_flags & _COROUTINE)

    @property
    def is_generator(self) -> bool:
        return bool(self.function.__code__.co_flags & (_GENERATOR | _ASYNC_GENERATOR))

    def is_meant(self, arguments: tuple[Any, ...]) -> bool:
        if self.receiver is None or not arguments or arguments[0] is self.receiver:
            return True
        first = arguments[0] if isinstance(arguments[0], type) else type(arguments[0])
        return isinstance(self.receiver, type) and self.receiver in first.__mro__


def callee_of(name: str, found: Found) -> Callee:
    """The function that was written under this name, inside any decorators. So a retry around it sees the fault."""
    value, callee = found.value, None
    is_inherited = isinstance(found.owner, type) and found.attribute not in vars(found.owner)
    receiver = found.owner if is_inherited and not isinstance(value, staticmethod) else None
    if isinstance(value, type):
        raise UnusableError(f"{name} is a class. Name one of its methods, such as {name}.__init__")
    for _ in range(_MOST_LAYERS):
        if isinstance(value, MethodType):
            receiver = value.__self__
        elif isinstance(value, FunctionType):
            callee = Callee(value, receiver)
        inner = _inside(value, found.attribute)
        if inner is None and callee is None and isinstance(type(value).__call__, FunctionType):
            inner = value.__call__
        if inner is None:
            break
        value = inner
    if callee is None and callable(found.value):
        raise UnusableError(f"{name} is not written in Python. Name the Python function that calls it")
    if callee is None:
        raise UnusableError(f"{name} is {kind_of(found.value)}, not a function")
    return callee


def _inside(value: Any, name: str) -> Any:
    if isinstance(value, (MethodType, staticmethod, classmethod)):
        return value.__func__
    if isinstance(value, property):
        return value.fget
    if isinstance(value, (partial, cached_property)):
        return value.func
    space = getattr(value, "__dict__", {})
    if "__wrapped__" in space:
        return space["__wrapped__"]
    if isinstance(value, FunctionType) and value.__code__.co_name == name:
        return None
    # A decorator that did not use functools.wraps still keeps the function somewhere.
    kept = list(space.values()) if callable(value) or hasattr(value, "__get__") else []
    for cell in value.__closure__ or () if isinstance(value, FunctionType) else ():
        try:
            kept.append(cell.cell_contents)
        except ValueError:
            continue
    return next((each for each in kept if type(each) is FunctionType and each.__name__ == name), None)


class _Interception:
    def __init__(self, function: FunctionType) -> None:
        self.code = function.__code__
        self.watchers: list[tuple[Callee, Watcher]] = []
        self._original = FunctionType(self.code, function.__globals__, function.__name__, None, function.__closure__)

    def call(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        proceed = partial(self._original, *arguments, **keywords)
        for watcher in self._watchers_of(arguments):
            proceed = partial(watcher.call, proceed)
        return proceed()

    async def call_async(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        async def begin() -> Any:
            result = self._original(*arguments, **keywords)
            return result if self.code.co_flags & _ASYNC_GENERATOR else await result

        proceed: Callable[[], Awaitable[Any]] = begin
        for watcher in self._watchers_of(arguments):
            proceed = partial(watcher.call_async, proceed)
        return await proceed()

    def _watchers_of(self, arguments: tuple[Any, ...]) -> list[Watcher]:
        return [] if IS_OWN.get() else [each for callee, each in self.watchers[::-1] if callee.is_meant(arguments)]


_interceptions: dict[FunctionType, _Interception] = {}


def watch(callee: Callee, watcher: Watcher) -> None:
    function = callee.function
    if function not in _interceptions:
        interception = _Interception(function)
        function.__code__ = _stub(function.__code__, interception)
        _interceptions[function] = interception
    _interceptions[function].watchers.append((callee, watcher))


def stop_watching(watcher: Watcher) -> None:
    for function, interception in list(_interceptions.items()):
        interception.watchers = [pair for pair in interception.watchers if pair[1] is not watcher]
        if not interception.watchers:
            function.__code__ = _interceptions.pop(function).code


def _stub(code: CodeType, interception: _Interception) -> CodeType:
    """The stub runs in the function's own globals, so it carries the interception as a constant."""
    parameters, passed = _signature(code)
    is_async = code.co_flags & (_COROUTINE | _ASYNC_GENERATOR)
    body = "return await {call}" if is_async else "return {call}"
    if code.co_flags & _ASYNC_GENERATOR:
        body = _ASYNC_GENERATOR_BODY
    elif code.co_flags & _GENERATOR:
        body = "return (yield from {call})"
    lines = body.format(call=f"{_MARK!r}.{'call_async' if is_async else 'call'}({passed})").split("\n")
    source = [
        f"def outer({', '.join(code.co_freevars)}):",
        f"  {'async def' if is_async else 'def'} stub({parameters}):",
        *(f"    nonlocal {name}" for name in code.co_freevars),  # The code must fit the function's closure.
        *(f"    {line}" for line in lines),
    ]
    stub = compile("\n".join(source), "<loadproof>", "exec", dont_inherit=True)
    for _ in ("outer", "stub"):
        stub = next(each for each in stub.co_consts if isinstance(each, CodeType))
    return stub.replace(
        co_consts=tuple(interception if each == _MARK else each for each in stub.co_consts),
        co_flags=stub.co_flags | (code.co_flags & _ITERABLE_COROUTINE),
        co_name=code.co_name,
    )


def _signature(code: CodeType) -> tuple[str, str]:
    """The parameters as source text, and the tuple and dict that pass them on."""
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    named = [next(names) for _ in range(code.co_kwonlyargcount)]
    rest = [f"*{next(names)}"] if code.co_flags & _VARARGS else []
    more = [f"**{next(names)}"] if code.co_flags & _VARKEYWORDS else []
    parameters = [*positional, *(rest or ["*"] * bool(named)), *named, *more]
    if code.co_posonlyargcount:
        parameters.insert(code.co_posonlyargcount, "/")
    arguments = "".join(f"{name}, " for name in (*positional, *rest))
    keywords = ", ".join([*(f"{name!r}: {name}" for name in named), *more])
    return ", ".join(parameters), f"({arguments}), {{{keywords}}}"
