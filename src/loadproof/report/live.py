"""Progress while a run goes on: a view that updates in a terminal, and plain lines anywhere else."""

from collections import deque
from contextlib import suppress
from typing import TextIO

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from loadproof.evidence import events
from loadproof.evidence.traffic import Timings
from loadproof.language.text import counted, one_line
from loadproof.language.units import show, show_seconds
from loadproof.report.console import Output
from loadproof.report.strips import BARS

_HISTORY = 40
_MOST_PLAIN_LINES = 60
_PLAIN_EVERY_SECONDS = 5


class LiveView:
    """Its figures are those of the latest second. The verdict is never made from them."""

    def __init__(self, file: TextIO) -> None:
        self._console = Output(file)
        self._is_interactive = file.isatty() and not self._console.is_dumb_terminal
        self._live: Live | None = None
        self._name = ""
        self._begin(None)

    def take(self, event: events.Event) -> None:
        with suppress(OSError):  # A closed terminal must not keep a run from ending in good order.
            if isinstance(event, events.Terms):
                self._name = event.name
            elif isinstance(event, events.LoadPlanned):
                self._begin(event)
            elif isinstance(event, events.Tick):
                self._take_tick(event)
            elif isinstance(event, events.Finished):
                self.close()
            elif note := self._note(event):
                self._console.print(Text(one_line(note), "dim"))

    def close(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None

    def _begin(self, planned: events.LoadPlanned | None) -> None:
        self._planned = planned
        self._round: list[events.Tick] = []
        self._clock = self._printed_at = planned.stages[0].start if planned else 0.0
        self._requests = self._errors = 0
        self._history: deque[float] = deque(maxlen=_HISTORY)
        self._faults_on: set[str] = set()
        self._faults_lately: set[str] = set()  # Those that were on at any time since the last round of ticks.
        self._bands: deque[bool] = deque(maxlen=_HISTORY)

    def _note(self, event: events.Event) -> str | None:
        match event:
            case events.Progress():
                return event.text
            case events.ServiceStarting(doing="setting up"):
                return f"{event.service}: setting up"
            case events.ServiceReady():
                return f"{event.service}: ready on {event.address} after {show_seconds(event.seconds)}"
            case events.HealthChecked():
                return f"health ({', '.join(event.criteria)}): {event.reason}"
            case events.FaultApplied() if self._planned:
                self._faults_on.add(event.fault)
                self._faults_lately.add(event.fault)
                fault = next(each for each in self._planned.faults if each.name == event.fault)
                what = [" on ".join(filter(None, (fault.type, fault.target))), fault.levels[event.level]]
                return f"{_clock_face(event.clock)} {fault.name}: {', '.join(filter(None, what))}"
            case events.FaultEnded():
                self._faults_on.discard(event.fault)
                return f"{_clock_face(event.clock)} {event.fault} ended: {event.proof}"
            case events.FaultUndone() if event.residue:
                return f"{event.fault} is not undone: {event.residue}"
            case events.ServiceExited(fault=""):
                return f"{event.service}: {event.how}"
            case events.LoggingIn():
                return f"logging in {counted(event.users, 'user')}"
            case events.LoadStarted() if self._planned:
                name = ", ".join(filter(None, (self._name, self._planned.label)))
                return f"{name}: loading {self._planned.target} with {counted(self._planned.workers, 'worker')}"
            case events.Aborted():
                return f"aborting, since {event.criterion}"
            case events.Interrupted():
                return f"stopping after {event.signal}; once more to skip the drain and the teardown"
            case events.TearingDown():
                return "tearing down"
        return None

    def _take_tick(self, tick: events.Tick) -> None:
        planned = self._planned
        self._round.append(tick)
        if planned is None or tick.last or len(self._round) < planned.workers:
            return
        ticks, self._round = self._round, []
        seconds, self._clock = max(tick.clock - self._clock, 0.1), tick.clock
        timings = Timings()
        for cell in (cell for each in ticks for cell in each.cells if cell.series < len(planned.steps)):
            if cell.second >= 0 or self._clock < 0.5:  # The warm-up's stragglers would blur the load's figures.
                timings.absorb(cell.requests.latency)
            if cell.second >= 0:
                self._requests += cell.requests.count
                self._errors += cell.requests.count - cell.requests.latency.good.count
        latencies = timings.good + timings.errored + timings.cut
        self._history.append(latencies.quantile(0.99) or 0.0)
        self._bands.append(bool(self._faults_lately))
        self._faults_lately = set(self._faults_on)
        figures = {
            "rate": show(latencies.count / seconds, "/s"),
            **{f"p{n}": show(latencies.quantile(n / 100), "ms") if latencies.count else "-" for n in (50, 95, 99)},
            "open": f"{sum(ages.count for each in ticks for ages in each.waiting.values()):,}",
            "requests": f"{self._requests:,}",
            "errors": f"{self._errors:,}",
        }
        start, end = planned.stages[0].start, planned.stages[-1].end
        if self._is_interactive:
            self._draw(figures, start, end)
        elif tick.clock - self._printed_at >= max(_PLAIN_EVERY_SECONDS, (end - start) / _MOST_PLAIN_LINES) - 0.5:
            self._printed_at = tick.clock
            line = "  ".join(f"{name} {text}" for name, text in figures.items())
            self._console.print(Text(f"{self._position(end)}  {line}"))

    def _position(self, end: float) -> str:
        if self._clock < 0.5:
            return "warm-up"
        return "draining" if self._clock > end + 0.5 else f"{_clock_face(self._clock)} of {_clock_face(end)}"

    def _draw(self, figures: dict[str, str], start: float, end: float) -> None:
        progress = Table.grid(padding=(0, 2))
        progress.add_row(ProgressBar(end - start, self._clock - start, width=_HISTORY), Text(self._position(end)))
        top = max(self._history) or 1
        bars = "".join(BARS[round(ms / top * (len(BARS) - 1))] if ms else " " for ms in self._history)
        progress.add_row(Text(bars, "cyan"), Text(f"p99 each second, up to {show(top, 'ms')}", "dim"))
        if self._planned and self._planned.faults:
            bands = "".join("#" if was_on else "." for was_on in self._bands)
            progress.add_row(Text(bands, "magenta"), Text(one_line(", ".join(sorted(self._faults_on)), 60), "magenta"))
        table = Table(box=None, padding=(0, 2, 0, 0), header_style="dim")
        for name in figures:
            table.add_column(name, min_width=8, style="red" if name == "errors" and self._errors else "bold")
        table.add_row(*figures.values())
        if self._live is None:
            self._live = Live(
                console=self._console, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False
            )
            self._live.start()
        self._live.update(Group(progress, table), refresh=True)


def _clock_face(seconds: float) -> str:
    return f"{round(seconds) // 60}:{round(seconds) % 60:02}"
