from loadproof.experiment.collectors.collector import Collector


class LeaksCollector(Collector):
    pass
