"""What the processes gained under load and kept: memory, descriptors, threads and children."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from loadproof.evidence.events import Event, Terms
from loadproof.evidence.result import Breakdown, CriterionResult, Figures, Gate
from loadproof.evidence.topics.leaks import Held, LeaksSought, NotReplayed, Replayed, TreeDescribed
from loadproof.evidence.topics.limits import Limited, LimitsUsed
from loadproof.judge.latency import Ruling
from loadproof.judge.leaks.case import Case
from loadproof.judge.leaks.memory import USUAL_LIMIT_BYTES
from loadproof.judge.metrics import tidy
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion, Metric
from loadproof.language.units import show
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.load.aspects.leaks.showing import blocks_of, findings_of, untested
from loadproof.modes.load.aspects.leaks.suspect import KINDS, MEMORY, Suspect
from loadproof.modes.mode import Judgement
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

RULED_OUT = "leaks-ruled-out"
_WORST_LAST = ("pass", "unknown", "fail")
_WORST_IS_LEAST = ("time_to_limit", "leak_coverage")


class LeaksAspect(Aspect):
    metrics = {name: Metric("bytes" if name == MEMORY else "count", ("service",)) for name in KINDS}  # noqa: RUF012
    gates = (RULED_OUT,)
    finding_kinds = tuple(kind.finding for kind in KINDS.values())

    @staticmethod
    def check(plan: SharedSections, criteria: Sequence[tuple[tuple[str, int], Criterion]]) -> Iterator[Flaw]:
        if not plan.services and not plan.watch:
            places = [keys for keys, each in criteria if not each.filters] + [("leaks",)] * (plan.leaks is not None)
            message = "leaks are found in a process. Add services, or watch one."
            yield from (Flaw(keys, message, ("services", "watch")) for keys in places)
        for keys, each in criteria:
            if each.metric == MEMORY and not (each.is_ceiling and each.limit):
                yield Flaw(keys, f'a run can show only that a leak is under some size. Write "{MEMORY} < 100B".')
            elif not each.holds(0) or not (each.is_ceiling or each.operator == "=="):
                yield Flaw(keys, f'this asks for a leak. Write "{each.metric} == 0", or a limit with <.')

    def __init__(self, terms: Terms, tally: Tally) -> None:
        super().__init__(terms, tally)
        self._sought: LeaksSought | None = None
        self._samples: defaultdict[str, list[Held]] = defaultdict(list)
        self._trees: dict[str, TreeDescribed] = {}
        self._limits: dict[str, Limited] = {}
        self._used: dict[str, LimitsUsed] = {}
        self._replayed: Replayed | NotReplayed | None = None

    def take(self, event: Event) -> None:
        match event:
            case LeaksSought():
                self._sought = event
            case Held():
                self._samples[event.service].append(event)
            case TreeDescribed():
                self._trees[event.service] = event
            case Limited():
                self._limits[event.service] = event
            case LimitsUsed():
                self._used[event.service] = event
            case Replayed() | NotReplayed():
                self._replayed = event

    def rule(self, criterion: Criterion) -> Ruling:
        rulings = [each.rule(criterion.metric, criterion) for each in self._suspects if each.is_named_by(criterion)]
        return _worst(rulings) if rulings else Ruling("unknown", None, "no data: no load was sent")

    def judge(self, stated: Sequence[Criterion], reproduce: str) -> Judgement:
        if self._sought is None:
            is_blind = self.tally.planned.shape == "soak" and not self.tally.planned.processes
            return Judgement(not_tested=["Leaks: the plan starts and watches no process."] * is_blind)
        suspects, own = self._suspects, [each for each in stated if each.metric in KINDS]
        figures = {each.name: each.figures(_memory_limit(each, own)) for each in suspects}
        return Judgement(
            criteria=list(self._implied(own)) if self._sought.implied else [],
            gates=[self._ruled_out(own)] if self._sought.acceptance else [],
            metrics=_worst_figures(list(figures.values())),
            breakdown=[Breakdown({"service": name}, each) for name, each in figures.items()],
            findings=[finding for each in suspects for finding in findings_of(each, own, reproduce)],
            blocks=list(blocks_of(suspects, figures)),
            not_tested=list(dict.fromkeys(text for each in suspects for text in untested(each, figures[each.name]))),
        )

    @cached_property
    def _suspects(self) -> list[Suspect]:
        if (sought := self._sought) is None:
            return []
        return [
            Suspect(
                Case(name, self.tally, sought, self._samples[name], self._trees.get(name), self._replayed),
                self._limits.get(name, Limited(service=name)),
                self._used.get(name, LimitsUsed(service=name)),
            )
            for name in self.tally.planned.processes
        ]

    def _implied(self, own: Sequence[Criterion]) -> Iterator[CriterionResult]:
        """For what no criterion covers. What `accept` names is left out."""
        for text, names in (("no memory leak", [MEMORY]), ("no other leak", list(KINDS)[1:])):
            rulings = [
                suspect.rule(metric, None)
                for suspect in self._suspects
                for metric in names
                if not any(each.metric == metric and suspect.is_named_by(each) for each in own)
                and not suspect.is_accepted(metric, self.terms.accept)
                and not suspect.is_unreadable(metric)
            ]
            if rulings:
                worst, unit = _worst(rulings), self.metrics[names[0]].unit
                is_quiet = worst.outcome == "pass" and not worst.observed and names != [MEMORY]
                reason = "no descriptors, threads or children were gained and kept" if is_quiet else worst.reason
                yield CriterionResult(text, worst.outcome, tidy(worst.observed), unit, reason, True)

    def _ruled_out(self, own: Sequence[Criterion]) -> Gate:
        """A leak can go into memory that was freed earlier, and then shows only once it has filled all that."""
        suspect = min(self._suspects, key=lambda each: each.coverage(_memory_limit(each, own)) or 0.0)
        if not suspect.memory:
            return Gate(RULED_OUT, "unknown", suspect.case.why_unseen)
        limit, size, requests = _memory_limit(suspect, own), suspect.memory.load.last, suspect.case.requests
        reason = (
            f"a leak of {show(limit, 'bytes')} a request comes to {show(limit * requests, 'bytes')} over "
            f"{requests:,} requests, and {suspect.name} holds {show(size, 'bytes')}"
        )
        if limit * requests >= size:
            return Gate(RULED_OUT, "pass", reason)
        return Gate(RULED_OUT, "fail", f"{reason}, in which it could hide. It takes {size / limit:,.0f} requests")


def _memory_limit(suspect: Suspect, own: Sequence[Criterion]) -> float:
    limits = (each.limit for each in own if each.metric == MEMORY and suspect.is_named_by(each))
    return min(limits, default=USUAL_LIMIT_BYTES)


def _worst(rulings: Sequence[Ruling]) -> Ruling:
    return max(rulings, key=lambda each: (_WORST_LAST.index(each.outcome), each.observed or 0))


def _worst_figures(parts: Sequence[Figures]) -> Figures:
    """There is none unless each tree has one. But a tree that does not grow has no time to its limit."""
    worst: Figures = {}
    for name in parts[0]:
        known = [figure for part in parts if (figure := part[name]) is not None]
        is_whole = known and (len(known) == len(parts) or name == "time_to_limit")
        worst[name] = (min if name in _WORST_IS_LEAST else max)(known) if is_whole else None
    return worst
