"""What the result and the reports say of a load's faults."""

import math
from collections.abc import Iterator, Sequence

from loadproof.evidence.display import Block, Code, Remark, Remarks, Row, Table
from loadproof.evidence.result import Breakdown, FaultResult, RampStepResult
from loadproof.judge import metrics
from loadproof.judge.marks import Injected
from loadproof.judge.ramps import ramp_steps
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion
from loadproof.language.units import show, show_seconds
from loadproof.modes.load.harm import sentence

_RAMP_FIGURES = ("requests", "errors", "p50", "p99")
_HEALTH = {"pass": "held", "fail": "broke", "unknown": "unknown"}

BEYOND_ONE_LOAD = "Higher or longer load, and failures of the service's dependencies."


def fault_results(tally: Tally) -> Iterator[FaultResult]:
    for name, fault in tally.faults.injected.items():
        yield FaultResult(
            name=name,
            type=fault.planned.type,
            target=fault.planned.target,
            start=round(fault.start * 1000, 1),
            end=round(fault.end * 1000, 1) if math.isfinite(fault.end) else None,
            touched=fault.touched,
            proof=fault.ended.proof if fault.ended else "its record has no end",
            residue=(fault.undone.residue or None) if fault.undone else "its undo is not on record",
            recovery=metrics.tidy(metrics.recovery_figure(tally, {"fault": name})),
            summary=sentence(tally, fault),
            ramp=list(_ramp_results(tally, fault)),
        )


def _ramp_results(tally: Tally, fault: Injected) -> Iterator[RampStepResult]:
    for step in ramp_steps(tally, fault):
        figures = {
            name: metrics.tidy(metrics.request_figure(name, step.requests, step.seconds))
            for name in metrics.REQUEST_METRICS
        }
        yield RampStepResult(step.settings, step.outcome, step.reason, figures)


def fault_breakdown(tally: Tally) -> Iterator[Breakdown]:
    for name in tally.faults.injected:
        filters = {"fault": name}
        recovery = metrics.tidy(metrics.recovery_figure(tally, filters))
        yield Breakdown(filters, metrics.request_figures(tally.narrowed(filters), {}) | {"recovery": recovery})


def fault_blocks(tally: Tally, results: Sequence[FaultResult]) -> Iterator[Block]:
    if results:
        yield Remarks("Faults", tuple(_remark(each, tally.faults.injected[each.name]) for each in results))
    for result in results:
        if result.ramp:
            rows = (
                Row(
                    (
                        f"{number}: {step.settings}",
                        _HEALTH[step.outcome],
                        *(show(step.metrics[name], metrics.METRICS[name].unit) for name in _RAMP_FIGURES),
                    ),
                    (f"It {step.reason}.",) * (step.outcome != "pass" and _is_first(result.ramp, number)),
                )
                for number, step in enumerate(result.ramp, 1)
            )
            yield Table(
                f"The ramp of {result.name}", (f"{result.name}, step", "health", *_RAMP_FIGURES), tuple(rows), 2
            )
        if (undone := tally.faults.injected[result.name].undone) and undone.log_tail and not tally.exits:
            yield Code(f"The last output of {result.target}, after {result.name}", undone.log_tail)


def _is_first(steps: Sequence[RampStepResult], number: int) -> bool:
    return all(step.outcome != steps[number - 1].outcome for step in steps[: number - 1])


def _remark(result: FaultResult, fault: Injected) -> Remark:
    levels = fault.planned.levels
    what = " on ".join(filter(None, (result.type, result.target)))
    settings = f" ({levels[0]})" if len(levels) == 1 and levels[0] else ""
    until = "" if result.end is None else f" to {show_seconds(round(fault.end, 1))}"
    detail = f"{what}{settings}, from {show_seconds(round(fault.start, 1))}{until}: {result.proof}."
    return Remark(result.name, f"{result.summary[0].upper()}{result.summary[1:]}.", detail)


def untested_by_faults(tally: Tally, stated: Sequence[Criterion]) -> Iterator[str]:
    planned = tally.planned.faults
    yield from (f"The fault {name}: its probability is 0." for name in tally.planned.faults_off)
    if not planned:
        yield BEYOND_ONE_LOAD
        return
    if not any(each.metric == "recovery" for each in stated):
        yield 'How soon health comes back: no criterion limits it. Add one, such as "recovery < 5s".'
    if not any(each.metric == "errors" and each.filters.get("phase", "fault") == "fault" for each in stated):
        yield 'Errors during faults: no criterion limits them. Add one, such as "errors(phase=fault) < 5%".'
    for fault in planned:
        if not fault.has_own_proof:
            yield f"Whether the command of {fault.name} did anything: only its exit code is known. Add a proof."
    yield "Higher or longer load, and other faults."
