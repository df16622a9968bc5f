"""Requests that must not be repeated thousands of times until someone has said so."""

from collections.abc import Collection, Mapping

from loadproof.authoring.from_recording.login import passwords_in
from loadproof.authoring.from_recording.steps import Step
from loadproof.formats.harm import VERBS, destroys
from loadproof.formats.recorded import MARK, words_of


def switched_off(steps: list[Step], givers: Mapping[Step, list[Step]], unlisted: Collection[str]) -> list[Step]:
    """The destructive steps, and those that need one. `steps` has none of the login's."""
    off: list[Step] = []
    for step in steps:
        own_givers = [each for each in givers[step] if each in steps]
        if destroys(step.call.method, step.slots()) and not _removes_its_own(step, own_givers, unlisted):
            step.note = "This destroys something that the journey did not create."
        elif step.writes and passwords_in(step):
            step.note = "This sets a password, or logs in as someone else."
        elif not any(giver in off for giver in givers[step]) and not _finds_it_gone(step, off):
            continue
        off.append(step)
    return off


def _removes_its_own(step: Step, givers: list[Step], unlisted: Collection[str]) -> bool:
    """Whether the last id of its path came from an earlier POST to the same collection."""
    pieces = MARK.split(step.path)
    in_path = len(pieces) > 1
    if in_path and not VERBS.issuperset(words_of(pieces[-1]) if pieces[-1].strip("/") else ()):
        return False
    names = pieces[-2:-1] if in_path else [name for name in step.marks() if "." not in name and "token" not in name]
    collection = step.path.rpartition("\ufdd0")[0] if in_path else step.path.rstrip("/").rpartition("/")[0]

    def made(giver: Step) -> bool:
        says_created = 201 in (*giver.call.statuses, giver.call.reply and giver.call.reply.status)
        rest = (giver.path + "/").removeprefix(collection).strip("/")
        is_own = rest in ("add", "new", "create", "") or (not collection and in_path and says_created)
        return giver.call.method == "POST" and is_own

    return bool(names) and all(
        name in unlisted and any(name in giver.saves and made(giver) for giver in givers) for name in names
    )


def _finds_it_gone(step: Step, off: list[Step]) -> bool:
    statuses = {*step.call.statuses, step.reply and step.reply.status}
    return bool(statuses & {404, 410}) and any(each.path == step.path for each in off)
