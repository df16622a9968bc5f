"""The road from a recording to a Draft: read, sift, fold, correlate, hide, arrange and write."""

from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from loadproof.authoring.draft import Draft
from loadproof.authoring.from_recording.composing import Composer, journey_name
from loadproof.authoring.from_recording.correlating import Correlation
from loadproof.authoring.from_recording.destructive import switched_off
from loadproof.authoring.from_recording.journeys import (
    LONGEST_PAUSE_SECONDS,
    by_folder,
    find_givers,
    measure_pauses,
    with_givers,
)
from loadproof.authoring.from_recording.login import find_login, restore_bearer, split_login
from loadproof.authoring.from_recording.redirects import fold_redirects
from loadproof.authoring.from_recording.secrets import Vault
from loadproof.authoring.from_recording.sifting import sift
from loadproof.authoring.from_recording.steps import Fields, Names, Step
from loadproof.formats.curl import read_curl
from loadproof.formats.har import read_har
from loadproof.formats.postman import read_postman
from loadproof.formats.recorded import MARK, Call, refusal, text_in

MOST_STEPS = 2000


def draft_from_recording(path: Path, kind: str) -> Draft:
    draft = Draft()
    calls = {"har": _read_har, "curl": read_curl, "postman": read_postman}[kind](path, draft.skipped)
    steps, host = sift(calls, kind == "har", draft.skipped)
    if len(steps) > MOST_STEPS:
        message = f"it has {len(steps):,} requests to the service, and the limit is {MOST_STEPS:,}. Use a shorter one."
        raise refusal(path, message)
    steps, login = find_login(steps, draft.skipped)
    if not steps:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in draft.skipped.most_common()) or "it is empty"
        raise refusal(path, f"it has no request that can become a step ({reasons}). Record the service being used.")
    if MARK.search(host):
        draft.advice.append(
            "The URLs begin with a variable that has no value. If it held a path, end the target with it."
        )
    unfolded = len(steps)
    steps = fold_redirects(steps, login)
    if cut := measure_pauses(steps):
        draft.advice.append(f"{_count(cut, 'pause')} of over {LONGEST_PAUSE_SECONDS} s became that long.")

    correlation = Correlation(steps, has_login=login is not None)
    if kind == "har" and login and restore_bearer(steps, login):
        draft.advice.append("The export has no Authorization headers. The login's token is sent as a bearer: check it.")
    vault = Vault(steps, login)
    vault.take_cookies(steps, draft.skipped)
    vault.take_credentials(steps, host)

    givers = find_givers(steps)
    entry, rest = split_login(steps, login, givers) if login else ([], steps)
    off = switched_off(rest, givers, correlation.unlisted)
    if len(off) == len(rest):
        if not login:
            raise refusal(path, "all of its requests are destructive, so a plan would send none. Add one that is not.")
        entry, rest = [], steps  # With nothing else to do, logging in is the journey.
    _write(draft, Composer(draft, vault.hidden, login), entry, rest, off, givers)
    draft.variables |= {name: meaning for name, meaning in vault.meanings.items() if name in draft.variables}
    draft.advice = list(dict.fromkeys([*draft.advice, *_advice(kind, steps, rest, off, login)]))
    draft.summary = _summary(path, len(calls), unfolded - len(steps), entry, rest, off)
    return draft


def _read_har(path: Path, skipped: Counter[str]) -> list[Call]:
    calls = []
    for each in read_har(path, skipped):
        call = Call(each.method, each.url, list(each.headers), text_in(each.body) or "", reply=each.reply, at=each.at)
        call.seconds = each.seconds or 0.0
        if each.body and "multipart/" in call.header("content-type"):
            call.body = text_in(each.body.replace(b"\0", b"").decode(errors="replace").encode()) or ""
        if each.body:
            call.headers.insert(0, ("Content-Length", str(len(each.body))))
        calls.append(call)
    return calls


def _write(
    draft: Draft,
    composer: Composer,
    entry: list[Step],
    rest: list[Step],
    off: list[Step],
    givers: Mapping[Step, list[Step]],
) -> None:
    sections: dict[str, Any] = {}
    if http := composer.http(*_take_shared(entry, rest), entry):
        sections["http"] = http
    if entry:
        sections["login"] = composer.steps(entry, ("login",), pauses=False)
    journeys: dict[str, Any] = {}
    names = Names()
    active = by_folder([step for step in rest if step not in off], givers)
    for folder, steps in active.items():
        name = journey_name(folder or "main", names)
        journeys[name] = {"steps": composer.steps(steps, ("journeys", name, "steps"))}
    if off:
        name = journey_name("destructive", names)
        steps = with_givers(off, rest, givers)
        journeys[name] = {"weight": 0, "steps": composer.steps(steps, ("journeys", name, "steps"))}
        draft.comments["journeys", name, "weight"] = "Switched off. Raise this only where the data may be lost."
    draft.sections = ({"data": composer.data} if composer.data else {}) | sections | {"journeys": journeys}


def _take_shared(entry: list[Step], rest: list[Step]) -> tuple[Fields, tuple[str, str] | None]:
    """The headers and auth that every request has. The login may lack those that it makes possible."""
    if len(entry) + len(rest) < 2:
        return [], None
    from_login = {name for step in entry for name in step.saves} - {name for step in rest for name in step.saves}

    def is_known(text: str) -> bool:
        return all(name.startswith("env.") or name in from_login for name in MARK.findall(text))

    def is_shared(header: tuple[str, str]) -> bool:
        steps = rest if from_login.intersection(MARK.findall(header[1])) else entry + rest
        return header[0].lower() != "content-type" and all(header in step.headers for step in steps)

    shared = [header for header in rest[0].headers if is_known(header[1]) and is_shared(header)]
    basic = rest[0].basic
    if not basic or not is_known("".join(basic)) or any(step.basic != basic for step in entry + rest):
        return shared, None
    for step in entry + rest:
        step.basic = None
    return shared, basic


def _advice(kind: str, steps: list[Step], rest: list[Step], off: list[Step], login: Step | None) -> Iterator[str]:
    if off:
        yield f"The journey destructive is switched off, with {_count(len(off), 'step')}. Give it a weight to run it."
    if writing := [step for step in rest if step.writes and step not in off]:
        yield (
            f"Every journey repeats the recorded writes ({_count(len(writing), 'step')}). Use a copy of your data, "
            "and draw values that must be unique from `data`."
        )
    if any(step.writes and step.call.header("origin") and step.call.url.startswith("https") for step in steps):
        yield "Origin and Referer are left out. If the service checks them, add the target's own under http.headers."
    if kind != "har":
        return
    if not any(step.reply_text for step in steps):
        yield "The export has no bodies, so ids stay as recorded and only statuses are checked. Export it with content."
    if not login and not any(step.call.header("cookie") or step.call.header("authorization") for step in steps):
        yield "The recording has no login, cookies or tokens. If the service needs them, record from before you log in."


def _summary(path: Path, read: int, folded: int, entry: list[Step], rest: list[Step], off: list[Step]) -> str:
    saved = sum(len(step.saves) for step in entry + rest)
    facts = [
        f"{len(entry)} in the login" if entry else "",
        f"{len(off)} switched off" if off else "",
        f"{_count(folded, 'redirect')} folded in" if folded else "",
        f"{_count(saved, 'value')} saved from replies" if saved else "",
    ]
    details = ", ".join(filter(None, facts))
    made = _count(len(entry) + len(rest), "step") + (f" ({details})" if details else "")
    return f"{path.name}: {_count(read, 'request')} became {made}."


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
