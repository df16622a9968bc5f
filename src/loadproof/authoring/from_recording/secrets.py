"""Taking credentials, personal data and the recorded host out of the steps."""

import re
from collections import Counter
from functools import partial

from loadproof.authoring.from_recording.offers import is_distinctive
from loadproof.authoring.from_recording.steps import Names, Slot, Step, cookies_in, literally
from loadproof.evidence.secrets import MASK, Masker
from loadproof.formats.credentials import FLAGS, is_csrf, is_password_name, is_secret_name, replace_named
from loadproof.formats.privacy import BEFORE_A_PHONE, BEFORE_A_SECRET
from loadproof.formats.recorded import MARK, mark, plain_name
from loadproof.formats.scrubbing import synthetic_field

_USER = re.compile(
    r"(?:^|_)(?:user(?:_?name|_?id)?|login|log|e?_?mail(?:_address)?|name|account|identifier|client_id)$"
)
_SESSION_COOKIE = re.compile(r"sess|auth|token|sid$|jwt|login|logged|remember|identity|aspnetcore|^\ufdd0", re.I)
_WORD = re.compile(r"[\w.~+-]{16,}")


def is_user_name(name: str) -> bool:
    return _USER.search(plain_name(name)) is not None and name != "name"


def is_session_cookie(name: str) -> bool:
    return _SESSION_COOKIE.search(name) is not None and not is_csrf(name)


class Vault:
    """Gives each credential a variable of the environment, and keeps only the names."""

    def __init__(self, steps: list[Step], login: Step | None) -> None:
        self._login = login
        self.meanings: dict[str, str] = {}
        self.hidden: list[str] = []  # Text that the plan must not show.
        self._names = Names(name[4:] for step in steps for name in step.marks() if name.startswith("env."))
        self._marks: dict[tuple[bool, str], str] = {}
        self._masker = Masker()

    def take_cookies(self, steps: list[Step], skipped: Counter[str]) -> None:
        """Each user's jar takes the cookies that replies set. A session from before the recording must be given."""
        given: set[str] = set()
        dropped: set[str] = set()
        for step in steps:
            older = [(name, value) for name, value in cookies_in(step.call.headers, "cookie") if name not in given]
            needed = [pair for pair in older if not self._login and (is_session_cookie(pair[0]) or is_csrf(pair[0]))]
            dropped |= {name for name, _ in older} - {name for name, _ in needed}
            if needed:
                step.headers.append(("Cookie", "; ".join(self._cookie(name, value) for name, value in needed)))
            given |= {name for name, _ in cookies_in(step.reply.headers if step.reply else (), "set-cookie")}
        if dropped and not self._login:
            skipped["cookies from before the recording that do not look like a session's"] += len(dropped)

    def _cookie(self, name: str, value: str) -> str:
        if MARK.fullmatch(name) or MARK.fullmatch(value):
            return f"{name}={value}".rstrip("=")
        name = re.sub(r"[\x00-\x1f\x7f]", "", name)
        return f"{name}={self._variable(f'cookie_{name}', value, f'the value of the cookie {plain_name(name)}')}"

    def take_credentials(self, steps: list[Step], host: str) -> None:
        for step in sorted(steps, key=lambda step: step is not self._login):
            step.rewrite(partial(self._by_name, step is self._login))
        cookies = {
            value: name
            for step in steps
            for header, kind in (
                (step.call.headers, "cookie"),
                (step.call.reply and step.call.reply.headers, "set-cookie"),
            )
            for name, value in cookies_in(header or (), kind)
            if (is_session_cookie(name) or is_csrf(name)) and is_distinctive(value)
        }
        known = {value: each for (is_user, value), each in self._marks.items() if _is_telling(value, is_user)}
        self.hidden = [value for _, value in self._marks] + list(cookies)
        longest_first = sorted({*known, *cookies}, key=len, reverse=True)
        origin = re.compile(rf"https?://{re.escape(host)}(?::80|:443)?(?![\w.:-])/?", re.I)

        def elsewhere(name: str, text: str) -> str:
            if secret := next((each for each in longest_first if each in text), None):
                variable = known.get(secret) or self._variable(f"cookie_{cookies[secret]}", secret, "a cookie's value")
                return variable.join(elsewhere(name, piece) for piece in text.split(secret))
            return synthetic_field(name, origin.sub("/", text) if host else text)

        for step in steps:
            step.rewrite(lambda slot: literally(slot.value, partial(elsewhere, _label(slot))))

    def _by_name(self, is_login: bool, slot: Slot) -> str:
        name, value = slot.name, slot.value
        if slot.place == "header" and name == "Cookie":
            return value
        if value and not MARK.search(value):
            if slot.place == "basic":
                return self._variable(f"basic_{name}", value, f"the {name} for basic auth", name == "user")
            if is_login and slot.place in ("body", "query") and (is_user_name(name) or name == "name"):
                return self._variable("login_user" if "client" not in name else name, value, "who logs in", True)
            if is_login and is_password_name(name):
                return self._variable("login_password", value, "the password to log in with")
            is_opaque = is_distinctive(value) and len(value) >= 16
            is_secret = is_secret_name(name) or (is_opaque and name in ("key", "code", "ticket", "appid"))
            if is_secret and value.lower() not in FLAGS and (slot.place != "path" or is_opaque):
                what = "the header Authorization" if slot[:2] == ("header", "token") else plain_name(name)
                return self._variable(re.sub("(?i)^x-", "", name), value, f"the credential that is sent in {what}")
            if slot.place == "path" and is_opaque and BEFORE_A_SECRET.search(name):
                return self._variable("path_token", value, "a token in a path")
        return literally(value, self._within)

    def _within(self, text: str) -> str:
        """Credentials inside longer text, such as XML, GraphQL or a URL: by the name before them, or by their shape."""

        def named(name: str, value: str) -> str:
            return self._variable(name, value, f"the credential {plain_name(name)}")

        def shaped(word: re.Match[str]) -> str:
            is_key = self._masker.mask(word[0]) == MASK
            return self._variable("token", word[0], "a key or token that the requests carry") if is_key else word[0]

        return literally(literally(replace_named(text, named), partial(_WORD.sub, shaped)), self._where_masked)

    def _where_masked(self, text: str) -> str:
        """What a run would mask in its logs, such as the password in a URL, or a private key."""
        starless = text.replace("*", "#")  # So that each mask is one that the masker made.
        first, *rest = self._masker.mask(starless).split(MASK)
        written, start = text[: len(first)], len(first)
        for number, shown in enumerate(rest, 1):
            end = len(text) - len(shown) if number == len(rest) else starless.find(shown, start + 1)
            value, start = text[start:end], end + len(shown)
            is_plain = value.lower() in FLAGS or (value.isalpha() and written.endswith("Basic "))
            written += value if is_plain else self._variable("secret", value, "a credential within a value")
            written += text[end:start]
        return written

    def _variable(self, name: str, value: str, meaning: str, is_user: bool = False) -> str:
        if (is_user, value) not in self._marks:
            variable = self._names.new(plain_name(name).upper())
            self.meanings[variable] = meaning
            self._marks[is_user, value] = mark(f"env.{variable}")
        return self._marks[is_user, value]


def _label(slot: Slot) -> str:
    """What follows `/phones/` is a phone."""
    return slot.name.removesuffix("s") if slot.place == "path" and BEFORE_A_PHONE.search(slot.name) else slot.name


def _is_telling(value: str, is_user: bool) -> bool:
    """Whether it means the same wherever it stands. The password `admin` is not the `admin` of a path."""
    return "@" in value if is_user else len(value) >= 16 or (len(value) >= 6 and not value.isalpha())
