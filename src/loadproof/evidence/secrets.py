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

_MOST_SEARCHED = 512
_MOST_INDEXED = 20_000

_NAMES = (
    r"passw(?:or)?d|passphrase|secret|token|api[_-]?key|access[_-]?key|private[_-]?key|secret[_-]?key"
    r"|credentials?|session[_-]?id|signature"
)
_CREDENTIAL_NAME = re.compile(rf"(?:{_NAMES}|authorization|cookie|bearer|(?:^|[_-])(?:auth|pass|pwd))$", re.I)
_NOT_A_TEMPLATE = r"(?!\{\{)"
_SHAPES = [
    re.compile(pattern)
    for pattern in (
        r"(-----BEGIN [A-Z ]*PRIVATE KEY-----)[^-]*",
        r"(?i)(\b(?:authorization|cookie)[\"']?: *+[\"']?+)(?!(?:\w+[ =])?\{\{)[^\r\n\"']+",
        r"(\b(?:Bearer|Basic) )(?![a-z]+\b)[\w.~+/=-]{8,}",
        rf"(://[^/\s:@]*+:){_NOT_A_TEMPLATE}[^/\s]+(?=@)",
        rf"(?i)((?:{_NAMES})\\?[\"'] *[:=] *\\?[\"']){_NOT_A_TEMPLATE}[^\"'\r\n]+",
        rf"(?i)((?:{_NAMES})=[\"']?+|(?:--[\w-]{{0,20}}(?:{_NAMES})) ){_NOT_A_TEMPLATE}[^\s&;,\"'$][^\s&;,\"']*",
        rf"(?i)((?:-token|api[_-]?key|password): +){_NOT_A_TEMPLATE}[^\s\"',]+",
        r"()\beyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
        r"()\b(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|AIza|hf_|npm_)[\w-]{16,}",
        r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    )
]
_WORD = re.compile(r"[A-Za-z0-9]{4,}")


def is_credential(name: str) -> bool:
    """Whether a header, field or variable of this name holds a secret."""
    return _CREDENTIAL_NAME.search(name) is not None


class Masker:
    """Knows a run's secrets. Its memory is bounded, since a load can be handed endless cookies."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._searched = {form for secret in secrets for form in _forms(secret)}
        self._room = len(self._searched) + _MOST_SEARCHED
        self._indexed: dict[str, str] = {}

    def learn(self, secret: str) -> None:
        """Add a secret that turned up during the run. Past the first few, only its raw form is sought."""
        if len(self._searched) < self._room:
            self._searched.update(_forms(secret))
        elif words := _WORD.findall(secret):
            self._indexed[max(words, key=len)] = secret
            if len(self._indexed) > _MOST_INDEXED:
                self._indexed = dict(list(self._indexed.items())[_MOST_INDEXED // 2 :])

    def mask(self, text: str) -> str:
        found = [form for form in self._searched if form in text]
        if self._indexed:
            found += [self._indexed[word] for word in self._indexed.keys() & _WORD.findall(text)]
        for form in sorted(found, key=len, reverse=True):
            text = text.replace(form, MASK)
        for shape in _SHAPES:
            text = shape.sub(rf"\1{MASK}", text)
        return text

    def clean(self, text: str) -> str:
        """Masked and printable."""
        return printable(self.mask(text))

    def line(self, text: str, limit: int = 300) -> str:
        """Masked, and only then shortened, so that no half of a secret is left."""
        return one_line(self.mask(text), limit)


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
