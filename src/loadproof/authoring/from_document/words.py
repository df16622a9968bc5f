"""What the names in a document give away. Schemas say what is valid; only names say what a value is for."""

import re
from functools import lru_cache

from loadproof.evidence.secrets import is_credential
from loadproof.formats.harm import VERBS


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


IDS = word_set("id ids uuid uuids guid pk")
# An operation's name is chosen to say what it does, so more words tell here than in a recorded request.
DESTRUCTIVE = VERBS | word_set(
    "rotate kill reboot stop suspend unsubscribe logout signout restore rollback prune invalidate abort expire evict "
    "migrate reindex uninstall teardown cleanup nuke"
)
_RUN_TOGETHER = re.compile(
    r"(?:delete|remove|destroy|purge|truncate)[a-z]{3,}|(?:bulk|batch|mass|hard)(?:delete|remove)"
    r"|(?:drop|wipe|erase|clear|flush|reset|kill)(?:all|everything|db|database|data|cache|tables?|passwords?)"
)
_ADDRESSES = word_set("url urls uri uris href host hostname webhook callback endpoint redirect proxy")
_ADDRESS_FORMATS = word_set("uri url iri uri-reference iri-reference uri-template hostname idn-hostname")
_UNIQUE = word_set("name username login email slug sku title key handle nickname identifier reference") | IDS


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """`petId`, `pet_id` and `PET-ID` are all ("pet", "id")."""
    return tuple(word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+", name[:1000]))


def last_word(name: str) -> str:
    return "".join(words_of(name)[-1:])


def joined(name: str) -> str:
    return "".join(words_of(name))


def singular(name: str) -> str:
    return re.sub(r"(?<=ss|us)es$|(?<=x|h)(?<!cach)es$|(?<![su])s$", "", re.sub(r"ies$", "y", name))


def slug(name: str, between: str = "-") -> str:
    return between.join(words_of(name))[:40].strip(between)


def is_id(name: str) -> bool:
    return last_word(name) in IDS


def is_destructive(word: str) -> bool:
    return word in DESTRUCTIVE or _RUN_TOGETHER.fullmatch(word) is not None


def is_secret(name: str) -> bool:
    return is_credential(name) or last_word(name) in ("otp", "pin", "cvv", "cvc", "jwt") or "password" in words_of(name)


def is_address(name: str, form: str = "") -> bool:
    """Whether a service might connect to this value, or send its caller there."""
    return last_word(name) in _ADDRESSES or form in _ADDRESS_FORMATS


def is_likely_unique(name: str) -> bool:
    """Whether a service might refuse a second thing with the same value."""
    return last_word(name) in _UNIQUE and words_of(name)[0] not in ("first", "last", "given", "family")


def escaped(text: str) -> str:
    """Text that a template leaves as it is."""
    return re.sub(r"\{\{(?!\{)", '{{"{{"}}', text.encode(errors="replace").decode())
