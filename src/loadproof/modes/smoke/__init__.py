"""The smoke gate: each journey once, in order, and a decision on whether the build may go out."""

from loadproof.modes.load import LOAD_FINDINGS, LOAD_GATES
from loadproof.modes.mode import Mode
from loadproof.modes.smoke.checks import check
from loadproof.modes.smoke.gates import SMOKE_GATES
from loadproof.modes.smoke.judging import judge
from loadproof.modes.smoke.recording import record

SMOKE = Mode("smoke", (*SMOKE_GATES, *LOAD_GATES), LOAD_FINDINGS, check, record, judge, shapes_load=True)
