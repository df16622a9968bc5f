"""`loadproof compare`: stored runs of two builds, matched by test and weighed against each other."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from loadproof.evidence.display import Block
from loadproof.evidence.result import Result
from loadproof.evidence.topics.capacity import SearchPlanned
from loadproof.history.differences import Difference, differences
from loadproof.history.naming import without_repeat
from loadproof.history.sides import StoredRun, read_sample, read_side
from loadproof.judge import verdict
from loadproof.language.criteria import Criterion
from loadproof.language.problems import PlanError, Problem
from loadproof.modes.compare.comparison import Comparison
from loadproof.modes.compare.measure import DEFAULT_METRIC, parse_change, parse_measure
from loadproof.modes.compare.weighing import weigh

Runs = list[StoredRun]

_CAPACITY = "capacity"  # A mode, and the metric that its runs are compared by.
_DRIFT = "Whether the machine changed between the sides: only a plan with compare: interleaves them."


@dataclass(frozen=True)
class Request:
    baseline: str
    candidate: str
    store: Path
    metric: str | None
    require: Sequence[str]
    command: str


@dataclass(frozen=True)
class Compared:
    """One test's comparison, or that of all `tests` together."""

    result: Result
    baseline: list[str]
    candidate: list[str]
    differences: list[Difference]
    blocks: Sequence[Block] = ()
    tests: Sequence["Compared"] = ()

    def to_json(self) -> str:
        return msgspec.json.format(msgspec.json.encode(self._fields())).decode() + "\n"

    def _fields(self) -> dict[str, object]:
        """Those of a result that a comparison has, since it has no folder, and its own."""
        fields = msgspec.structs.asdict(self.result)
        own = {"baseline": self.baseline, "candidate": self.candidate, "differences": self.differences}
        kept = {name: value for name, value in fields.items() if name not in ("id", "path", "seed", "artifacts")}
        return kept | own | {"tests": [test._fields() for test in self.tests]}


def compare_stored(request: Request) -> Compared:
    measure, stated = _checked(request)
    baseline = read_side(request.baseline, request.store, "BASELINE")
    candidate = read_side(request.candidate, request.store, "CANDIDATE")
    tests, left_out = [], []
    for name, before, after in _matched(baseline, candidate):
        if obstacle := _obstacle(before, after, request.metric):
            left_out.append(f"{name}: {obstacle}.")
        else:
            own = _capacity(after) if after[0].manifest.mode == _CAPACITY else measure
            tests.append(_compare(name, before, after, own, stated, request.command))
    if len(tests) == 1 and not left_out:
        return tests[0]
    results = [test.result for test in tests]
    decided, reason = verdict.decide_together(results) if tests else ("INCONCLUSIVE", "nothing can be compared")
    result = _result("all tests", request.command, verdict=decided, reason=reason, not_tested=left_out, tests=results)
    found = [each for test in tests for each in test.differences]
    distinct = [each for index, each in enumerate(found) if each not in found[:index]]
    return Compared(result, _ids(baseline), _ids(candidate), distinct, tests=tests)


def _checked(request: Request) -> tuple[Criterion, list[Criterion]]:
    problems, stated = [], []
    measure = parse_measure(DEFAULT_METRIC)
    try:
        measure = measure if request.metric in (None, _CAPACITY) else parse_measure(request.metric or "")
    except ValueError as error:
        problems.append(Problem("--metric", None, "", str(error)))
    for text in request.require:
        try:
            stated.append(parse_change(text))
        except ValueError as error:
            problems.append(Problem("--require", None, "", str(error)))
    if problems:
        raise PlanError(problems)
    return measure, stated


def _matched(baseline: Runs, candidate: Runs) -> Iterator[tuple[str, Runs, Runs]]:
    """By the names of tests. One test against one is compared whatever they are called."""
    if len({run.test for run in baseline}) == len({run.test for run in candidate}) == 1:
        yield _name(candidate[0]), baseline, candidate
        return
    by_name: defaultdict[str, tuple[Runs, Runs]] = defaultdict(lambda: ([], []))
    for index, side in enumerate((baseline, candidate)):
        for run in side:
            by_name[_name(run)][index].append(run)
    yield from ((name, *sides) for name, sides in by_name.items())


def _obstacle(baseline: Runs, candidate: Runs, metric: str | None) -> str:
    modes = sorted({run.manifest.mode for run in baseline + candidate})
    if not baseline or not candidate:
        return f"only the {'baseline' if baseline else 'candidate'} has this test"
    if len(modes) > 1:
        return f"its runs are of different modes ({', '.join(modes)})"
    if modes[0] not in ("load", _CAPACITY):
        return f"only loads and capacities can be compared, and its mode is {modes[0]}"
    return "a load has no capacity" * (metric == _CAPACITY != modes[0])


def _capacity(runs: Runs) -> Criterion:
    has_users = next((event.closed for event in runs[0].folder.events() if isinstance(event, SearchPlanned)), False)
    return Criterion(_CAPACITY, _CAPACITY, {}, "<", 0, "count" if has_users else "/s")


def _compare(
    name: str, baseline: Runs, candidate: Runs, measure: Criterion, stated: Sequence[Criterion], command: str
) -> Compared:
    before, after = ([read_sample(run, measure) for run in side] for side in (baseline, candidate))
    accept = {kind: reason for _, terms in after if terms for kind, reason in terms.accept.items()}
    shared = [run.label for run in baseline if run.identity in {each.identity for each in candidate}]
    found = differences(baseline, candidate)
    comparison = Comparison(
        measure,
        [sample for sample, _ in before],
        [sample for sample, _ in after],
        is_paired=False,
        objection=f"{shared[0]} is on both sides. Run the plan again for each side" if shared else "",
        unlike_work=[each.key for each in found if each.changes_the_work],
    )
    judged = weigh(comparison, stated, accept, command)
    findings = verdict.with_acceptances(judged.findings, accept)
    criteria = [*judged.criteria, verdict.no_serious_findings(findings)]
    decided, reason = verdict.decide(criteria, judged.gates, None)
    result = _result(
        name,
        command,
        verdict=decided,
        reason=reason,
        criteria=criteria,
        gates=judged.gates,
        metrics=judged.metrics,
        breakdown=judged.breakdown,
        errors=judged.errors,
        findings=findings,
        not_tested=[*judged.not_tested, _DRIFT],
    )
    return Compared(result, _ids(baseline), _ids(candidate), found, judged.blocks)


def _result(name: str, command: str, **fields: object) -> Result:
    blank = Result(
        id="", name=name, path="", mode="compare", verdict="INCONCLUSIVE", reason="", seed=0, reproduce=command
    )
    return msgspec.structs.replace(blank, **fields)


def _name(run: StoredRun) -> str:
    return run.test or without_repeat(run.manifest.name)


def _ids(runs: Runs) -> list[str]:
    return list(dict.fromkeys(without_repeat(run.label) for run in runs))
