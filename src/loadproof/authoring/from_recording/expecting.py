"""What a step's reply must be like. A check must also hold for another user, on another day, with other data."""

import re
from collections.abc import Iterable
from typing import Any

from loadproof.authoring.from_recording.offers import is_like_an_id
from loadproof.authoring.from_recording.sifting import address_of
from loadproof.authoring.from_recording.steps import Step
from loadproof.formats.recorded import MARK

_TITLE = re.compile(r"<title[^<>]{0,200}>([^<]{1,300})</title>", re.I)
_SEPARATOR = re.compile(r"\s+(?:[|:\xb7\xbb\u2013\u2014-]|&[a-z]+;)\s+")
_MOST_KEYS = 2


def expectations(step: Step, hidden: Iterable[str]) -> dict[str, Any]:
    statuses = step.call.statuses
    if not statuses and step.reply:
        statuses = [200 if step.reply.status == 304 else step.reply.status]
    path = address_of(step.landing).target if step.landing else step.path
    check = {} if step.call.method == "HEAD" else body_check(step, path, hidden)
    return ({"status": statuses[0] if len(statuses) == 1 else statuses} if statuses else {}) | check


def body_check(step: Step, path: str, hidden: Iterable[str]) -> dict[str, Any]:
    if isinstance(document := step.reply_document, dict):
        keys = [key for key, value in document.items() if re.fullmatch("[A-Za-z_]{1,30}", key) and value is not None]
        paths = [f"$.{key}" for key in keys if key not in hidden][:_MOST_KEYS]
        return {"has": paths[0] if len(paths) == 1 else paths} if paths else {}
    if document is not None:
        return {"has": "$[0]"} if document else {}
    if not (title := _TITLE.search(step.reply_text)):
        return {}
    phrases = _SEPARATOR.split(title[1].strip())
    if any(MARK.search(each) or is_like_an_id(each) for each in path.partition("?")[0].split("/")):
        phrases = phrases[1:]  # The page of one thing begins its title with that thing's name.
    avoided = [each.lower() for each in (*hidden, *(slot.value for slot in step.slots() if slot.place == "query"))]
    for phrase in phrases:
        is_plain = re.fullmatch(r"[^\W\d_]+(?:[ -][^\W\d_]+)*[?!.]?", phrase) and len(phrase) > 2
        if is_plain and not any(len(each) > 2 and each in phrase.lower() for each in avoided):
            return {"contains": phrase}
    return {}
