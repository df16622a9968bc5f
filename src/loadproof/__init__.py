"""Start a service, load it, and get a verdict that is never green without evidence.

The exports are resolved on first use, because every worker process imports this module too.

PYTEST_DONT_REWRITE: or pytest warns when this package was imported before it.
"""

from importlib import import_module

TYPE_CHECKING = False  # Importing `typing` for this would slow every start.
if TYPE_CHECKING:
    from loadproof.evidence.result import Result
    from loadproof.language.problems import PlanError
    from loadproof.modes.catalog import Plan
    from loadproof.runner.reading import read_plan
    from loadproof.runner.running import run
    from loadproof.traffic.python.session import Session

__all__ = ["Plan", "PlanError", "Result", "Session", "read_plan", "run"]

_HOMES = {
    "Plan": "loadproof.modes.catalog",
    "PlanError": "loadproof.language.problems",
    "Result": "loadproof.evidence.result",
    "Session": "loadproof.traffic.python.session",
    "read_plan": "loadproof.runner.reading",
    "run": "loadproof.runner.running",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'loadproof' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
