"""Finding the request that logs in, and the steps that belong with it."""

import re
from collections import Counter
from collections.abc import Mapping

from loadproof.authoring.from_recording.offers import offers_of
from loadproof.authoring.from_recording.secrets import is_session_cookie
from loadproof.authoring.from_recording.sifting import address_of, redirect_of
from loadproof.authoring.from_recording.steps import Slot, Step, cookies_in
from loadproof.formats.credentials import is_password_name
from loadproof.formats.recorded import mark, plain_name

_ENTRY = re.compile(r"(?:^|_)(?:log_?[io]n|sign_?in|sessions?|tokens?|auth|authenticate|oauth2?)(?:_|$)")
_OTHER_USE = re.compile(r"(?:^|_)(?:regist\w+|sign_?up|join|change|reset|forgot|add|users|accounts)$")
_EXIT = re.compile(r"(?:^|_)(?:log_?(?:out|off)|sign_?out)(?:_|$)")
_INLINE_PASSWORD = re.compile(r"""passw(?:or)?d\\?["']? ?[:=>] ?\\?["'\w\ufdd0]""", re.I)


def passwords_in(step: Step) -> list[Slot]:
    return [slot for slot in step.slots() if slot.place != "basic" and slot.value and _is_password(slot)]


def _is_password(slot: Slot) -> bool:
    if slot.place == "text" or slot.name == "query":
        return _INLINE_PASSWORD.search(slot.value.replace("$password", "")) is not None
    return slot.place in ("body", "query") and is_password_name(slot.name)


def find_login(steps: list[Step], skipped: Counter[str]) -> tuple[list[Step], Step | None]:
    """Also leaves out what would spoil a session that lasts the whole run: failed attempts and logging out."""
    kept = [step for step in steps if not _logs_out(step)]
    if len(kept) < len(steps):
        skipped["logouts, which would end a session that later journeys need"] += len(steps) - len(kept)
    attempts = [step for step in kept if _logs_in(step)]
    same_form = [step for step in attempts if step.path == attempts[0].path]
    login = next((step for step in same_form if _opens_session(step)), attempts[0] if attempts else None)
    failed = same_form[: same_form.index(login)] if login else []
    if failed:
        skipped["attempts to log in that failed"] += len(failed)
    return [step for step in kept if step not in failed], login


def _logs_in(step: Step) -> bool:
    statuses = step.call.statuses or ([step.reply.status] if step.reply else [])
    if step.call.method != "POST" or any(str(status)[0] in "45" for status in statuses):
        return False
    path = plain_name(step.path[-60:])
    slots = step.slots()
    is_entry = bool(_ENTRY.search(path)) and not _OTHER_USE.search(path)
    if passwords := passwords_in(step):
        fields = [slot for slot in slots if slot.place == "body"]
        return len(passwords) == 1 and not _OTHER_USE.search(path) and (is_entry or len(fields) <= 6)
    is_grant = any(slot.name == "grant_type" and slot.value != "refresh_token" for slot in slots)
    return is_grant or (is_entry and "refresh" not in path and _token_source(step) is not None)


def _logs_out(step: Step) -> bool:
    last = plain_name(step.path.partition("?")[0].rstrip("/").rpartition("/")[2])
    return bool(_EXIT.search(last)) or (step.call.method == "DELETE" and last in ("session", "sessions", "login"))


def _opens_session(step: Step) -> bool:
    return bool(redirect_of(step) or _session_cookie(step) or _token_source(step))


def _session_cookie(step: Step) -> str | None:
    cookies = cookies_in(step.reply.headers if step.reply else (), "set-cookie")
    return next((name for name, value in cookies if value and is_session_cookie(name)), None)


def _token_source(step: Step) -> dict[str, str] | None:
    offers = (offer for offer in offers_of(step) if "json" in offer.source)
    named = [*step.saves.items(), *((offer.name, offer.source) for offer in offers)]
    return next(
        (source for name, source in named if re.fullmatch(r"(?i)(?:access|auth|id)?_?token|jwt|access", name)), None
    )


def split_login(steps: list[Step], login: Step, givers: Mapping[Step, list[Step]]) -> tuple[list[Step], list[Step]]:
    """The login's steps, and the rest. The page of the form belongs to it, since it may set a cookie."""
    at = steps.index(login)
    own = {login, *[step for step in steps[:at] if not step.writes and _shows_form(step, login)][-1:]}
    for step in reversed(steps[: at + 1]):
        if step in own:
            own.update(givers[step])
    if redirect_of(login) and steps[at + 1 :] and steps[at + 1].landing and set(givers[steps[at + 1]]) <= own:
        own.add(steps[at + 1])  # It went through more redirects, any of which may have opened the session.
    first = next(step for step in steps if step in own)
    if first.landing and not first.writes:
        # An expired login is known by a redirect to this path, so it must be the form's own.
        first.path, first.query = address_of(first.landing).target.partition("?")[0], []
    if not login.saves and not redirect_of(login) and (cookie := _session_cookie(login)):
        login.saves["session_cookie"] = {"cookie": cookie}
        login.note = "A login that sets no session has failed."
    return [step for step in steps if step in own], [step for step in steps if step not in own]


def _shows_form(step: Step, login: Step) -> bool:
    path = address_of(step.landing or step.call.url).target.partition("?")[0]
    return path == login.path or bool(re.search(r"""type=["']?password""", step.reply_text)) or "csrf" in path


def restore_bearer(steps: list[Step], login: Step) -> bool:
    """Sanitised exports drop Authorization and cookies. A token that the login gave, and nothing shows, went there."""
    later = steps[steps.index(login) + 1 :]
    has_proof = any(step.call.header("cookie") or step.call.header("authorization") for step in later)
    source = _token_source(login)
    if not source or not later or has_proof or login.saves or _session_cookie(login):
        return False
    login.saves["token"] = source
    for step in later:
        step.headers.append(("Authorization", f"Bearer {mark('token')}"))
    return True
