from loadproof.experiment.collectors.collector import Collector


class LimitsCollector(Collector):
    pass
