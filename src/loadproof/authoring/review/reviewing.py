"""From a plan file to its review: each rule on each test, with what the tests share said once."""

import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from msgspec import structs

from loadproof.authoring.review import criteria, rules, samples, traffic
from loadproof.authoring.review.environment import standing_in
from loadproof.authoring.review.forecasts import Whole, forecasts
from loadproof.authoring.review.operations import documents_beside, operations_of
from loadproof.authoring.review.outcome import Figure, Forecast, Operations, Remark, Review
from loadproof.authoring.review.rules import Sighting, listed
from loadproof.authoring.review.secrets import secrets_in
from loadproof.authoring.review.subject import Subject
from loadproof.evidence.secrets import Masker
from loadproof.language.problems import PlanError
from loadproof.language.text import counted
from loadproof.plan.overrides import with_settings
from loadproof.plan.parsing import read_document
from loadproof.plan.tree import Document, Flaw
from loadproof.plan.writing import literal_secrets
from loadproof.runner.reading import Changes, check

Item = TypeVar("Item", Remark, Figure)

_OF_EACH_TEST = (
    criteria.means_only,
    criteria.no_latency_limit,
    criteria.no_warmup,
    criteria.closed_load,
    criteria.unguarded_faults,
    samples.too_few_samples,
    traffic.no_body_check,
    traffic.hot_key,
    traffic.no_unhappy_path,
)
_LONGEST = 1000
_LONGEST_WORD = 11


def review_plan(path: Path, *, overrides: Sequence[str] = (), openapi: Path | None = None) -> Review:
    """Raises PlanError if the plan has mistakes, or if the API document that is named cannot be read."""
    written, problems = read_document(path)
    changed, _ = with_settings(written.root, overrides)
    with standing_in(changed, written.folder):
        checked = check(written, problems, Changes(overrides), guarded=False)
        eased = checked.eased
        if overrides and checked.plan.grade != "acceptance":  # Easing is worked out only at that grade.
            eased = check(written, problems, Changes((*overrides, "grade=acceptance")), guarded=False).eased
    secrets = [*literal_secrets(written.root), *literal_secrets(changed)]
    # No value is ever quoted. Masking the password "test" in our own sentences would only give it away.
    masker = Masker(each for each in secrets if not each.isalpha() or len(each) > _LONGEST_WORD)
    subjects = [Subject(run.plan, run.folder) for run in checked.runs]
    documents = [replace(written, root=run.tree) for run in checked.runs]
    gates = forecasts(Whole(subjects, eased), checked.plan.waive)
    operations, unread = _operations(path, openapi, subjects)

    remarks: list[tuple[str, Remark]] = []
    figures: list[tuple[str, Figure]] = []
    for subject, document in zip(subjects, documents, strict=True):
        sightings = (sighting for rule in _OF_EACH_TEST for sighting in rule(subject))
        remarks += ((subject.plan.name, _placed(each, document, masker)) for each in sightings)
        figures += ((subject.plan.name, each) for each in _figures(subject, document, masker))
    of_the_whole = [*_uncovered(operations), *_out_of_reach(gates if checked.plan.grade == "acceptance" else [])]
    found = [
        *_once(remarks, len(subjects)),
        *(_placed(each, replace(written, root=checked.tree), masker) for each in of_the_whole),
        *(_placed(each, written, masker) for each in secrets_in(written.root)),
    ]
    order = [rule.name for rule in rules.RULES]
    is_blocked = any(remark.blocks for remark in found)
    words = ["loadproof", "review" if is_blocked else "run", str(path)]
    words += (word for each in overrides for word in ("--set", Masker(secrets).line(each, _LONGEST)))
    return Review(
        plan=str(path),
        verdict="NEEDS_WORK" if is_blocked else "AUTHORED",
        grade=checked.plan.grade,
        remarks=sorted(found, key=lambda remark: (order.index(remark.rule), remark.line or 0)),
        gates=[_masked(gate, masker) for gate in gates],
        criteria=_once(figures, len(subjects)),
        operations=operations,
        not_reviewed=[masker.line(text, _LONGEST) for text in (*_unseen(subjects), *unread)],
        next=shlex.join(words),
    )


def _placed(sighting: Sighting, document: Document, masker: Masker) -> Remark:
    rule, place = sighting.rule, document.locate(Flaw(sighting.keys, ""))
    key, message = masker.line(place.key), masker.line(sighting.message, _LONGEST)
    return Remark(rule.name, rule.blocks, place.source, place.line, key, message, rule.why, rule.fix)


def _masked(gate: Forecast, masker: Masker) -> Forecast:
    waived = gate.waived and masker.line(gate.waived, _LONGEST)
    return structs.replace(gate, reason=masker.line(gate.reason, _LONGEST), waived=waived)


def _figures(subject: Subject, document: Document, masker: Masker) -> Iterator[Figure]:
    for section in (*subject.judged_sections, "abort_if"):
        for index, text in enumerate(getattr(subject.plan, section)):
            place = document.locate(Flaw((section, index), ""))
            yield Figure(masker.line(text), section, place.source, place.line)


def _once(by_test: Iterable[tuple[str, Item]], test_count: int) -> list[Item]:
    """Each item once, with the names of its tests unless all have it."""
    names: dict[Item, dict[str, None]] = {}
    for test, item in by_test:
        names.setdefault(item, {})[test] = None
    return [item if len(own) == test_count else structs.replace(item, tests=tuple(own)) for item, own in names.items()]


def _out_of_reach(gates: Iterable[Forecast]) -> Iterator[Sighting]:
    for gate in gates:
        if not gate.possible and gate.waived is None:
            yield rules.GATE_OUT_OF_REACH.at(("grade",), f"{gate.name}: {gate.reason}")


def _operations(plan: Path, named: Path | None, subjects: Sequence[Subject]) -> tuple[Operations | None, list[str]]:
    """With why there are none. A document that nobody named must not keep a plan from being reviewed."""
    documents = [named] if named else documents_beside(plan)
    if len(documents) != 1:
        names = listed(each.name for each in documents)
        seen = f"several documents lie beside the plan ({names})" if names else "no document lies beside the plan"
        return None, [f"API operations: {seen}. Name one with --openapi FILE."]
    try:
        operations = operations_of(documents[0], subjects)
    except PlanError as error:
        if named:
            raise
        return None, [f"API operations: {error.problems[0]}"]
    if operations.uncovered and not all(subject.shows_all_requests for subject in subjects):
        names = listed(operations.uncovered)
        return None, [f"API operations: no step in the YAML calls {names}, but the other requests may."]
    return operations, []


def _uncovered(operations: Operations | None) -> Iterator[Sighting]:
    if operations and (uncovered := operations.uncovered):
        total = counted(len(operations.covered) + len(uncovered), "operation")
        message = f"no step calls {len(uncovered):,} of the {total} in {operations.document}: {listed(uncovered)}"
        yield rules.UNCOVERED_OPERATIONS.at(("journeys",), message)


def _unseen(subjects: Sequence[Subject]) -> Iterator[str]:
    aspects = "checks, keys, pauses and unhappy paths"
    if coded := listed(name for subject in subjects for name in subject.coded_journeys):
        yield f"The {aspects} of Python journeys, whose code is not read: {coded}."
    if replays := listed(subject.plan.name for subject in subjects if subject.is_replay):
        yield f"The {aspects} of replayed traffic: {replays}."
    if texts := listed(text for subject in subjects for text in samples.uncounted(subject)):
        yield f"Whether these get enough samples, which only a run can tell: {texts}."
