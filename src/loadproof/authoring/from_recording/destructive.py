"""Requests that must not be repeated thousands of times until someone has said so."""

import re
from collections.abc import Collection, Mapping

from loadproof.authoring.from_recording.login import passwords_in
from loadproof.authoring.from_recording.steps import Step, words_of
from loadproof.formats.recorded import MARK

_VERBS = {
    *("delete", "destroy", "remove", "purge", "truncate", "drop", "wipe", "erase", "trash", "reset", "flush", "clear"),
    *("revoke", "cancel", "refund", "deactivate", "disable", "ban", "shutdown", "restart", "terminate"),
}
_ACTION_FIELDS = ("method", "action", "op", "operation", "cmd", "command", "do", "override", "intent")
_MUTATION = re.compile(r"\bmutation\b\s*(\w*)[^{]{0,2000}\{\s*(?:\w+\s*:\s*)?(\w+)")


def switched_off(steps: list[Step], givers: Mapping[Step, list[Step]], unlisted: Collection[str]) -> list[Step]:
    """The destructive steps, and those that need one. `steps` has none of the login's."""
    off: list[Step] = []
    for step in steps:
        if _destroys(step) and not _removes_its_own(step, [each for each in givers[step] if each in steps], unlisted):
            step.note = "This destroys something that the journey did not create."
        elif step.writes and passwords_in(step):
            step.note = "This sets a password, or logs in as someone else."
        elif not any(giver in off for giver in givers[step]) and not _finds_it_gone(step, off):
            continue
        off.append(step)
    return off


def _destroys(step: Step) -> bool:
    if step.call.method == "DELETE":
        return True
    for place, name, value in step.slots():
        words = [] if MARK.search(value) else words_of(value)
        if place == "path":
            # In a path that is only read, such a word may be part of a title.
            found = words if step.writes or len(words) <= 2 else []
        elif set(words_of(name)[-1:]) & set(_ACTION_FIELDS) or name == "operationName":
            found = words[:2]
        elif mutation := _MUTATION.search(value):
            found = words_of(mutation[1]) + words_of(mutation[2])
        else:
            is_ticked = place == "body" and value.lower() not in ("", "0", "false", "off", "no")
            found = [word for word in words_of(name)[-1:] if is_ticked and word in ("delete", "destroy", "remove")]
        if _VERBS.intersection(found):
            return True
    return False


def _removes_its_own(step: Step, givers: list[Step], unlisted: Collection[str]) -> bool:
    """Whether the last id of its path came from an earlier POST to the same collection."""
    pieces = MARK.split(step.path)
    in_path = len(pieces) > 1
    if in_path and not _VERBS.issuperset(words_of(pieces[-1]) if pieces[-1].strip("/") else ()):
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
