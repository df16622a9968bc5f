"""A recorded request taken apart into its values, so that each can be looked at and replaced."""

import base64
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from email.parser import HeaderParser
from functools import cached_property
from typing import Any, Literal, NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from loadproof.formats.exchanges import Reply
from loadproof.formats.recorded import MARK, Call, Part, Upload, fit, json_in

MOST_SEARCHED_BYTES = 2 * 2**20
UUID = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

Fields = list[tuple[str, str]]

# What the client, the browser or a proxy adds, and what would tie a request to the recording.
_NOT_REPLAYED = re.compile(
    r"host|origin|referer|cookie|connection|keep-alive|te|upgrade.*|expect|content-length|transfer-encoding|priority"
    r"|accept-encoding|user-agent|dnt|sec-.*|cache-control|pragma|if-none-match|if-modified-since|if-range|alt-used"
    r"|proxy-.*|via|forwarded|x-forwarded-.*|x-real-ip|trace(?:parent|state)|baggage|sentry-trace|postman-token"
    r"|x-client-data|x-b3-.*|x-datadog-.*|newrelic|purpose|hx-current-url"
)
_BARE_MARK = re.compile(rf'"(?:[^"\\]|\\.)*+"?|{MARK.pattern}', re.S)


class Slot(NamedTuple):
    place: Literal["path", "query", "header", "basic", "body", "text"]
    name: str  # For a segment of a path, the one before it.
    value: str


@dataclass(eq=False)
class Step:
    call: Call
    path: str
    query: Fields
    headers: Fields
    basic: tuple[str, str] | None
    content: str | Upload | list[Part] = ""
    document: Any = None
    form: Fields | None = None
    reply: Reply | None = None  # After the redirects that were folded in.
    landing: str = ""  # Where they led.
    ended: float | None = None
    pause_seconds: float = 0.0  # Before it.
    saves: dict[str, dict[str, str]] = field(default_factory=dict)
    note: str = ""

    @property
    def writes(self) -> bool:
        return self.call.method not in ("GET", "HEAD", "OPTIONS")

    @cached_property
    def reply_text(self) -> str:
        body = self.reply and self.reply.body
        return fit(body.decode(errors="replace")) if body and len(body) <= MOST_SEARCHED_BYTES else ""

    @cached_property
    def reply_document(self) -> Any:
        return json_in(self.reply_text)

    @property
    def is_page(self) -> bool:
        return "html" in reply_header(self.reply, "content-type")

    def absorb(self, redirected: "Step") -> None:
        """Its reply becomes this step's, with the cookies that were set on the way."""
        assert self.reply and redirected.reply
        cookies = tuple(pair for pair in self.reply.headers if pair[0].lower() == "set-cookie")
        self.reply = redirected.reply._replace(headers=cookies + redirected.reply.headers)
        self.ended, self.landing = redirected.ended, redirected.call.url
        self.reply_text, self.reply_document = redirected.reply_text, redirected.reply_document

    def slots(self) -> list[Slot]:
        found: list[Slot] = []

        def keep(slot: Slot) -> str:
            found.append(slot)
            return slot.value

        self.rewrite(keep)
        return found

    def marks(self) -> list[str]:
        texts = [slot.value for slot in self.slots()] + [name for name, _ in self.query + (self.form or [])]
        return MARK.findall("".join(texts) + _keys_in(self.document))

    def rewrite(self, change: Callable[[Slot], str]) -> None:
        self.path = _rewritten_path(self.path, change)
        self.query = [(name, change(Slot("query", name, value))) for name, value in self.query]
        self.headers = [(name, _rewritten_header(name, value, change)) for name, value in self.headers]
        if self.basic:
            self.basic = change(Slot("basic", "user", self.basic[0])), change(Slot("basic", "password", self.basic[1]))
        if self.form is not None:
            self.form = [(name, change(Slot("body", name, value))) for name, value in self.form]
        self.document = _rewritten_json("", self.document, change)
        if isinstance(self.content, list):
            self.content = [
                part._replace(content=change(Slot("body", part.name, part.content)))
                if isinstance(part.content, str)
                else part
                for part in self.content
            ]
        elif self.content and isinstance(self.content, str):
            self.content = change(Slot("text", "", self.content))


def _keys_in(value: Any) -> str:
    if isinstance(value, dict):
        return "".join(key + _keys_in(item) for key, item in value.items())
    return "".join(map(_keys_in, value)) if isinstance(value, list) else ""


def reply_header(reply: Reply | None, name: str) -> str:
    return next((value for key, value in (reply.headers if reply else ()) if key.lower() == name), "")


def cookies_in(headers: Iterable[tuple[str, str]], header: str) -> Fields:
    """Those of each `cookie` or `set-cookie` header."""
    texts = [value.split(";")[: None if header == "cookie" else 1] for name, value in headers if name.lower() == header]
    pairs = (text.partition("=") for each in texts for text in each)
    return [(name.strip(), value.strip()) for name, _, value in pairs if name.strip()]


def literally(text: str, change: Callable[[str], str]) -> str:
    """Change the text between the variables."""
    pieces = re.split("(\ufdd0[^\ufdd0\ufdd1]*\ufdd1)", text)
    return "".join(piece if index % 2 else change(piece) for index, piece in enumerate(pieces))


class Names:
    """Hands out `id`, then `id_2`, and so on."""

    def __init__(self, taken: Iterable[str] = (), separator: str = "_") -> None:
        self._taken = set(taken)
        self._separator = separator
        self._counts: Counter[str] = Counter()

    def new(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._counts[stem] += 1
            name = f"{stem}{self._separator}{self._counts[stem] + 1}"
        self._taken.add(name)
        return name


def step_of(call: Call, target: str) -> Step:
    path, _, query = target.partition("?")
    fields, odd = _fields(query)
    headers: dict[str, tuple[str, str]] = {}
    for name, value in call.headers:
        if re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.A) and not _NOT_REPLAYED.fullmatch(name.lower()):
            headers.setdefault(name.lower(), (name, re.sub(r"[\x00-\x08\x0a-\x1f\x7f]", " ", value)))
    if (accepted := headers.pop("accept", ("", "*/*"))[1]) != "*/*":
        headers["accept"] = "Accept", "text/html" if accepted.startswith("text/html,") else accepted
    basic = _basic(headers["authorization"][1]) if "authorization" in headers else call.basic
    if basic:
        headers.pop("authorization", None)
    step = Step(call, path + ("?" + "&".join(odd) if odd else ""), fields, [], basic, reply=call.reply)
    step.saves = dict(call.saves)
    step.ended = None if call.at is None else call.at + call.seconds
    if _take_body(step, call.header("content-type")):
        headers.pop("content-type", None)
    step.headers = list(headers.values())
    return step


def _basic(authorization: str) -> tuple[str, str] | None:
    scheme, _, encoded = authorization.partition(" ")
    try:
        user, colon, password = fit(base64.b64decode(encoded, validate=True).decode()).partition(":")
    except ValueError:
        return None
    return (user, password) if colon and scheme.lower() == "basic" else None


def _fields(text: str) -> tuple[Fields, list[str]]:
    """The fields of a query or a form, and the items that would not be the same if they were written as fields."""
    fields, odd = [], []
    for item in filter(None, text.split("&")):
        name, equals, value = item.partition("=")
        pair = _unescaped(name, unquote_plus), _unescaped(value, unquote_plus)
        if equals and name and "\ufffd" not in "".join(pair):
            fields.append(pair)
        else:
            odd.append(item)
    return fields, odd


def _unescaped(text: str, unescape: Callable[[str], str]) -> str:
    return literally(text, lambda piece: fit(unescape(piece)))


def _take_body(step: Step, content_type: str) -> bool:
    """True if the plan's key for the body implies its type."""
    body, kind = step.call.body, content_type.partition(";")[0].strip().lower()
    step.content = body
    if not isinstance(body, str) or not body:
        return isinstance(body, list) or not body
    # A saved value keeps its type when it is a whole string. One from the environment is always text.
    quoted = _BARE_MARK.sub(lambda bare: f'"{bare[0]}"' if bare[1] and bare[1][:4] != "env." else bare[0], body)
    if (document := json_in(quoted)) is not None:
        step.document, step.content = document, ""
        return kind == "application/json"
    if kind == "application/x-www-form-urlencoded" and body.lstrip()[:1] not in "{[<":
        fields, odd = _fields(body)
        if not odd:
            step.form, step.content = fields, ""
        return not odd
    if kind == "multipart/form-data" and (parts := _parts(body, content_type)):
        step.content = parts
        return True
    return False


def _parts(body: str, content_type: str) -> list[Part]:
    """The content of a recorded upload is someone's file, so it is not kept."""
    boundary = re.search(r'boundary="?([^";]+)', content_type)
    parts = []
    for piece in body.split(f"--{boundary[1]}")[1:-1] if boundary else ():
        head, *content = re.split(r"\r?\n\r?\n", piece, maxsplit=1)
        name, filename = (re.search(rf'[; ]{key}="([^"]*)"', head) for key in ("name", "filename"))
        kind = str(HeaderParser().parsestr(head.lstrip()).get("Content-Type", "")).partition("\n")[0].strip()
        text = "".join(content).removesuffix("\n").removesuffix("\r")
        if name and not filename:
            parts.append(Part(name[1], text, kind))
        elif name and filename and filename[1]:
            parts.append(Part(name[1], Upload(filename[1]), kind))
    return parts


def _rewritten_path(path: str, change: Callable[[Slot], str]) -> str:
    path, question, odd = path.partition("?")
    segments = path.split("/")
    values = [_unescaped(segment, unquote) for segment in segments]
    for index, value in enumerate(values):
        if value and (new := change(Slot("path", values[index - 1] if index else "", value))) != value:
            segments[index] = literally(new, lambda piece: quote(piece, safe="@:;=,"))
    return "/".join(segments) + question + (odd and change(Slot("text", "", odd)))


def _rewritten_header(name: str, value: str, change: Callable[[Slot], str]) -> str:
    scheme, space, token = value.partition(" ")
    if name.lower() == "authorization" and space and scheme.isalpha():
        return f"{scheme} {change(Slot('header', 'token', token.strip()))}"
    return change(Slot("header", name, value))


def _rewritten_json(name: str, value: Any, change: Callable[[Slot], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten_json(key, item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewritten_json(name, item, change) for item in value]
    if type(value) not in (str, int):
        return value
    new = change(Slot("body", name, str(value)))
    return value if new == str(value) else int(new) if type(value) is int and re.fullmatch("[0-9]+", new) else new
