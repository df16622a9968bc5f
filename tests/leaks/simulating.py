"""The evidence of a search for leaks in a made-up service, on virtual time."""

from functools import cache
from random import Random
from typing import NamedTuple

from loadproof.evidence.events import ServiceExited
from loadproof.evidence.topics.leaks import Held, LeaksSought, NotReplayed, Replayed, TreeDescribed
from loadproof.judge.leaks.need import needs_of, replay_seconds
from tests.judge.histories import Judged, evenly, history

KIB, MIB = 2**10, 2**20
FEW_INPUTS = 32


class Now(NamedTuple):
    """What a service's holdings can depend on."""

    requests: float
    distinct: float  # Inputs.
    is_idle: bool


def leak(size):
    return lambda now: size * now.requests


def cache_of(size, most):
    return lambda now: size * min(now.distinct, most)


def sawtooth(height, period, phase=0.0):
    return lambda now: height * ((now.requests / period + phase) % 1)


def stairs(height, period, phase=0.0):
    return lambda now: height * int(now.requests / period + phase)


def settling(height, requests):
    return lambda now: height * (1 - 0.5 ** (now.requests / requests))


def busy(amount):
    """What is held only under load."""
    return lambda now: 0 if now.is_idle else amount(now)


@cache
def traffic(rate, seconds):
    return history(evenly([1.0] * (rate * seconds), seconds), seconds=seconds, processes=["app"])


def search(
    *memory,
    descriptors=(),
    require=(),
    seed=0,
    noise=100 * KIB,
    rate=500,
    seconds=20,
    replaced_every=None,
    runtime="",
    served=1.0,
    can_replay=True,
    dies_in_replay=False,
    before=(),
    **sought,
):
    """The parts are added up. A process that is replaced starts again from nothing."""
    random = Random(seed)
    sought = {"implied": True, "acceptance": False, "inputs_vary": True, "only_reads": True} | sought

    def held(moment, clock, requests, distinct):
        generation, age = divmod(requests, replaced_every) if replaced_every else (0, requests)
        now = Now(age, min(distinct, age), moment not in ("load", "replay"))
        return Held(
            service="app",
            moment=moment,
            clock=clock,
            memory=round(30 * MIB + sum(part(now) for part in memory) + random.uniform(0, noise)),
            descriptors=round(5 + sum(part(now) for part in descriptors)),
            threads=1,
            children=0,
            generation=int(generation),
        )

    def clocks(length):
        step = max(0.2, length / 400)
        return [(index + random.random() / 2) * step for index in range(int(length / step))]

    total = rate * seconds
    load = [held("load", clock, clock * rate, clock * rate) for clock in clocks(seconds)]
    evidence = [LeaksSought(free_bytes=2**30, **sought), held("before", 0, 0, 0), *load]
    evidence += [TreeDescribed(service="app", runtime=runtime), held("idle", 0, total, total)]
    if needs := list(needs_of(load, 0, sought["inputs_vary"])):
        length = replay_seconds(needs, seconds) if can_replay else NotReplayed(reason="it writes", next="Say so.")
        if isinstance(length, NotReplayed):
            evidence.append(length)
        else:
            sent, distinct = rate * length, total + FEW_INPUTS
            evidence += [held("replay", clock, total + (clock + 1) * rate, distinct) for clock in clocks(length)]
            evidence.append(Replayed(seconds=length, requests=sent, served=round(sent * served)))
            death = ServiceExited(service="app", how="was killed by SIGKILL")
            evidence.append(death if dies_in_replay else held("idle again", 0, total + rate + sent, distinct))
    judged = Judged([*traffic(rate, seconds), *before, *evidence], *require)
    judged.severities = {each.kind: each.severity for each in judged.judgement.findings if "leak" in each.kind}
    judged.reasons = {each.text: each.reason for each in judged.judgement.criteria}
    return judged
