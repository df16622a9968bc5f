"""Defects that a load can show without any criterion asking."""

from collections.abc import Iterator

from loadproof.evidence.result import Finding
from loadproof.judge import stalls
from loadproof.judge.latency import samples_needed
from loadproof.judge.metrics import latency
from loadproof.judge.tally import TROUBLED_PHASES, Tally
from loadproof.language.units import show

KINDS = ("long-tail", "stall")

_TAIL_RATIO = 8


def findings(tally: Tally, reproduce: str) -> Iterator[Finding]:
    names = tally.planned.step_names
    by_step = [finding for name in names if (finding := _long_tail(tally, name, reproduce))]
    yield from by_step
    if not by_step and (overall := _long_tail(tally, None, reproduce)):
        yield overall
    found = stalls.unprovoked(tally)
    if found and found[0].seconds >= stalls.NOTABLE_SECONDS:
        step = tally.planned.steps[found[0].step].name
        yield Finding(
            id="stall",
            kind="stall",
            severity="medium",
            basis="EXECUTED",
            title=f"{step} got no reply during {stalls.describe(tally, found)}",
            reproduce=reproduce,
            next="Look at that moment in the service's log and CPU: a lock, a garbage collection or a restart.",
        )


def _long_tail(tally: Tally, step: str | None, reproduce: str) -> Finding | None:
    expected = TROUBLED_PHASES if tally.must_recover else ()
    unprovoked = (phase for phase in tally.phases({}) if phase not in expected)
    requests = tally.requests(tally.steps({"step": step} if step else {}), unprovoked)
    if requests.latency.good.count < samples_needed(0.99):
        return None
    median, tail = (latency(name, requests.latency) or 0.0 for name in ("p50", "p99"))
    own_tail = latency("p99", requests.unlagged) or 0.0  # The generator's lag is no defect of the service.
    if own_tail <= _TAIL_RATIO * median:
        return None
    return Finding(
        id=f"long-tail:{step}" if step else "long-tail",
        kind="long-tail",
        severity="low",
        basis="EXECUTED",
        title=f"the p99 of {step or 'all requests'} is {tail / median:,.0f} times the p50: "
        f"{show(tail, 'ms')} against {show(median, 'ms')}",
        reproduce=reproduce,
        next="Find what the slow requests share: a queue, a cache miss, a garbage collection, or certain inputs.",
    )
