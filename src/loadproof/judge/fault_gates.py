"""loadproof's own checks on an experiment with links or faults."""

from collections.abc import Iterator

from loadproof.evidence.result import Gate
from loadproof.judge.tally import BUSY_CPU_SHARE, Tally
from loadproof.language.text import counted
from loadproof.language.units import show

FAULT_GATES = ("links-kept-up", "steady-state", "faults-took-effect", "faults-undone")


def fault_gates(tally: Tally) -> Iterator[Gate]:
    if tally.links_lost or tally.link_shares:
        yield _links_kept_up(tally)
    checked = tally.faults.checked
    if checked:
        said = ", ".join(text + " (derived)" * (text in checked.derived) for text in checked.criteria)
        reason = f"{said}: {checked.reason}" if checked.holds else f"nothing was injected, since {checked.reason}"
        yield Gate("steady-state", "pass" if checked.holds else "fail", reason)
    if tally.planned.faults and tally.zero is not None and (checked is None or checked.holds):
        yield _took_effect(tally)
    if tally.faults.injected:
        yield _undone(tally)


def voiding_reason(tally: Tally) -> str | None:
    """Why nothing that broke can be held against the service."""
    if tally.faults.checked and not tally.faults.checked.holds:
        return "the experiment was not made"
    if (tally.links_lost or tally.link_shares) and _links_kept_up(tally).outcome != "pass":
        return "the links may be the cause"
    return None


def _links_kept_up(tally: Tally) -> Gate:
    name, shares = "links-kept-up", tally.link_shares
    if tally.links_lost:
        return Gate(name, "fail", "the process that carries the links was lost")
    seen = f"up to {show(max(shares) / 100, 'fraction')} of a core"
    if 2 * sum(samples for percent, samples in shares.items() if percent >= BUSY_CPU_SHARE * 100) > shares.total():
        return Gate(name, "fail", f"the links were at their CPU limit ({seen}). Lower the load")
    return Gate(name, "pass", f"the links used {seen}")


def _took_effect(tally: Tally) -> Gate:
    planned = [fault.name for fault in tally.planned.faults]
    problems = []
    for name in planned:
        fault = tally.faults.injected.get(name)
        if fault is None:
            problems.append(f"{name} was never applied, since the load ended first")
        elif fault.ended is None:
            problems.append(f"the record of {name} has no end")
        elif not fault.ended.touched:
            problems.append(f"{name} touched nothing: {fault.ended.proof}")
        elif len(fault.level_marks) < len(fault.planned.levels):
            problems.append(f"{name} reached only step {len(fault.level_marks)} of {len(fault.planned.levels)}")
    if problems:
        return Gate("faults-took-effect", "fail", "; ".join(problems))
    return Gate("faults-took-effect", "pass", f"{len(planned)} of {counted(len(planned), 'fault')} proved an effect")


def _undone(tally: Tally) -> Gate:
    injected = tally.faults.injected
    problems = [
        f"after {name}, {fault.undone.residue}" if fault.undone else f"the undo of {name} is not on record"
        for name, fault in injected.items()
        if fault.undone is None or fault.undone.residue
    ]
    reason = "; ".join(problems) or f"{len(injected)} of {counted(len(injected), 'fault')} undone, and nothing is left"
    return Gate("faults-undone", "fail" if problems else "pass", reason)
