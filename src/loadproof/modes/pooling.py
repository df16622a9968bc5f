"""Several loads' criteria, gates and errors, as those of one run. Each load comes with words that say which it was."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from loadproof.evidence.result import CriterionResult, ErrorGroup, Gate

Judged = TypeVar("Judged", CriterionResult, Gate)

_WORST_FIRST = ("fail", "unknown", "pass")


def worst_criteria(loads: Iterable[tuple[str, Iterable[CriterionResult]]]) -> list[CriterionResult]:
    return list(_worst(loads, lambda criterion: criterion.text, _room))


def worst_gates(loads: Iterable[tuple[str, Iterable[Gate]]]) -> list[Gate]:
    return list(_worst(loads, lambda gate: gate.name, lambda gate: 0.0))


def pooled_errors(groups: Iterable[ErrorGroup]) -> list[ErrorGroup]:
    counts: Counter[tuple[str, str, str]] = Counter()
    samples: dict[tuple[str, str, str], str] = {}
    for group in groups:
        key = (group.step, group.ending, group.cause)
        counts[key] += group.count
        samples[key] = samples.get(key) or group.sample
    return [ErrorGroup(*key, count, samples[key]) for key, count in counts.most_common()]


def _room(criterion: CriterionResult) -> float:
    """Less for a worse figure."""
    sign = -1 if "<" in criterion.text else 1 if ">" in criterion.text else 0
    return sign * (criterion.observed or 0.0)


def _worst(
    loads: Iterable[tuple[str, Iterable[Judged]]], name_of: Callable[[Judged], str], room: Callable[[Judged], float]
) -> Iterator[Judged]:
    """One for each name. Among equals, the last load speaks."""
    found: dict[str, list[tuple[str, Judged]]] = {}
    for where, items in loads:
        for item in items:
            found.setdefault(name_of(item), []).append((where, item))
    for alike in found.values():
        where, worst = min(reversed(alike), key=lambda each: (_WORST_FIRST.index(each[1].outcome), room(each[1])))
        yield replace(worst, reason=f"{where}, {worst.reason}")
