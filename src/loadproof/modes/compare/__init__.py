"""The mode `compare`: a baseline and a candidate in turn on fresh rigs, and the change between them."""

from loadproof.modes.compare.checks import check
from loadproof.modes.compare.judging import judge
from loadproof.modes.compare.recording import record
from loadproof.modes.compare.rulings import BASELINE_SOUND, REGRESSION
from loadproof.modes.load import LOAD_FINDINGS, LOAD_GATES
from loadproof.modes.mode import Mode

COMPARE = Mode(
    "compare", (*LOAD_GATES, BASELINE_SOUND), (*LOAD_FINDINGS, REGRESSION), check, record, judge, variants=("baseline",)
)
