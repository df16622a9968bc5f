"""Masking secrets in text, before it is stored or shown.

A secret is found by its value where that is known, and else by its shape or the name before it.
"""

import base64
import html
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from loadproof.language.text import one_line, printable

MASK = "***"
SHORTEST_SECRET = 4  # Masking a shorter value would shred all text, and thereby give it away.

_MOST_SEARCHED = 128
_MOST_INDEXED = 10_000

_NAMES = (
    r"passw(?:or)?d|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|secret[_-]?key"
    r"|credentials?|session[_-]?id|signature"
)
_CREDENTIAL_NAME = re.compile(rf"(?:{_NAMES}|authorization|cookie|bearer|(?:^|[_-])(?:auth|pass|pwd))$", re.I)
_NOT_A_TEMPLATE = r"(?!\{\{)"
_KEY_PREFIXES = (
    *("sk-", "sk_live_", "sk_test_", "rk_live_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    *("glpat-", "xoxa-", "xoxb-", "xoxp-", "AIza", "hf_", "npm_"),
)
_NAME_SIGNS = ("pass", "secret", "token", "key", "credential", "session", "signature")

# Each shape comes with words that text must hold for it to match. Logs can be large, and most hold none.
# The first group of a pattern is what stays.
_SHAPES = [
    (signs, re.compile(pattern))
    for signs, pattern in (
        (("private key",), r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]*"),
        (
            ("authorization", "cookie"),
            r"(?i)(\b(?:authorization|cookie)[\"']?: *+[\"']?+)(?!(?:\w+[ =])?\{\{)[^\r\n\"']+",
        ),
        (("bearer ", "basic "), r"(\b(?:Bearer|Basic) )(?![a-z]+\b)[\w.~+/=-]{8,}"),
        (("@",), rf"(://[^/\s:@]*+:){_NOT_A_TEMPLATE}[^/\s]+(?=@)"),
        (_NAME_SIGNS, rf"(?i)((?:{_NAMES})\\?[\"'] *[:=] *\\?[\"']){_NOT_A_TEMPLATE}[^\"'\r\n]+"),
        (_NAME_SIGNS, rf"(?i)((?:{_NAMES})=[\"']?+){_NOT_A_TEMPLATE}[^\s&;,\"'$][^\s&;,\"']*"),
        (("--",), rf"(?i)(--(?=[a-z])[\w-]{{0,20}}(?:{_NAMES}) ){_NOT_A_TEMPLATE}[^\s\"'$-][^\s\"']*"),
        (_NAME_SIGNS, rf"(?i)((?:-token|api[_-]?key|password): +){_NOT_A_TEMPLATE}[^\s\"',]+"),
        (("eyj",), r"()(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*"),
        (tuple(map(str.lower, _KEY_PREFIXES)), rf"()\b(?:{'|'.join(_KEY_PREFIXES)})[\w-]{{16,}}"),
        (("akia", "asia"), r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b"),
    )
]
# A replay asks about every path and parameter. For short text, one search is quicker than one for each sign.
_ANY_SIGN = re.compile("|".join(dict.fromkeys(re.escape(sign) for signs, _ in _SHAPES for sign in signs)))
_SHORT_TEXT = 200
_WORD = re.compile(r"[A-Za-z0-9]{4,}")


def is_credential(name: str) -> bool:
    """Whether a header, field or variable of this name holds a secret."""
    return _CREDENTIAL_NAME.search(name) is not None


class Masker:
    """Knows a run's secrets. Its memory is bounded, since a load can be handed endless cookies."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._searched = {form for secret in secrets for form in _forms(secret)}
        self._room = len(self._searched) + _MOST_SEARCHED
        self._indexed: dict[str, set[str]] = {}  # By a word that is in them.
        self._older: dict[str, set[str]] = {}
        self._indexed_count = 0

    def learn(self, secret: str) -> None:
        """Add a secret that turned up during the run. Past the first few, it is sought only raw and URL-escaped."""
        if len(self._searched) < self._room:
            self._searched.update(_forms(secret))
            return
        for form in {secret, quote(secret, safe="", errors="replace")}:
            if words := _WORD.findall(form):
                self._indexed.setdefault(max(words, key=_rarity), set()).add(form)
                self._indexed_count += 1
        if self._indexed_count > _MOST_INDEXED:
            self._older, self._indexed, self._indexed_count = self._indexed, {}, 0

    def mask(self, text: str) -> str:
        found = [form for form in self._searched if form in text]
        words = set(_WORD.findall(text)) if self._indexed or self._older else set()
        for index in (self._indexed, self._older):
            found += [form for word in words & index.keys() for form in index[word]]
        for form in sorted(found, key=len, reverse=True):
            text = text.replace(form, MASK)
        lowered = text.lower()
        if len(text) < _SHORT_TEXT and not _ANY_SIGN.search(lowered):
            return text
        for signs, shape in _SHAPES:
            if any(sign in lowered for sign in signs):
                text = shape.sub(rf"\1{MASK}", text)
        return text

    def clean(self, text: str) -> str:
        """Masked and printable."""
        return printable(self.mask(text))

    def line(self, text: str, limit: int = 300) -> str:
        """Masked, and only then shortened, so that no half of a secret is left."""
        return one_line(self.mask(text), limit)


def _rarity(word: str) -> tuple[bool, int]:
    return not word.isalpha(), len(word)


def _forms(secret: str) -> Iterator[str]:
    """A secret as it looks raw, escaped for a URL, JSON or HTML, and within base64."""
    if len(secret) < SHORTEST_SECRET:
        return
    raw = secret.encode(errors="replace")
    yield from (secret, quote(raw), quote(raw, safe=""), quote_plus(raw), html.escape(secret))
    yield from (json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1], repr(secret)[1:-1])
    yield from (line for line in secret.splitlines() if len(line) >= 16)
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw).decode()
        # Within longer text it can begin at any of three offsets. The edges depend on its neighbours.
        for offset, mixed in enumerate((0, 2, 3)):
            yield encode(bytes(offset) + raw).decode()[mixed : (offset + len(raw)) * 4 // 3]
