"""What a journey finds in `session.data`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from loadproof.evidence.secrets import is_credential
from loadproof.language.problems import no_such

if TYPE_CHECKING:
    from loadproof.traffic.python.visitor import PythonVisitor

_SHORTEST_TOKEN = 8  # A shorter text could be in a request by chance.


class Data(dict[str, Any]):
    """A journey's values. Those of the plan are fetched when they are first asked for."""

    __slots__ = ("_outdated", "visitor")
    visitor: "PythonVisitor"
    _outdated: dict[str, str]  # What earlier logins saved, to its name. Unset until a login has expired.

    def __missing__(self, name: str) -> Any:
        visitor = self.visitor
        if draw := visitor.crew.draws.get(name):
            self[name] = value = draw()
            if type(value) is dict:
                for key, item in value.items():
                    if is_credential(key) and isinstance(item, str):
                        visitor.learn(item)
            return value
        constants = visitor.user.script.constants
        if name not in constants:
            raise KeyError(no_such("value", name, [*self, *visitor.crew.draws, *constants]))
        return constants[name]

    def get(self, name: str, default: Any = None) -> Any:
        try:
            return self[name]
        except KeyError:
            return default

    def renew(self, saved: Mapping[str, Any]) -> dict[str, str]:
        """Take a new login's values. Gives each text that the journey may still hold, with its successor."""
        self._outdated = getattr(self, "_outdated", {})
        for name, value in saved.items():
            if isinstance(old := dict.get(self, name), str) and len(old) >= _SHORTEST_TOKEN and old != value:
                self._outdated[old] = name
        self.update(saved)
        return {old: str(saved[name]) for old, name in self._outdated.items()}
