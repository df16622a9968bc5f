"""Whole searches on virtual time, against services that are functions from an order to its samples."""

from loadproof.evidence import events
from loadproof.evidence.topics.capacity import SearchEnded, SearchPlanned, TrialBegan
from loadproof.evidence.traffic import Stage
from loadproof.judge.verdict import decide
from loadproof.modes.capacity.judging import judge
from loadproof.modes.capacity.search import search
from loadproof.modes.capacity.trials import judge_trial
from tests.judge.histories import Sample, history, terms

DEFAULTS = {
    "closed": False,
    "first": 10.0,
    "least": 1.0,
    "most": 5000.0,
    "step_seconds": 4.0,
    "warmup_seconds": 0.0,
    "lead_seconds": 1.0,
    "repeats": 3,
    "precision": 0.05,
    "demand": None,
    "owns_services": True,
    "rig_for_each_step": False,
    "cores": 4,
}


def dues(level, seconds):
    return [index / level for index in range(round(level * seconds))]


def queued(rate, arrivals, backlog=0.0):
    """One at a time, each for 1/rate."""
    samples, free_at = [], backlog
    for due in arrivals:
        free_at = max(free_at, due) + 1 / rate
        samples.append(Sample(due, (free_at - due) * 1000))
    return samples


def load_of(order, samples, *more, users=None, **tick):
    stages = [Stage(0, order.seconds, order.level, order.level, "baseline")]
    return [*history(samples, stages=stages, processes=["app"], users=users, **tick), *more]


def queue(rate):
    return lambda order: load_of(order, queued(rate, dues(order.level, order.seconds)))


def steady(order, ms=5.0, ending="good"):
    return [Sample(due, ms, ending) for due in dues(order.level, order.seconds)]


def usage(order, cpu=0.1, rss=2**20):
    return [
        events.Usage(at=at, service="app", cpu_seconds=at * cpu, rss_bytes=rss, descriptors=9, threads=1, children=0)
        for at in (0, order.seconds)
    ]


class Searched:
    def __init__(self, service, *require, healthy=("p95 < 200ms",), stop_after=None, **settings):
        planned, demands = SearchPlanned(**DEFAULTS | settings), terms(*require, healthy=healthy)
        evidence, self.orders, course, reading = [planned], [], search(planned), None
        try:
            while len(self.orders) != stop_after:
                self.orders.append(order := course.send(reading))
                began, load = TrialBegan(role=order.role, level=order.level), service(order)
                evidence += [began, *load]
                reading = judge_trial(demands, began, load).reading
        except StopIteration as end:
            evidence.append(SearchEnded(problem=end.value))
        self.judgement = judgement = judge(demands, evidence, "loadproof run")
        self.verdict, self.reason = decide(judgement.criteria, judgement.gates, None)
        self.metrics = judgement.metrics
        self.bracket = (self.metrics["capacity"], self.metrics["capacity_high"])
        self.outcomes = {each.text: each.outcome for each in judgement.criteria}
        self.gates = {each.name: each for each in judgement.gates}
        self.steps = [order for order in self.orders if order.role == "step"]
        self.ran_out = next(
            (each.filters["ran_out"] for each in judgement.breakdown if "ran_out" in each.filters), None
        )

    def block(self, kind):
        return next(each for each in self.judgement.blocks if isinstance(each, kind))
