"""A plan's faults in words, for the evidence and for a dry run."""

from collections.abc import Iterator
from pathlib import Path

from loadproof.evidence.events import PlannedFault
from loadproof.evidence.secrets import Masker
from loadproof.experiment.preflight import link_upstreams
from loadproof.language.units import Unit, show, show_seconds
from loadproof.plan.fault_types import FAULT_TYPES
from loadproof.plan.faults import Fault
from loadproof.plan.sections import SharedSections

_UNITS: dict[str, Unit] = {"probability": "fraction", "after": "bytes", "size": "bytes"}
_TIMES = ("delay", "jitter", "retry_after")
_SHOWN_ELSEWHERE = ("link", "service", "duration", "worker", "file", "undo", "proof")


def planned_faults(plan: SharedSections, masker: Masker) -> list[PlannedFault]:
    return [
        PlannedFault(
            name=name,
            type=fault.type,
            target=masker.line(_target(fault)),
            at=fault.at,
            duration=fault.duration or 0.0,
            levels=[masker.line(_settings(level), 200) for level in fault.levels],
            alters_replies=fault.type in ("corrupt", "alter_body", "status") and fault.link == plan.target_text,
            has_own_proof=fault.type != "command" or fault.proof is not None,
        )
        for name, fault in plan.active_faults.items()
    ]


def timeline_lines(plan: SharedSections, folder: Path, masker: Masker) -> Iterator[str]:
    """What each fault would hit, and when."""
    faults = plan.active_faults.values()
    if not faults or plan.load is None:
        return
    upstreams = link_upstreams(plan, folder)
    health = "; ".join(plan.healthy) or "derived from the baseline"
    moments = [(0.0, "the baseline begins"), (min(each.at for each in faults), f"health is checked: {health}")]
    endings: list[tuple[float, str]] = []  # One fault ends before another begins at the same time.
    for planned, fault in zip(planned_faults(plan, masker), faults, strict=True):
        whom = f"service {planned.target}" if fault.service else planned.target
        if fault.link:
            link, origin = plan.links[fault.link], upstreams[fault.link]
            place = f"unix:{origin.socket}" if origin.socket else f"{origin.host}:{origin.port}"
            is_ours = link.to in plan.services or "{{services." in link.to
            whom = f"link {fault.link} ({link.protocol}, to {link.to if is_ours else place})"
        for number, settings in enumerate(planned.levels):
            what = " on ".join(filter(None, (fault.type, whom))) + f", with {settings}" * bool(settings)
            moments.append((fault.at + planned.duration * number / len(planned.levels), f"{planned.name}: {what}"))
        (endings if planned.duration else moments).append((fault.end, f"{planned.name}: {_undoing(fault)}"))
    if not plan.is_replay:
        moments.append((plan.load.seconds, "the load ends, and health must be back"))
    yield "Timeline, from the end of the warm-up:"
    for clock, text in sorted([*endings, *moments], key=lambda moment: moment[0]):
        yield f"{show_seconds(clock):>9}  {masker.line(text, 400)}"
    if plan.is_replay:
        yield f"{'then':>9}  the replay ends, and health must be back"


def _target(fault: Fault) -> str:
    if fault.worker:
        return f"{fault.service}, worker {fault.worker}"
    return fault.link or fault.service or fault.scratch_path


def _settings(level: Fault) -> str:
    keys = (key for key in FAULT_TYPES[level.type].keys if key in level.model_fields_set - {*_SHOWN_ELSEWHERE})
    return ", ".join(f"{key} {_shown(key, getattr(level, key))}" for key in keys if getattr(level, key) is not None)


def _shown(key: str, value: str | float | tuple[str, ...]) -> str:
    if isinstance(value, str | tuple):
        return value if isinstance(value, str) else " ".join(value)
    if key in _TIMES:
        return show(value * 1000, "ms")
    if key == "skew":
        return f"{'-' if value < 0 else '+'}{show_seconds(abs(value))}"
    return f"{show(value, 'bytes')}/s" if key == "rate" else show(value, _UNITS.get(key, "count"))


def _undoing(fault: Fault) -> str:
    if fault.undo:
        return f"undone by {_shown('undo', fault.undo)}"
    if FAULT_TYPES[fault.type].holds != "processes" or fault.type == "pause":
        return "undone"
    return "the worker is left to its supervisor" if fault.worker else f"{fault.service} is started again"
