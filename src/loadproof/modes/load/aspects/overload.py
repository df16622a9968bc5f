"""What an overload did: each of its steps, and whether and when the service came back."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from loadproof.evidence.display import Block, Remark, Remarks, Row, Table
from loadproof.evidence.events import Event, Terms, Tick
from loadproof.evidence.result import Breakdown, Finding
from loadproof.evidence.traffic import Requests, Stage
from loadproof.judge import metrics
from loadproof.judge.baseline import baseline_breaks
from loadproof.judge.marks import Overload, Recovery
from loadproof.judge.ramps import health_of
from loadproof.judge.stretches import pooled
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.load.harm import health_phrase
from loadproof.modes.mode import Judgement

_FIGURES = ("requests", "errors", "throughput", "p50", "p99")
_HEALTH = {"pass": "held", "fail": "broke", "unknown": "unknown"}


class OverloadAspect(Aspect):
    finding_kinds = ("stays-down",)

    def __init__(self, terms: Terms, tally: Tally) -> None:
        super().__init__(terms, tally)
        is_shaped = tally.planned.shape in ("spike", "stress")  # Only then do its stages begin on whole seconds.
        self._steps = [stage for stage in tally.planned.stages if stage.phase == "overload" and is_shaped]
        self._requests: defaultdict[Stage, defaultdict[int, Requests]] = defaultdict(lambda: defaultdict(Requests))

    def take(self, event: Event) -> None:
        for cell in event.cells if self._steps and isinstance(event, Tick) else ():
            for stage in self._steps:
                if stage.start <= cell.second < stage.end and cell.series < len(self.tally.planned.steps):
                    self._requests[stage][cell.series].absorb(cell.requests)

    def judge(self, stated: Sequence[Criterion], reproduce: str) -> Judgement:
        tally, filters = self.tally, {"phase": "overload"}
        if not tally.comebacks or not tally.selected(filters).count:
            return Judgement()
        stuck = [each for each in tally.comebacks.items() if self._stays_down(*each)]
        return Judgement(
            breakdown=[Breakdown(filters, {"recovery": metrics.tidy(metrics.recovery_figure(tally, filters))})],
            findings=[_finding(*each, reproduce) for each in stuck[:1]],
            blocks=list(self._blocks()),
            not_tested=list(self._not_tested(stated)),
        )

    def _stays_down(self, overload: Overload, recovery: Recovery) -> bool:
        """Only at a load that it has been seen to bear, and with no fault to blame."""
        tally = self.tally
        normal = max((stage.last for stage in tally.planned.stages if stage.phase == "baseline"), default=0)
        later = [stage for stage in tally.planned.stages if stage.start >= overload.end and stage.phase == "after"]
        is_fair = max(stage.last for stage in later) <= normal and not tally.faults.injected
        return recovery.outcome == "fail" and is_fair and not baseline_breaks(tally)

    def _level(self, stage: Stage) -> str:
        return counted(round(stage.last), "user") if self.tally.planned.closed else show(stage.last, "/s")

    def _blocks(self) -> Iterator[Block]:
        tally, rows, broke = self.tally, [], []
        for stage in (stage for stage in self._steps if stage.start < tally.elapsed):
            seconds = min(stage.end, tally.elapsed) - stage.start
            by_step = self._requests[stage]
            outcome, reason = health_of(tally, list(by_step.items()), seconds, len(self._steps))
            figures = ((name, metrics.request_figure(name, pooled(by_step.values()), seconds)) for name in _FIGURES)
            cells = (show(figure, metrics.METRICS[name].unit) for name, figure in figures)
            rows.append(Row((self._level(stage), _HEALTH[outcome], *cells)))
            broke += [f"At {self._level(stage)} it {reason}"] * (outcome == "fail")
        remarks = []
        for overload, recovery in tally.comebacks.items():
            phrase = health_phrase(recovery)
            text = f"{broke[0]}; {phrase}." if broke else f"{phrase[0].upper()}{phrase[1:]}."
            when = f"from {show_seconds(overload.start)} to {show_seconds(overload.end)}"
            remarks.append(
                Remark(tally.planned.shape or "overload", text, f"{when}; health is {', '.join(tally.health)}.")
            )
        yield Remarks("Overload", tuple(remarks))
        if len(rows) > 1:
            yield Table("The steps of the overload", ("level", "health", *_FIGURES), tuple(rows), 2)

    def _not_tested(self, stated: Sequence[Criterion]) -> Iterator[str]:
        tally = self.tally
        if not tally.planned.faults and not any(each.metric == "recovery" for each in stated):
            yield 'How soon health comes back: no criterion limits it. Add one, such as "recovery < 10s".'
        for stage in self._steps[-1:]:
            by_step = list(self._requests[stage].items())
            if health_of(tally, by_step, stage.end - stage.start, 1)[0] == "pass":
                yield f"What happens past the limit: the service was still healthy at {self._level(stage)}."


def _finding(overload: Overload, recovery: Recovery, reproduce: str) -> Finding:
    return Finding(
        id="stays-down",
        kind="stays-down",
        severity="high",
        basis="EXECUTED",
        title=f"it did not come back at normal load, after the overload that began {show_seconds(overload.start)} in: "
        f"{recovery.reason}",
        reproduce=reproduce,
        next="Find what keeps it down: a queue with no bound, retries, a spent pool or a dead worker. Then shed load.",
    )
