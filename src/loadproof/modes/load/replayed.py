"""What the reports say of a replay's file."""

from collections.abc import Iterator

from loadproof.evidence.events import LoadPlanned, PlannedReplay
from loadproof.language.text import counted
from loadproof.language.units import show_seconds


def replay_level(replay: PlannedReplay) -> str:
    requests = counted(replay.due, "request")
    left_out = f"; {sum(replay.left_out.values()):,} left out" if replay.left_out else ""
    return f"{requests} of {replay.file} at speed {replay.speed:g} (up to {replay.peak:,} in a second{left_out})"


def untested_by_replay(planned: LoadPlanned, replay: PlannedReplay) -> Iterator[str]:
    for reason, count in replay.left_out.items():
        yield f"Left out of {replay.file} ({count:,}): {reason}."
    for caution, count in replay.cautions.items():
        yield f"Exactly what was recorded: {counted(count, 'request')} {caution}."
    if replay.is_cut:
        yield f"The rest of {replay.file}: load.duration ends the replay before its end."
    if replay.asked_seconds:
        ends = show_seconds(planned.stages[-1].end)
        yield f"The whole duration of {show_seconds(replay.asked_seconds)}: {replay.file} ends after {ends}."
    if replay.unused_journeys:
        yield f"The plan's journeys, since the replay takes their place: {', '.join(replay.unused_journeys)}."
    yield "The content of replies: a replay judges only their status."
