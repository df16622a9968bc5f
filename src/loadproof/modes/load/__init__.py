"""The default mode: one experiment, judged by its criteria."""

from loadproof.experiment.conducting import conduct
from loadproof.experiment.context import Context
from loadproof.judge.fault_gates import FAULT_GATES
from loadproof.judge.gates import GATES
from loadproof.judge.metrics import METRICS
from loadproof.language.criteria import parse_criterion
from loadproof.modes.load.checks import check
from loadproof.modes.load.findings import KINDS
from loadproof.modes.load.judging import judge
from loadproof.modes.mode import Mode
from loadproof.plan.sections import SharedSections


async def record(plan: SharedSections, context: Context) -> None:
    await conduct(plan, [parse_criterion(text, METRICS) for text in plan.abort_if], context)


LOAD = Mode("load", GATES + FAULT_GATES, KINDS, check, record, judge)
