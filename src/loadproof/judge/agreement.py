"""Whether the repeats of a run tell the same story."""

from collections.abc import Iterator, Mapping, Sequence

from loadproof.evidence.result import Figures, Gate, Result
from loadproof.language.units import Unit, show

REPEATS_AGREE = "repeats-agree"

_MOST_SPREAD = 1.25
_SLACK_MS = 10.0  # Scheduling alone moves a time of a few milliseconds by more than a quarter.
_FIGURES: dict[str, Unit] = {"capacity": "/s", "throughput": "/s", "p50": "ms", "p95": "ms"}


def agreement(groups: Mapping[str, Sequence[Result]]) -> Gate:
    """`groups` are the repeats of each test that has any."""
    if problems := [f"for {name}, {each}" for name, repeats in groups.items() for each in _differences(repeats)]:
        return Gate(REPEATS_AGREE, "fail", f"{'; '.join(problems)}. Run for longer, or on a quieter machine")
    counts = ", ".join(f"{len(repeats)} of {name}" for name, repeats in groups.items())
    return Gate(REPEATS_AGREE, "pass", f"{counts} have the same verdict, and figures within 25% or 10 ms")


def _differences(repeats: Sequence[Result]) -> Iterator[str]:
    if len({each.verdict for each in repeats}) > 1:
        yield f"the verdicts were {', '.join(each.verdict for each in repeats)}"
    for name, unit in _FIGURES.items():
        figures = [figure for each in repeats if (figure := _calm_figures(each).get(name)) is not None]
        if figures and max(figures) > max(min(figures) * _MOST_SPREAD, min(figures) + _SLACK_MS * (unit == "ms")):
            yield f"{name} ran from {show(min(figures), unit)} to {show(max(figures), unit)}"


def _calm_figures(result: Result) -> Figures:
    return next((part.metrics for part in result.breakdown if part.filters == {"phase": "baseline"}), result.metrics)
