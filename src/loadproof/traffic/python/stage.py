"""What a worker sets up for Python journeys: their code, their threads, their output and the watchdog."""

import io
import os
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import monotonic
from typing import NoReturn

from loadproof.traffic.loads import Load
from loadproof.traffic.python.outbox import Outbox
from loadproof.traffic.python.program import Program
from loadproof.traffic.python.strays import Strays
from loadproof.traffic.python.visitor import PythonVisitor
from loadproof.traffic.python.watchdog import Watchdog
from loadproof.traffic.users import Crew, User

_MOST_THREADS = 512
_MOST_PRINTED = 4000
_IMPORT_SECONDS = 60


class NotLoadedError(Exception):
    """A journey's file could not be run."""


class _Printed(io.TextIOBase):
    """Keeps the first of what journeys print."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self.buffer = Path(os.devnull).open("wb")  # noqa: SIM115
        self._text = ""
        self._room = _MOST_PRINTED

    def write(self, text: str) -> int:
        if self._room > 0:
            self._text += text
            self._room -= len(text)
        return len(text)

    def fileno(self) -> int:
        return self.buffer.fileno()

    def take_lines(self) -> list[str]:
        """Whole ones only, so that no secret is cut in two before it is masked."""
        *lines, self._text = self._text.split("\n")
        if self._room <= 0 and self._text:
            lines, self._text = [*lines, self._text], ""
        return lines


class Stage:
    def __init__(self, crew: Crew) -> None:
        workload = crew.workload
        self.threads = ThreadPoolExecutor(_MOST_THREADS)
        self.outbox = Outbox()
        self.programs: dict[int, Program] = {}  # By the series of the whole journey.
        self._crew = crew
        self._printed = sys.stdout = sys.stderr = _Printed()
        first = 0
        for series, journey in enumerate(workload.journeys, workload.step_count):
            if journey.program and journey.weight:
                self.programs[series] = Program(journey, first, crew)
            first += journey.step_count
        signal.signal(signal.SIGALRM, _took_too_long)
        for program in self.programs.values():
            os.chdir(program.spec.folder)
            signal.alarm(_IMPORT_SECONDS)
            try:
                program.load()
            except BaseException as error:
                raise NotLoadedError(f'journey "{program.name}" not loaded: {program.cause_of(error)}') from None
            finally:
                signal.alarm(0)

    def attend(self, load: Load) -> None:
        """Before the load starts."""
        recorder = load.recorder

        def new_visitor(load: Load, user: User) -> PythonVisitor:
            return PythonVisitor(self, load, user)

        def complain(cause: str) -> None:
            recorder.hinder("raised", cause, recorder.zero)

        self._load = load
        load.new_visitor = new_visitor
        for program in self.programs.values():
            program.fresh_names = recorder.fresh_names
        programs = list(self.programs.values())
        self._strays = Strays(programs, complain)
        self.watchdog = Watchdog(programs, complain, stop=lambda: load.stop(monotonic()))
        self.watchdog.put_off()

    def look_in(self) -> None:
        """On each of the worker's rounds."""
        self.watchdog.put_off()
        self._strays.tell()
        self._load.recorder.printed += [self._crew.masker.line(line) for line in self._printed.take_lines()]

    def wind_up(self, now: float, in_full: bool) -> None:
        self.look_in()
        self._strays.tell(is_last=True)
        for visitor in self._load.visitors:
            if isinstance(visitor, PythonVisitor):
                visitor.wind_up(now, in_full)


def _took_too_long(number: int, frame: object) -> NoReturn:
    raise TimeoutError(f"the file took over {_IMPORT_SECONDS} s to load")
