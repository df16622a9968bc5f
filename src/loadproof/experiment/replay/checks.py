"""Whether a replay's file can be read, and fits its plan. Of a long file, only the start is read for this."""

from collections.abc import Iterator
from pathlib import Path

from loadproof.experiment.replay.taping import Taping, survey_of
from loadproof.language.criteria import steps_named
from loadproof.language.problems import PlanError, no_such
from loadproof.language.units import show_seconds
from loadproof.plan.fields import MAX_SECONDS
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

_MOST_REFUSALS = 0.99


def check_replay(plan: SharedSections, folder: Path) -> Iterator[Flaw]:
    if plan.load is None or plan.load.replay is None:
        return
    if plan.target_text is None:
        message = "it is missing, and a replay never goes to the hosts in its file. Add one: a service's name or a URL."
        yield Flaw(("target",), message, ("services",))
    try:
        surveyed = survey_of(plan.load, folder)
        if surveyed.is_whole:
            taping = Taping(surveyed, plan.load)
            for _ in taping.blocks():
                pass
            yield from misfits(plan, taping)
    except PlanError as error:
        yield Flaw(("load", "replay"), unreadable(plan.load.replay, error), ("load",))


def unreadable(file: str, error: PlanError) -> str:
    problem = error.problems[0]
    return f"{file}:{problem.line}: {problem.message}" if problem.line else f"{file}: {problem.message}"


def misfits(plan: SharedSections, taping: Taping) -> Iterator[Flaw]:
    """What shows only once the whole file is known."""
    assert plan.load is not None
    load, lasts = plan.load, show_seconds(max(taping.seconds + plan.load.warmup, 0))
    if not taping.measured:
        message = f"the replay lasts {lasts}, and has no request after its warm-up. Shorten this, or lower the speed."
        yield Flaw(("load", "warmup"), message, ("load",))
        return
    if taping.refusals > _MOST_REFUSALS * taping.measured.total():
        message = (
            f"{taping.refusals:,} of its {taping.measured.total():,} measured requests got a 4xx in the file, so a "
            "service that refuses everything could pass. Replay a time when the service was answering."
        )
        yield Flaw(("load", "replay"), message, ("load",))
    if taping.seconds > MAX_SECONDS:
        message = (
            f"it would last {taping.seconds / 86400:,.0f} days, and the limit is {MAX_SECONDS // 86400}. "
            "Raise the speed, set a duration, or remove the lines whose times are wrong."
        )
        yield Flaw(("load", "replay"), message, ("load",))
    for index, fault in enumerate(plan.faults if taping.seconds != load.duration else ()):
        if fault.at >= taping.seconds or fault.end > taping.seconds:
            until, ends = show_seconds(fault.end), show_seconds(taping.seconds)
            message = (
                f"it would last until {until}, and the replay ends at {ends}. "
                "Let it end sooner, or lower the speed: a fault's times are not scaled by that."
            )
            yield Flaw(("faults", index, "at"), message, ("load",))
    steps = [name for name in taping.steps if taping.measured[name]]
    for section in ("require", "provisional", "healthy", "abort_if"):
        for index, text in enumerate(getattr(plan, section)):
            for name in (name for name in steps_named(text) if name not in steps):
                yield Flaw((section, index), no_such("step", name, steps), ("load",))
