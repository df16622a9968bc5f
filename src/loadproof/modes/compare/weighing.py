"""A comparison as a judgement, whether its runs were interleaved or stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from loadproof.evidence.result import Breakdown, Figures
from loadproof.judge.metrics import is_latency, tidy
from loadproof.language.criteria import Criterion
from loadproof.language.units import show_change
from loadproof.modes.compare.blocks import change_blocks
from loadproof.modes.compare.comparison import Comparison, Shift
from loadproof.modes.compare.pooling import pooled
from loadproof.modes.compare.rulings import baseline_gate, regression, rule_on_change
from loadproof.modes.mode import Judgement


def weigh(comparison: Comparison, stated: Sequence[Criterion], accept: Mapping[str, str], reproduce: str) -> Judgement:
    """`stated` are the criteria on `change`. Of the baseline, only its soundness counts."""
    baseline, candidate = pooled(comparison.baseline), pooled(comparison.candidate)
    shared = {finding.id for finding in candidate.findings}
    baseline_only = [each for each in baseline.findings if each.id not in shared and not comparison.doubt]
    shifts = [comparison.deciding, *comparison.others]
    own = Judgement(
        subject=candidate.subject or baseline.subject,
        criteria=list(rule_on_change(comparison, stated, accept)),
        gates=[baseline_gate(comparison)],
        metrics=_bounds(comparison.deciding),
        breakdown=[
            Breakdown({"deciding": comparison.measure.text}, _figures(comparison.deciding)),
            *(Breakdown({"metric": each.name}, _figures(each)) for each in shifts),
            Breakdown({"side": "baseline"}, baseline.metrics | {"runs": len(comparison.baseline)}),
            Breakdown({"side": "candidate"}, candidate.metrics | {"runs": len(comparison.candidate)}),
        ],
        findings=list(regression(comparison, stated, reproduce)),
        not_tested=list(_not_tested(comparison)),
        blocks=list(change_blocks(comparison, baseline_only)),
    )
    not_tested = [_beside_a_change(text, comparison.deciding) for text in candidate.not_tested]
    return own.joined(replace(candidate, not_tested=not_tested))


def _beside_a_change(text: str, deciding: Shift) -> str:
    """A load on its own says that its latency or its recovery was not tested, which a comparison of it belies."""
    topic, _, rest = text.partition(": ")
    is_compared = {"Latency": is_latency(deciding.metric), "How soon health comes back": deciding.metric == "recovery"}
    return f"{topic}, except for its change: {rest}" if deciding.change and is_compared.get(topic) else text


def _bounds(shift: Shift) -> Figures:
    change = shift.change
    bounds = (change.estimate, change.low, change.high) if change else (None, None, None)
    return dict(zip(("change", "change_low", "change_high"), map(tidy, bounds), strict=True))


def _figures(shift: Shift) -> Figures:
    return {"baseline": tidy(shift.baseline), "candidate": tidy(shift.candidate)} | _bounds(shift)


def _not_tested(comparison: Comparison) -> Iterator[str]:
    deciding = comparison.deciding
    if keys := comparison.unlike_work:
        yield f"The build by itself: the runs were given different work ({', '.join(keys[:5])})."
    worse = [
        f"{each.name} ({show_change(each.change.estimate)})"
        for each in comparison.others
        if each.change and each.answer == "regression"
    ]
    if worse and deciding.answer != "regression":
        yield f"What looks worse, since only {deciding.name} decides: {', '.join(worse)}. Compare by that metric too."
    if deciding.metric == "throughput" and any(each.has_fixed_rate for each in comparison.candidate):
        yield "A slowdown that still keeps up: at a fixed rate, the throughput is that rate. Use users, or a latency."
