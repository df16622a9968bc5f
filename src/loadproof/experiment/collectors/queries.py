from loadproof.experiment.collectors.collector import Collector


class QueriesCollector(Collector):
    pass
