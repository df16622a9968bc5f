from loadproof.experiment.collectors.collector import Collector


class TablesCollector(Collector):
    pass
