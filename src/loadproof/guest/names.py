"""Finding what `module:name` means in this process, among the modules that the service has imported itself."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from .activity import REPORT_SECONDS, SEEKING_SECONDS, Activity

_MOST_NAMES = 5000


class UnusableError(Exception):
    """A name leads nowhere, or to the wrong kind of thing. `depth` is how many of its parts were found."""

    def __init__(self, why: str, depth: int = 100, sought: str = "", known: Callable[[], Iterable[str]] = list) -> None:
        super().__init__(why)
        self.depth = depth
        self.sought = sought
        self.known = known


class Found(NamedTuple):
    owner: Any
    attribute: str
    value: Any


def modules_named(name: str) -> list[Any]:
    """A script runs as `__main__`, and may be imported under its own name as well."""
    candidates = [sys.modules.get(name)]
    for main in filter(None, map(sys.modules.get, ("__main__", "__mp_main__"))):
        if name == "__main__" or name in _names_of_script(main):
            candidates.append(main)
    return list({id(module): module for module in candidates if module is not None}.values())


def find(name: str) -> list[Found]:
    module_name, _, path = name.partition(":")
    if not (modules := modules_named(module_name)):
        raise UnusableError(f"the service has not imported a module named {module_name}", 0, module_name, _module_names)
    found, errors = [], []
    for module in modules:
        try:
            found.append(_walk(module, module_name, path.split(".")))
        except UnusableError as error:
            errors.append(error)
    if not found:
        raise max(errors, key=lambda error: error.depth)
    return found


def in_any_module(name: str) -> dict[str, Any]:
    """What has this name in each public module that is imported, by its dotted name."""
    found = {}
    for module_name, module in sys.modules.copy().items():
        with suppress(Exception):
            if not module_name.startswith("_"):
                found[f"{module_name}.{name}"] = _attribute(module, name)
    return found


def kind_of(value: object) -> str:
    return "None" if value is None else f"of type {type(value).__name__}"


def _names_of_script(main: Any) -> list[str]:
    space = vars(main)
    stem = str(space.get("__file__") or "").rpartition("/")[2].removesuffix(".py")
    return [name for name in (stem, getattr(space.get("__spec__"), "name", "")) if name]


def _module_names() -> list[str]:
    names = [*_names_of_script(sys.modules["__main__"]), *sys.modules.copy()]
    return [name for name in names if not name.startswith("_")]


def _walk(module: Any, place: str, parts: list[str]) -> Found:
    found = Found(None, "", module)
    for depth, part in enumerate(parts, 1):
        owner = found.value
        try:
            found = Found(owner, part, _attribute(owner, part))
        except Exception:
            why = f"{place} is None" if owner is None else f"{place} has nothing named {part}"
            raise UnusableError(why, depth, part, partial(_names_in, owner, part)) from None
        place += f":{part}" if depth == 1 else f".{part}"
    return found


def _names_in(owner: Any, sought: str) -> list[str]:
    """Its own names, after those of its classes' methods that are named as sought."""
    space = getattr(owner, "__dict__", {}).copy()
    classes = [name for name, each in space.items() if issubclass(type(each), type) and sought in vars(each)]
    return [*(f"{name}.{sought}" for name in classes), *dir(owner)]


def _attribute(owner: Any, name: str) -> Any:
    """A module's `__getattr__` may import, and a class hides what kind of method it has. So those are not asked."""
    if issubclass(type(owner), type(sys)):
        return object.__getattribute__(owner, "__dict__")[name]
    if issubclass(type(owner), type):
        return next(vars(base)[name] for base in owner.__mro__ if name in vars(base))
    return getattr(owner, name)


class Seeking(Activity):
    """An activity on things with names. They are looked up again and again: a name may come late, or be rebound."""

    def __init__(self, lineage: str, tell: Callable[[], None]) -> None:
        super().__init__(lineage, tell)
        self.names: list[str] = []
        self._found: set[str] = set()
        self._errors: dict[str, UnusableError] = {}
        self._known: dict[str, list[str]] = {}

    def attach(self, name: str, found: list[Found]) -> None:
        """Take effect on these, if it has not yet. Raises UnusableError."""
        raise NotImplementedError

    def tend(self) -> float:
        self._errors = {}
        for name in self.names:
            try:
                self.attach(name, find(name))
                self._found.add(name)
            except UnusableError as error:
                self._errors[name] = error
            except Exception as error:
                self._errors[name] = UnusableError(f"{name} could not be used ({error!r})")
        self.awaited_modules = {name.partition(":")[0] for name in self._errors}
        return SEEKING_SECONDS if self._errors else REPORT_SECONDS

    def end(self) -> None:
        for name, error in self._errors.items():
            try:
                self._known[name] = [each for each in error.known() if not each.startswith("__")][:_MOST_NAMES]
            except Exception:  # It has a __dir__ of its own.
                self._known[name] = []

    def report(self) -> dict[str, Any]:
        problems = {
            name: {"why": str(error), "depth": error.depth, "sought": error.sought, "known": self._known.get(name, [])}
            for name, error in self._errors.items()
        }
        return {**super().report(), "found": sorted(self._found), "problems": problems}
