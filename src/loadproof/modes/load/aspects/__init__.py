"""The aspects of every load, in the order of the reports."""

from loadproof.judge.metrics import METRICS
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.load.aspects.custom import CustomAspect
from loadproof.modes.load.aspects.leaks import LeaksAspect
from loadproof.modes.load.aspects.limits import LimitsAspect
from loadproof.modes.load.aspects.overload import OverloadAspect
from loadproof.modes.load.aspects.queries import QueriesAspect
from loadproof.modes.load.aspects.slo import SloAspect
from loadproof.modes.load.aspects.tables import TablesAspect

ASPECTS: tuple[type[Aspect], ...] = (
    CustomAspect,
    OverloadAspect,
    SloAspect,
    LimitsAspect,
    TablesAspect,
    LeaksAspect,
    QueriesAspect,
)
LOAD_METRICS = METRICS | {name: metric for aspect in ASPECTS for name, metric in aspect.metrics.items()}
