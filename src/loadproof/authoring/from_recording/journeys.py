"""Which steps need which, and so which can stand in a journey together."""

from collections.abc import Mapping

from loadproof.authoring.from_recording.steps import Step

LONGEST_PAUSE_SECONDS = 30


def find_givers(steps: list[Step]) -> dict[Step, list[Step]]:
    """For each step, those whose saved values it uses. A value that nothing uses is no longer saved."""
    latest: dict[str, Step] = {}
    used: set[tuple[Step, str]] = set()
    givers = {}
    for step in steps:
        needs = [(latest[name], name) for name in step.marks() if name in latest]
        used.update(needs)
        givers[step] = [giver for giver, _ in needs]
        latest |= dict.fromkeys(step.saves, step)
    for step in steps:
        step.saves = {name: source for name, source in step.saves.items() if (step, name) in used}
    return givers


def measure_pauses(steps: list[Step]) -> int:
    """From the end of all earlier requests, to a tenth of a second. Gives how many pauses were cut short."""
    idle_since, cut = None, 0
    for step in steps:
        if step.call.at is None or step.ended is None:
            continue
        if idle_since is not None:
            gap = step.call.at - idle_since
            step.pause_seconds = min(LONGEST_PAUSE_SECONDS, round(gap, 1)) if gap >= 0.1 else 0
            cut += gap > LONGEST_PAUSE_SECONDS
        idle_since = max(idle_since or step.ended, step.ended)
    return cut


def by_folder(steps: list[Step], givers: Mapping[Step, list[Step]]) -> dict[str, list[Step]]:
    """A journey for each folder. Folders that pass values to one another are one journey, named for the first."""
    joined = {step.call.folder: step.call.folder for step in steps}
    order = list(joined)
    present = set(steps)
    for step in steps:
        for giver in present.intersection(givers[step]):
            first, second = sorted((joined[giver.call.folder], joined[step.call.folder]), key=order.index)
            joined = {folder: first if group == second else group for folder, group in joined.items()}
    groups: dict[str, list[Step]] = {}
    for step in steps:
        groups.setdefault(joined[step.call.folder], []).append(step)
    return groups


def with_givers(chosen: list[Step], steps: list[Step], givers: Mapping[Step, list[Step]]) -> list[Step]:
    needed = set(chosen)
    for step in reversed(steps):
        if step in needed:
            needed.update(givers[step])
    return [step for step in steps if step in needed]
