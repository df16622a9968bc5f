"""Written-out evidence, on virtual time. It goes through the same folding as a worker's."""

from typing import NamedTuple

from loadproof.evidence import events
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.traffic import ENDINGS, Stage
from loadproof.judge.baseline import BaselineWatch
from loadproof.judge.verdict import decide
from loadproof.modes.load.judging import judge
from loadproof.traffic.folding import KINDS, Folder, pack_sample

ZERO = 1000.0


class Sample(NamedTuple):
    due: float
    ms: float
    ending: str = "good"
    step: int = 0
    lag_ms: float = 0.0  # A part of `ms`.

    @property
    def end(self):
        return self.due + self.ms / 1000


def evenly(times_ms, seconds=10, **more):
    """Requests with these latencies, spread over the measured time."""
    return [Sample(index * seconds / len(times_ms), ms, **more) for index, ms in enumerate(times_ms)]


def looping(users, seconds, latency_ms, think=0.0):
    """What looping users would record. `latency_ms` is a function of the due time."""
    samples = []
    for user in range(users):
        due = user * max(think, 0.001) / users
        while due < seconds:
            samples.append(Sample(due, latency_ms(due)))
            due = samples[-1].end + think
    return samples


def stalling(start, seconds, usual_ms=2.0):
    return lambda due: usual_ms + (start + seconds - due) * 1000 * (start <= due < start + seconds)


def overloaded(level):
    """Ten seconds, of which the third and fourth are an overload."""
    spans = ((0, 2, "baseline"), (2, 4, "overload"), (4, 10, "after"))
    return [Stage(start, end, level, level, phase) for start, end, phase in spans]


def history(samples, *, steps=("a",), users=None, seconds=10, stages=None, pauses=(), processes=(), marks=(), **tick):
    stages = stages or [Stage(0, seconds, users or 1, users or 1, "baseline")]
    folder = Folder(stages, len(steps), len(steps) + 1, ZERO, closed=bool(users), marks=marks)
    packed = (
        pack_sample(
            each.step * KINDS + ENDINGS.index(each.ending),
            ZERO + each.due,
            ZERO + each.due + each.lag_ms / 1000,
            ZERO + each.end,
        )
        for each in sorted(samples, key=lambda each: each.end)
    )
    folder.fold(b"".join(packed), [(ZERO + start, ZERO + end) for start, end in pauses])
    names = [events.StepName("main", name) for name in steps]
    fields = {"clock": stages[-1].end, "journeys": len(samples), "last": True} | tick
    return [
        events.LoadPlanned(
            target="app",
            closed=bool(users),
            stages=stages,
            steps=names,
            journeys=["main"],
            processes=list(processes),
            workers=1,
        ),
        events.LoadStarted(warmup_seconds=-stages[0].start),
        events.Tick(worker=0, number=0, cells=list(folder.cells.values()), silences=folder.silences, **fields),
    ]


class Fault(NamedTuple):
    name: str
    start: float
    end: float
    touched: bool = True
    levels: tuple = ("",)


def experiment(samples, *faults, healthy=(), seconds=20, **more):
    """A history with faults. Its baseline is checked as it would be live, on what was known by then."""
    planned = [events.PlannedFault(f.name, "pause", "app", f.start, f.end - f.start, list(f.levels)) for f in faults]
    first = min(fault.start for fault in faults)
    plan, started, so_far = history([each for each in samples if each.end < first], seconds=seconds, **more)
    plan.faults = planned
    so_far.last, so_far.clock = False, first
    for each in samples:
        if each.due < first <= each.end:
            so_far.waiting.setdefault(each.step, Histogram()).add((first - each.due) * 1000)
    watch = BaselineWatch(healthy, plan)
    checked = watch.check([so_far])
    if not checked.holds:
        so_far.last, so_far.waiting = True, {}
        return [plan, started, checked, events.LoadStopped(clock=first), so_far]
    marks = []
    for fault in faults:
        step = (fault.end - fault.start) / len(fault.levels)
        for level in range(len(fault.levels)):
            marks.append(events.FaultApplied(fault=fault.name, level=level, clock=fault.start + level * step))
        marks.append(events.FaultEnded(fault=fault.name, clock=fault.end, touched=fault.touched, proof="seen"))
    marks.sort(key=lambda mark: mark.clock)
    tick = history(samples, seconds=seconds, marks=[mark.clock for mark in marks], **more)[-1]
    return [plan, started, checked, *marks, *(events.FaultUndone(fault=fault.name) for fault in faults), tick]


def terms(*require, healthy=()):
    return events.Terms(name="test", require=list(require), healthy=list(healthy), abort_if=[], accept={}, waive={})


class Judged:
    def __init__(self, evidence, *require, healthy=()):
        self.judgement = judgement = judge(terms(*require, healthy=healthy), evidence, "loadproof run")
        self.verdict, self.reason = decide(judgement.criteria, judgement.gates, None)
        self.outcomes = {each.text: each.outcome for each in judgement.criteria}
        self.outcome = judgement.criteria[0].outcome
        self.metrics = judgement.metrics
        self.shut = [gate.name for gate in judgement.gates if gate.blocks]
        self.faults = {fault.name: fault for fault in judgement.faults}
        self.findings = [finding.id for finding in judgement.findings]

    def part(self, **filters):
        return next(each.metrics for each in self.judgement.breakdown if each.filters == filters)
