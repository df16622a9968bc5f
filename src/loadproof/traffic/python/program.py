"""A Python journey as one worker holds it: its function, and the steps that it has named so far."""

import inspect
import sys
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from pathlib import Path
from traceback import walk_stack, walk_tb
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from loadproof.evidence.traffic import OPEN_STEPS, OTHER_STEPS
from loadproof.language.urls import Origin
from loadproof.traffic.python.composing import Composer, Status, check_method, statuses_of
from loadproof.traffic.users import Crew
from loadproof.traffic.workload import JourneySpec
from loadproof.wire.head import REDIRECTS
from loadproof.wire.request import Call

_MOST_UNNAMED = 20
_MOST_CACHED = 4096
_PACKAGE = str(Path(__file__).parents[2])
_NOWHERE = Origin("http", "", 0)

Function = Callable[[Any], Awaitable[object]]
Frames = Iterable[tuple[FrameType, int]]  # With their lines, from the outermost.


class NamedStep(NamedTuple):
    """As much of a step as a visitor needs once the request is made."""

    series: int
    call: Call
    statuses: frozenset[int]


class Program:
    def __init__(self, journey: JourneySpec, first_series: int, crew: Crew) -> None:
        assert journey.program is not None
        self.name = journey.name
        self.spec = spec = journey.program
        self.function: Function
        self.composers = {
            script: Composer(spec, identity.headers, script.constants)
            for script, identity in zip(crew.scripts, crew.workload.identities, strict=True)
        }
        self.known: dict[tuple[object, ...], NamedStep] = {}
        self.plain_gets: dict[tuple[str, Status], NamedStep] = {}  # By name and status.
        self.fresh_names: dict[int, str] = {}  # The recorder's own map takes its place when the load begins.
        self.blocking: Counter[int] = Counter()  # For each timed step: how much more often it blocked than not.
        self._masker = crew.masker
        self._first = first_series
        self._series: dict[str, int] = {}
        self._unnamed = 0
        self._folder = str(Path(spec.file).parent)
        self._causes: dict[tuple[type, str], str] = {}

    def load(self) -> None:
        """Run the user's file, once however many journeys it holds."""
        path = Path(self.spec.file)
        module = next((each for each in list(sys.modules.values()) if _is_from(each, path)), None)
        if module is None:
            module = ModuleType(path.stem if path.stem not in sys.modules else f"journey_{self._first}")
            module.__file__ = str(path)
            sys.modules[module.__name__] = module
            sys.path.append(self._folder)
            # Its asserts are checks, so PYTHONOPTIMIZE must not take them out.
            exec(compile(path.read_bytes(), path, "exec", dont_inherit=True, optimize=0), vars(module))
        self.function = getattr(module, self.spec.function)
        if inspect.isasyncgenfunction(self.function) or not callable(self.function):
            raise TypeError(f"{self.spec.function} is not an async function")

    def request_step(
        self, method: str, origin: Origin, name: str, is_named: bool, options: tuple[Status, float | None, int | None]
    ) -> NamedStep:
        status, timeout, redirects = options
        check_method(method)
        statuses = statuses_of(status)
        if redirects is None:
            redirects = self.spec.max_redirects if status is None or REDIRECTS.isdisjoint(statuses) else 0
        if not is_named:
            name = self._masker.line(f"{method} {name}", 200)
            self._unnamed += name not in self._series
            name = name if name in self._series or self._unnamed <= _MOST_UNNAMED else f"{method} other paths"
        if len(self.known) >= _MOST_CACHED:
            self.known.clear()
            self.plain_gets.clear()
        return NamedStep(self._series_of(name), Call(origin, method, self._timeout(timeout), redirects, True), statuses)

    def timed_step(self, name: str, timeout: float | None) -> NamedStep:
        return NamedStep(self._series_of(name), Call(_NOWHERE, "", self._timeout(timeout)), frozenset())

    def place_in(self, frames: Frames) -> str:
        """The innermost line that is the user's own, and not a library's."""
        own = [(frame.f_code.co_filename, line) for frame, line in frames if self.owns(frame)]
        return f"{Path(own[-1][0]).relative_to(self._folder)}:{own[-1][1]}" if own else ""

    def owns(self, frame: FrameType) -> bool:
        file = frame.f_code.co_filename
        is_library = "site-packages" in file or file.startswith((_PACKAGE + "/", sys.base_prefix + "/lib/"))
        return file == self.spec.file or (file.startswith(self._folder + "/") and not is_library)

    def place_of(self, error: BaseException) -> str:
        """Where it was raised; or, if that is in a library all the way, where the journey stands now."""
        place = self.place_in(walk_tb(error.__traceback__))
        return place or self.place_in(list(walk_stack(inspect.currentframe()))[::-1]) or Path(self.spec.file).name

    def cause_of(self, error: BaseException) -> str:
        """One text for each kind of exception and line, though its message may differ each time."""
        key = (type(error), self.place_of(error))
        if key not in self._causes:
            said = f": {error}" if str(error) else ""
            self._causes[key] = self._masker.line(f"{type(error).__name__} at {key[1]}{said}", 240)
        return self._causes[key]

    def _timeout(self, seconds: float | None) -> float:
        if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < float("inf")):
            raise ValueError(f"{seconds!r} is not a timeout. Give a number of seconds above 0")
        return seconds or self.spec.timeout_seconds

    def _series_of(self, name: str) -> int:
        if name not in self._series:
            if not isinstance(name, str) or not 0 < len(name) <= 200 or not name.isprintable() or name == OTHER_STEPS:
                raise ValueError(f"{name!r} is not a step's name. Use one line of up to 200 characters")
            if len(self._series) >= OPEN_STEPS - 1:
                raise ValueError(f"a journey can have {OPEN_STEPS - 1} step names. Leave values out of them")
            self._series[name] = series = self._first + len(self._series)
            self.fresh_names[series] = name
        return self._series[name]


def _is_from(module: object, path: Path) -> bool:
    return type(module) is ModuleType and vars(module).get("__file__") == str(path)
