"""A load against the plan's service level objective."""

from collections.abc import Iterator, Mapping, Sequence

from loadproof.evidence.display import Row, Table
from loadproof.evidence.events import Objective
from loadproof.evidence.result import Breakdown, Figures, Finding
from loadproof.judge.budget import Cost, cost_of
from loadproof.judge.latency import Ruling
from loadproof.judge.metrics import tidy
from loadproof.language.criteria import Criterion, Metric
from loadproof.language.text import counted
from loadproof.language.units import exact_text, show, show_seconds
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.mode import Judgement
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

_POSTMORTEM_SHARE = 0.2
_DAY_SECONDS = 86400
_METRICS = {"burn_rate": Metric("count", ("phase", "fault")), "budget_spent": Metric("fraction", ("phase", "fault"))}


class SloAspect(Aspect):
    metrics = _METRICS
    finding_kinds = ("error-budget",)

    @staticmethod
    def check(plan: SharedSections, criteria: Sequence[tuple[tuple[str, int], Criterion]]) -> Iterator[Flaw]:
        for keys, criterion in criteria if plan.slo is None else ():
            message = f'{criterion.metric} needs an objective. Add one: "slo: {{objective: 99.9%, period: 30d}}".'
            yield Flaw(keys, message, ("slo",))

    def rule(self, criterion: Criterion) -> Ruling:
        cost = self._cost(criterion.filters)
        if cost is None:
            return Ruling("unknown", None, "no data: no such request was measured")
        observed = getattr(cost, criterion.metric)
        missed = f"{cost.bad:,} of {counted(cost.requests, 'request')} missed the objective"
        return Ruling(
            "pass" if criterion.holds(observed) else "fail", observed, f"{show(observed, criterion.unit)}: {missed}"
        )

    def judge(self, stated: Sequence[Criterion], reproduce: str) -> Judgement:
        slo, tally = self.terms.slo, self.tally
        if slo is None:
            return Judgement()
        phases = [{"phase": phase} for phase in tally.phases({})]
        faults = [{"fault": name} for name in tally.faults.injected]
        costs = {name: cost for name in tally.faults.injected if (cost := self._cost({"fault": name}))}
        costly = {name: cost for name, cost in costs.items() if cost.budget_spent > _POSTMORTEM_SHARE}
        findings = [_finding(f"error-budget:{name}", name, cost, slo, reproduce) for name, cost in costly.items()]
        if whole := self._cost({}):
            costs["the whole run"] = whole
            if whole.budget_spent > _POSTMORTEM_SHARE and not costly:
                findings.append(_finding("error-budget", "this run", whole, slo, reproduce))
        rows = tuple(
            Row((name, f"{cost.bad:,}", show(cost.burn_rate, "count"), show(cost.budget_spent, "fraction")))
            for name, cost in costs.items()
        )
        table = Table("The error budget", (_described(slo), "missed", "burn rate", "budget spent"), rows)
        return Judgement(
            metrics=self._figures({}),
            breakdown=[Breakdown(each, self._figures(each)) for each in (*phases * (len(phases) > 1), *faults)],
            findings=findings,
            blocks=[table] if rows else [],
        )

    def _cost(self, filters: Mapping[str, str]) -> Cost | None:
        return cost_of(self.terms.slo, self.tally, filters) if self.terms.slo else None

    def _figures(self, filters: Mapping[str, str]) -> Figures:
        cost = self._cost(filters)
        return {name: tidy(getattr(cost, name)) if cost else None for name in _METRICS}


def _described(slo: Objective) -> str:
    days, rest = divmod(slo.period_seconds, _DAY_SECONDS)
    period = show_seconds(slo.period_seconds) if rest else counted(round(days), "day")
    within = f" within {show(slo.latency_ms, 'ms')}" if slo.latency_ms else ""
    return f"{exact_text(round(slo.share * 100, 9))}% good{within} over {period}"


def _finding(identifier: str, what: str, cost: Cost, slo: Objective, reproduce: str) -> Finding:
    return Finding(
        id=identifier,
        kind="error-budget",
        severity="high",
        basis="EXECUTED",
        title=f"{what} would cost {show(cost.budget_spent, 'fraction')} of the error budget ({_described(slo)}), "
        f"at a burn rate of {show(cost.burn_rate, 'count')}",
        reproduce=reproduce,
        next="Hold a postmortem, as you would had it happened in production, and make its fix a top priority.",
    )
