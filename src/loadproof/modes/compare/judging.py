"""An interleaved comparison's evidence, judged."""

import dataclasses
from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec.structs import replace

from loadproof.evidence.display import Remark, Remarks
from loadproof.evidence.events import Event, Terms
from loadproof.evidence.topics.compare import ComparisonPlanned, Side, SideBegan
from loadproof.judge.verdict import Course
from loadproof.language.text import counted
from loadproof.modes.compare.blocks import pair_blocks, troubled_run_blocks
from loadproof.modes.compare.comparison import Comparison
from loadproof.modes.compare.flattening import is_of_the_work
from loadproof.modes.compare.measure import is_on_change, parse_change, parse_measure
from loadproof.modes.compare.rulings import rule_on_change
from loadproof.modes.compare.samples import Sample, sample_of
from loadproof.modes.compare.weighing import weigh
from loadproof.modes.mode import Judgement


class Pairs:
    """The runs so far. The recorder asks it whether to go on, and so decides as the judge will."""

    def __init__(self, terms: Terms, planned: ComparisonPlanned, reproduce: str) -> None:
        self._planned = planned
        self._reproduce = reproduce
        self._accept = terms.accept
        self._measure = parse_measure(planned.metric)
        self._stated = [parse_change(text) for text in dict.fromkeys(filter(is_on_change, terms.require))]
        self._terms = {
            "baseline": _of_a_load(replace(terms, require=planned.baseline_require, healthy=planned.baseline_healthy)),
            "candidate": _of_a_load(terms),
        }
        self._samples: dict[Side, list[Sample]] = {"baseline": [], "candidate": []}

    def add(self, began: SideBegan, stream: Iterable[Event]) -> None:
        sample = sample_of(f"pair {began.pair}", self._terms[began.side], stream, self._measure, self._reproduce)
        self._samples[began.side].append(sample)

    def drop_unfinished(self, side: Side) -> None:
        """The run that an interrupt or a kill cut short is no flaw of its build, unless it had gone wrong by then."""
        latest = self._samples[side][-1]
        if latest.flaw and not latest.broke_a_criterion:
            self._samples[side].pop()

    @property
    def is_spoilt(self) -> bool:
        """No further run could make it a valid comparison."""
        return any(each.flaw or each.doubt or not each.figure for side in self._samples.values() for each in side)

    @property
    def is_undecided(self) -> bool:
        """Whether only noise keeps it from an answer."""
        comparison = self._comparison()
        outcomes = {each.outcome for each in rule_on_change(comparison, self._stated, self._accept)}
        return not comparison.doubt and "unknown" in outcomes and "fail" not in outcomes

    def judgement(self) -> Judgement:
        comparison = self._comparison()
        judged = weigh(comparison, self._stated, self._accept, self._reproduce)
        overrides = "; ".join(f"{key}: {value}" for key, value in self._planned.overrides.items())
        baseline = Remark("baseline", f"the plan with {overrides}" if overrides else "the plan itself")
        blocks = [Remarks("What is compared", (baseline,)), *judged.blocks, *pair_blocks(comparison)]
        each = "each of the candidate's" if comparison.unlike_work and comparison.candidate else "each"
        return dataclasses.replace(
            judged,
            subject=f"{comparison.size} of runs, {each} {judged.subject}" if judged.subject else "",
            metrics=judged.metrics | {"pairs": min(map(len, self._samples.values()))},
            blocks=[*blocks, *troubled_run_blocks(comparison)],
        )

    def _comparison(self) -> Comparison:
        baseline, candidate = self._samples.values()
        whole, wanted = min(len(baseline), len(candidate)), self._planned.pairs
        wanted *= 2 if max(len(baseline), len(candidate)) > wanted else 1
        is_cut_short = whole < wanted and not self.is_spoilt
        objection = f"only {whole} of {counted(wanted, 'pair')} ran" * is_cut_short
        unlike = list(filter(is_of_the_work, self._planned.overrides))
        return Comparison(self._measure, baseline, candidate, is_paired=True, objection=objection, unlike_work=unlike)


def judge(terms: Terms, stream: Iterable[Event], reproduce: str) -> Judgement:
    pairs, latest, course = None, None, Course()
    for began, events in _by_run(course.follow(stream)):
        if began and pairs:
            pairs.add(latest := began, events)
        elif planned := next((event for event in events if isinstance(event, ComparisonPlanned)), None):
            pairs = Pairs(terms, planned, reproduce)
    if pairs and latest and course.gate().blocks and not course.blocked:
        pairs.drop_unfinished(latest.side)
    return pairs.judgement() if pairs else Judgement()


def _by_run(stream: Iterable[Event]) -> Iterator[tuple[SideBegan | None, Iterator[Event]]]:
    latest: SideBegan | None = None

    def run_of(event: Event) -> SideBegan | None:
        nonlocal latest
        latest = event if isinstance(event, SideBegan) else latest
        return latest

    return groupby(stream, run_of)


def _of_a_load(terms: Terms) -> Terms:
    return replace(terms, require=[text for text in terms.require if not is_on_change(text)])
