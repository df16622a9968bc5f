"""Hearing that the service has imported a module, before the importer can use it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from types import ModuleType


class ImportWatch:
    """A finder that changes nothing about what is found. It is on `sys.meta_path` only while a module is awaited."""

    def __init__(self, imported: Callable[[], object]) -> None:
        self._imported = imported
        self._names: set[str] = set()

    def await_modules(self, names: set[str]) -> None:
        if bool(names) != bool(self._names):
            others = [finder for finder in sys.meta_path if finder is not self]
            sys.meta_path = [self, *others] if names else others  # A new list: an import may be going through the old.
        self._names = names

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and isinstance(loader := spec.loader, SourceFileLoader):

            def execute(module: ModuleType) -> None:
                vars(loader).pop("exec_module", None)
                loader.exec_module(module)
                self._imported()

            vars(loader)["exec_module"] = execute
        return spec
