"""The plan of a replay: a few of a load's own inputs, sent over and over, as far as that is safe.

Sending the whole load again would prove less. An input would reach a worker that has not cached it yet, or come
after its entry had expired, and looping users do not draw the same journeys twice.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from loadproof.evidence.topics.leaks import NotReplayed
from loadproof.experiment.shape import with_steady_load
from loadproof.experiment.sources import compile_sources, rows_of, used_paths
from loadproof.plan.leaks import Leaks
from loadproof.plan.references import fields_in
from loadproof.plan.sections import SharedSections, Source
from loadproof.plan.steps import Journey, Step
from loadproof.traffic.data import make_draw

WARMUP_SECONDS = 1.0
_READS = ("get", "head", "options")
_MOST_INPUTS = 32  # Over all the ways in which the sources combine.
_SAY_SO = 'If every step is safe to send again, set "leaks: {replay: all}".'


class Replay(NamedTuple):
    plan: SharedSections
    left_out: list[str]  # Steps.


def inputs_vary(plan: SharedSections) -> bool:
    """What a reply gave may be new each time, as a token is."""
    journeys = _running(plan).values()
    saved = {name for journey in journeys for step in journey.steps for name in step.save}
    return plan.has_python or plan.is_replay or not _roots(plan, *journeys).isdisjoint({*plan.data, *saved})


def only_reads(plan: SharedSections) -> bool:
    if plan.load and plan.is_replay:
        return {"writes", "destructive"}.isdisjoint(plan.load.include)
    return not plan.has_python and all(_is_read(step) for journey in _running(plan).values() for step in journey.steps)


def replay_of(plan: SharedSections, seconds: float, folder: Path, seed: int, workers: int) -> Replay | NotReplayed:
    assert plan.load is not None
    choice = (plan.leaks or Leaks()).replay
    if choice == "none":
        return NotReplayed(reason="the plan allows no replay", next="Remove leaks.replay, or run it for longer.")
    if plan.leaks is None and plan.environment not in (None, "local"):
        return NotReplayed(reason="this environment gets no load that is not in the plan", next='Add "leaks: {}".')
    running = _running(plan)
    steps = {name: _safe_steps(plan, journey, choice == "all") for name, journey in running.items()}
    journeys = {
        name: running[name].model_copy(update={"steps": kept})
        for name, kept in steps.items()
        if any(step.methods for step in kept)
    }
    if all(journey.python for journey in running.values()):
        return NotReplayed(reason="a journey in Python cannot be replayed with few inputs", next="Run it for longer.")
    if not journeys and choice == "all":
        return NotReplayed(reason="the teardown could not remove what a replay made", next="Run it for longer.")
    if not journeys:
        return NotReplayed(reason="every journey begins with a write or with unique data", next=_SAY_SO)
    stages = [each for each in plan.load.all_stages if (each.rate or each.users) and not each.overload]
    if not stages:
        return NotReplayed(reason="the load is all overload", next="Add a stage of normal load.")
    longest = max(stages, key=lambda stage: (not stage.ramp, stage.duration))
    share = sum(each.weight for each in journeys.values()) / sum(each.weight for each in running.values())
    level = max(longest.users * share, 1) if longest.users else (longest.rate or 0) * share
    data = plan.data | dict(_few_inputs(plan, _roots(plan, *journeys.values()), folder, seed, workers))
    narrowed = plan.model_copy(update={"journeys": journeys, "data": data, "teardown": ()})
    left_out = [step for name, each in running.items() for step in each.steps if step not in steps[name]]
    return Replay(
        with_steady_load(narrowed, level, seconds, closed=plan.load.is_closed, warmup=WARMUP_SECONDS),
        [
            *dict.fromkeys(step.label for step in left_out if step.methods),
            *(each.python for each in running.values() if each.python),
        ],
    )


def _running(plan: SharedSections) -> dict[str, Journey]:
    return {name: journey for name, journey in plan.journeys.items() if journey.weight}


def _roots(plan: SharedSections, *sections: object) -> set[str]:
    """What their requests draw or were given, but for what a user keeps from the login."""
    return {each.root for each in fields_in(sections, plan.http, plan.identities)} - _of_the_login(plan)


def _of_the_login(plan: SharedSections) -> set[str]:
    return {each.root for each in fields_in(plan.login, plan.http, plan.identities)} if plan.login else set()


def _is_read(step: Step) -> bool:
    return all(method in _READS for method in step.methods)


def _safe_steps(plan: SharedSections, journey: Journey, is_vouched_for: bool) -> tuple[Step, ...]:
    """Those before the first that changes something, or would not be the same twice. Every pause stays."""
    if is_vouched_for:
        to_remove = {each.root for each in fields_in(plan.teardown)}
        return () if any(to_remove.intersection(step.save) for step in journey.steps) else journey.steps
    fresh = {name for name, source in plan.data.items() if source.order == "unique"}
    for index, step in enumerate(journey.steps):
        if step.methods and not (_is_read(step) and _roots(plan, step).isdisjoint(fresh)):
            return (*journey.steps[:index], *(each for each in journey.steps[index:] if not each.methods))
        fresh |= step.save.keys()
    return journey.steps


def _few_inputs(
    plan: SharedSections, drawn: set[str], folder: Path, seed: int, workers: int
) -> Iterator[tuple[str, Source]]:
    """The first values that the load drew. Of a file, its first rows."""
    names = [name for name in plan.data if name in drawn]
    count = int(_MOST_INPUTS ** (1 / max(len(names), 1)))
    made_up = {name: plan.data[name] for name in names if plan.data[name].file is None}
    specs = dict(compile_sources(plan.model_copy(update={"data": made_up}), folder, folder))  # None writes a file.
    for name in names:
        values: Sequence[Any]
        if spec := specs.get(name):
            draw = make_draw(name, spec, seed, 0, 1 if spec.order in ("cycle", "unique") else workers)
            values = [draw() for _ in range(min(count, spec.size or count))]
        else:
            values = list(islice(rows_of(plan.data[name], used_paths(plan)[name], folder), count))
        yield name, Source.model_construct(choice=tuple(values), order="cycle")
