"""What ran out first."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from loadproof.evidence.result import Figures
from loadproof.evidence.topics.capacity import SearchPlanned
from loadproof.language.text import counted
from loadproof.language.units import show
from loadproof.modes.capacity.bracket import Bracket
from loadproof.modes.capacity.section import show_level
from loadproof.modes.capacity.trials import Trial

_FULL_CPU = 0.8  # Queues grow long well before a core is wholly busy.
_FULL_MEMORY = 0.9
_MUCH_THROTTLED = 0.25
_ONE_CORE = 1.15


class Bottleneck(NamedTuple):
    kind: Literal["cpu", "memory", "exit", "generator", "max", "samples", "other"]
    name: str
    evidence: str


def bottleneck_of(planned: SearchPlanned, bracket: Bracket, steps: Sequence[Trial]) -> Bottleneck | None:
    if barrier := bracket.barrier:
        last = [each for each in barrier.readings if each.outcome != "held"][-1]
        seen = f"at {show_level(barrier.level, planned.closed)}, {last.reason}"
        if last.outcome == "undelivered":
            return Bottleneck("generator", "the generator", seen)
        if not bracket.high:
            return Bottleneck("samples", "the evidence", seen)
    if high := bracket.high:
        broken = [step for step in steps if step.reading.level == high.level and step.reading.outcome == "broke"]
        found = [each for step in broken for each in _exhausted(step, planned.cores)]
        first = min(found, key=lambda each: ("memory", "exit", "cpu").index(each.kind), default=_unseen(broken[-1]))
        return first._replace(evidence=f"at {show_level(high.level, planned.closed)}, {first.evidence}")
    if bracket.rungs and bracket.rungs[-1].level >= planned.most:
        most = show_level(planned.most, planned.closed)
        return Bottleneck("max", "max", f"the search may not go over {most}. Raise capacity.max")
    return None


def _processes(step: Trial) -> dict[str, Figures]:
    """The busiest comes first."""
    parts = {
        part.filters["service"]: part.metrics for part in step.judgement.breakdown if {*part.filters} == {"service"}
    }
    return dict(sorted(parts.items(), key=lambda each: -(each[1].get("cpu") or 0)))


def _exhausted(step: Trial, cores: int) -> Iterator[Bottleneck]:
    for name in step.out_of_memory:
        yield Bottleneck("memory", f"the memory of {name}", "the kernel killed it, or a process of it")
    for event in step.tally.exits:
        yield Bottleneck("exit", f"{event.service} itself", f"it {event.how}")
    for name, figures in _processes(step).items():
        limits = step.limits.get(name)
        peak, cpu, throttled = (figures.get(key) or 0 for key in ("rss_peak", "cpu", "throttled"))
        peak = step.used[name].charged(peak) if name in step.used else peak
        if limits and limits.memory_bytes and peak >= _FULL_MEMORY * limits.memory_bytes:
            held = f"it held {show(peak, 'bytes')} of its {show(limits.memory_bytes, 'bytes')}"
            yield Bottleneck("memory", f"the memory of {name}", held)
        used, quota = f"it used {show(cpu, 'fraction')} of a core", limits and limits.cpus
        if quota and (cpu >= _FULL_CPU * quota or throttled >= _MUCH_THROTTLED):
            how = f"{used}, with a limit of {show(quota, 'fraction')}, and was throttled in "
            yield Bottleneck("cpu", f"the CPU of {name}", f"{how}{show(throttled, 'fraction')} of its periods")
        elif _FULL_CPU <= cpu <= _ONE_CORE:
            yield Bottleneck("cpu", f"the CPU of {name}", f"{used}, which is about all that one thread can")
        elif step.machine_busy >= _FULL_CPU and cpu >= cores / 2:
            yield Bottleneck(
                "cpu", f"the CPU of {name}", f"{used}, and this machine's {counted(cores, 'core')} were full"
            )


def _unseen(step: Trial) -> Bottleneck:
    for name, figures in _processes(step).items():
        seen = f"{name} used {show(figures['cpu'], 'fraction')} of a core and {show(figures['rss_peak'], 'bytes')}"
        advice = "Look for a pool, a lock, a queue or a dependency"
        if step.machine_busy >= _FULL_CPU:
            advice += f". This machine was {step.machine_busy:.0%} busy, so it may also have waited for a core"
        return Bottleneck("other", "something other than its CPU or memory", f"{seen}. {advice}")
    return Bottleneck("other", "something in the service", "the generator kept up. To see more, add services or watch")
