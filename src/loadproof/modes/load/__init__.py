"""The default mode: one experiment, judged by its criteria."""

from loadproof.experiment.conducting import conduct
from loadproof.experiment.context import Context
from loadproof.judge.fault_gates import FAULT_GATES
from loadproof.judge.gates import GATES
from loadproof.judge.metrics import METRICS
from loadproof.language.criteria import Criterion, parse_criterion
from loadproof.modes.load.aspects import ASPECTS
from loadproof.modes.load.checks import check
from loadproof.modes.load.findings import KINDS
from loadproof.modes.load.judging import judge
from loadproof.modes.mode import Mode
from loadproof.plan.sections import SharedSections

LOAD_GATES = (*GATES, *FAULT_GATES, *(name for aspect in ASPECTS for name in aspect.gates))
LOAD_FINDINGS = (*KINDS, *(kind for aspect in ASPECTS for kind in aspect.finding_kinds))


def abort_conditions(plan: SharedSections) -> list[Criterion]:
    return [parse_criterion(text, METRICS) for text in plan.abort_if]


async def record(plan: SharedSections, context: Context) -> None:
    await conduct(plan, abort_conditions(plan), context)


LOAD = Mode("load", LOAD_GATES, LOAD_FINDINGS, check, record, judge)
