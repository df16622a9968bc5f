"""The values that a reply hands out, each with the `save` that would find it again."""

import html
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from loadproof.authoring.from_recording.steps import UUID, Slot, Step, cookies_in
from loadproof.formats.credentials import is_csrf
from loadproof.formats.recorded import words_of
from loadproof.formats.scrubbing import synthetic

_MOST_JSON_VALUES = 20_000
_ID_WORDS = ("id", "ids", "pk", "uuid", "guid", "slug", "key", "sku", "ref", "number", "version", "rev", "cursor")
_TAG = re.compile(r"<(?:input|meta)\b[^<>]{0,5000}>", re.I)
_ATTRIBUTE = re.compile(r"""\s(name|value|content)=(["'])(.*?)\2""", re.S)
_LABELLED = re.compile(r"""(?<![\w-])([A-Za-z_][\w-]{0,40}+)(["']?\s?[:=]\s?["']?)([\w.~+/-]{16,2000}+=*)""")
_ONE_WORD = re.compile(r'[\w.~+/=:|%"-]{8,}')
_COMMONPLACE = re.compile(r"\d{4}-\d\d-\d\d(?:T|$)|\w+://|/[a-z\d_.-]*(?:/|$)|[\d.:/+-]+$|[a-z]+/[a-z\d.+-]+$")
_QUOTE = "[\"']"


class Offer(NamedTuple):
    value: str
    name: str
    source: dict[str, Any]
    context: frozenset[str] = frozenset()  # Words that say what kind of thing an id belongs to.
    is_listed: bool = False  # One of many, so not the thing that the request made.


def is_distinctive(value: str) -> bool:
    """Too unusual to turn up twice by chance. Dates, numbers, URLs and media types are not."""
    if not _ONE_WORD.fullmatch(value) or _COMMONPLACE.match(value):
        return False
    is_mixed = re.search("[a-z][A-Z]", value) and len(re.findall("[A-Z]", value)) > len(value) / 4
    return bool(re.search(r"\d", value) or (len(value) >= 20 and is_mixed))


def is_like_an_id(value: str) -> bool:
    return bool(re.fullmatch("[0-9]+", value)) or is_distinctive(value)


@lru_cache(4096)
def names_an_id(name: str) -> bool:
    return words_of(name)[-1:] != [] and words_of(name)[-1] in _ID_WORDS


def singular(word: str) -> str:
    return re.sub(r"ies$", "y", re.sub(r"(?<=ss|.x|ch|sh)es$|(?<!ie)(?<![su])s$", "", word))


@lru_cache(4096)
def kinds_in(text: str) -> frozenset[str]:
    return frozenset(singular(word) for word in words_of(text) if word not in (*_ID_WORDS, "value"))


def offers_of(step: Step) -> Iterator[Offer]:
    """The best source of a value comes first."""
    if not step.reply:
        return
    nouns = [segment for segment in step.path.partition("?")[0].split("/") if re.fullmatch(r"[A-Za-z_-]+", segment)]
    nouns = [noun for noun in nouns if noun not in ("new", "add", "create", "search", "list")]
    if step.reply_document is not None:
        yield from _in_json(step.reply_document, kinds_in("".join(nouns[-1:])))
    elif step.reply_text:
        yield from _in_markup(step.reply_text)
    for name, value in step.reply.headers:
        if name.lower() == "location":
            yield from _in_location(value)
        elif re.fullmatch(r"(?:x-.*|.*token|etag|authorization)", name, re.I) and re.fullmatch(r"[\w-]+", name, re.A):
            is_bearer = value.startswith("Bearer ")
            source = {"header": name} | ({"regex": "Bearer (.+)"} if is_bearer else {})
            yield Offer(value.removeprefix("Bearer "), name, source)
    for name, value in cookies_in(step.reply.headers, "set-cookie"):
        yield Offer(value, name, {"cookie": name})


def field_pattern(name: str, tag: str = "input", attribute: str = "value") -> str:
    """For a page that was not seen, so it takes the attributes in either order."""
    return f"<{tag}(?=[^>]*name={_QUOTE}{_escaped(name)}{_QUOTE})[^>]*{attribute}={_QUOTE}([^\"']+)"


def link_offer(step: Step, slot: Slot, following: str, typed: Collection[str]) -> Offer | None:
    """An id in a link of the page. Among several, only one whose text the user typed can be told from the rest."""
    if not re.fullmatch(r"[A-Za-z_-]+", slot.name) or slot.value not in step.reply_text:
        return None
    lead = f"/{slot.name}/" if slot.place == "path" else f"[?&;]{slot.name}="
    rest = f"/{following}" if re.fullmatch(r"[A-Za-z_-]+", following) else ""
    pattern = f"{lead}({_shape(slot.value)}){rest}"
    with_text = f"{pattern}[^<>]{{0,500}}>"
    for link in re.finditer(rf"{with_text}([^<>]{{1,200}})<", step.reply_text):
        if link[1] == slot.value and html.unescape(link[2]) in typed:
            if (first := re.search(f"{with_text}{_escaped(link[2])}<", step.reply_text)) and first[1] == slot.value:
                regex = f"{pattern}[^<>]*>{_escaped(synthetic(link[2]))}<"
                return Offer(slot.value, "id", {"regex": regex})
            break
    first = re.search(pattern, step.reply_text)
    return Offer(slot.value, "id", {"regex": pattern}, is_listed=True) if first and first[1] == slot.value else None


def _escaped(text: str) -> str:
    return re.sub(r"[\\.^$*+?{}\[\]|()]", r"\\\g<0>", text)


def _shape(value: str) -> str:
    return r"\d+" if value.isdecimal() else "[0-9a-fA-F-]{36}" if re.fullmatch(UUID, value) else r"[\w.~-]{8,}"


def _in_json(document: Any, context: frozenset[str]) -> Iterator[Offer]:
    """Breadth first, so that the shortest path to a value is found."""
    queue = [("$", "", context, False, document)]
    for path, name, kinds, is_listed, value in queue:
        room = max(0, _MOST_JSON_VALUES - len(queue))
        if isinstance(value, dict):
            is_wrapper = name in ("", "data", "items", "results", "result", "edges", "node", "content", "value")
            inner = kinds if is_wrapper else kinds_in(name)
            for key, item in list(value.items())[:room]:
                if _is_plain_key(key):
                    queue.append((path + _json_segment(key), key, inner, is_listed, item))
        elif isinstance(value, list):
            queue += [(f"{path}[{index}]", name, kinds, True, item) for index, item in enumerate(value[:room])]
        elif type(value) in (str, int):
            own = kinds_in(name) if names_an_id(name) else None
            yield Offer(str(value), name, {"json": path}, own or kinds, is_listed)


@lru_cache(4096)
def _is_plain_key(key: str) -> bool:
    """A key that is itself data would not be there again, and may be personal."""
    return (
        bool(re.fullmatch(r"[\w@$:. -]+", key, re.A))
        and not re.search(r"^\d+$|(?:\d\D*){3}", key)
        and synthetic(key) == key
    )


def _json_segment(key: str) -> str:
    return f".{key}" if key.isidentifier() else f"['{key}']"


def _in_markup(text: str) -> Iterator[Offer]:
    """A page may give each of its forms another token. Any will nearly always do, so the first is saved."""
    for tag in _TAG.finditer(text):
        found = {match[1]: match for match in _ATTRIBUTE.finditer(tag[0])}
        name, value = found.get("name"), found.get("value") or found.get("content")
        if name and value and ("hidden" in tag[0] or value[1] == "content"):
            quote = value[2]
            halves = [f"name={name[2]}{_escaped(name[3])}{name[2]}", f"{value[1]}={quote}([^{quote}]*){quote}"]
            regex = "[^>]*?".join(halves if name.start() < value.start() else halves[::-1])
            is_wanted = is_distinctive(value[3]) or (names_an_id(name[3]) and is_like_an_id(value[3]))
            if is_csrf(name[3]) or (is_wanted and _first(regex, text) == value[3]):
                yield Offer(html.unescape(value[3]), name[3], {"regex": regex}, kinds_in(name[3]))
    seen: set[str] = set()
    for labelled in _LABELLED.finditer(text):
        if (label := labelled[1] + labelled[2]) not in seen and is_distinctive(labelled[3]) and len(seen) < 200:
            seen.add(label)
            regex = rf"\b{_escaped(label)}([\w.~+/-]{{16,}}=*)"
            if not is_distinctive(labelled[1]) and _first(regex, text) == labelled[3]:
                yield Offer(labelled[3], labelled[1], {"regex": regex})


def _first(regex: str, text: str) -> str | None:
    match = re.search(regex, text)
    return match[1] if match else None


def _in_location(location: str) -> Iterator[Offer]:
    for kind, value in re.findall(r"(?<=/)([A-Za-z_-]+)/(?=([\w.~-]+)(?:[/?#]|$))", location.partition("?")[0]):
        if is_like_an_id(value):
            yield Offer(value, "id", {"header": "Location", "regex": f"/{kind}/([^/?#]+)"}, kinds_in(kind))
    for name, value in re.findall(r"[?&]([\w-]+)=([^&#]+)", location):
        if value == unquote(value):
            yield Offer(value, name, {"header": "Location", "regex": f"[?&]{name}=([^&#]+)"}, kinds_in(name))
