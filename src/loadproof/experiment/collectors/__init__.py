"""The collectors of every experiment, in the order in which they are called."""

from loadproof.experiment.collectors.collector import Collector
from loadproof.experiment.collectors.leaks import LeaksCollector
from loadproof.experiment.collectors.limits import LimitsCollector
from loadproof.experiment.collectors.queries import QueriesCollector
from loadproof.experiment.collectors.tables import TablesCollector

COLLECTORS: tuple[type[Collector], ...] = (LimitsCollector, TablesCollector, LeaksCollector, QueriesCollector)
