"""Steps written out as the sections of a plan."""

import mimetypes
import re
from collections.abc import Iterable
from typing import Any

from loadproof.authoring.draft import Draft
from loadproof.authoring.from_recording.expecting import expectations
from loadproof.authoring.from_recording.offers import is_like_an_id, singular
from loadproof.authoring.from_recording.steps import Fields, Names, Step, literally
from loadproof.evidence.secrets import Masker
from loadproof.formats.recorded import MARK, Part, Upload, plain_name, text_in
from loadproof.formats.scrubbing import synthetic
from loadproof.language.templates import BUILT_IN
from loadproof.plan.tree import Keys

_SOURCES: dict[str, dict[str, Any]] = {
    "uuid": {"uuid": True},
    "number": {"int": [0, 1000]},
    "timestamp": {"int": [1_700_000_000, 1_800_000_000]},
}
_VERBS = {"POST": "post", "PUT": "update", "PATCH": "update", "DELETE": "delete", "HEAD": "head", "OPTIONS": "options"}
_SEARCH_FIELDS = ("q", "query", "search", "term", "keyword", "keywords")
_PLACEHOLDER = b"Replace this file with one that the service accepts.\n"


class Composer:
    def __init__(self, draft: Draft, hidden: list[str], login: Step | None) -> None:
        self._draft = draft
        self._hidden = hidden
        self._masker = Masker(each for each in hidden if not each.isalpha())
        self._login = login
        self._step_names = Names(separator=" ")
        self._named: dict[Step, str] = {}
        self._data_names = Names()
        self._files: dict[Upload, str] = {}
        self._shared: Fields = []
        self._saved: set[str] = set()
        self.data: dict[str, Any] = {}

    def http(self, shared: Fields, basic: tuple[str, str] | None, login: list[Step]) -> dict[str, Any]:
        self._shared = shared
        self._saved.update(name for step in login for name in step.saves)
        return self._headers(shared, basic)

    def steps(self, steps: list[Step], keys: Keys, pauses: bool = True) -> list[dict[str, Any]]:
        written: list[dict[str, Any]] = []
        for step in steps:
            if pauses and written and step.pause_seconds:
                written.append({"think": f"{step.pause_seconds:g}s"})
            if step.note:
                self._draft.comments[*keys, len(written)] = self._label(step.note)
            written.append(self._step(step))
        return written

    def _step(self, step: Step) -> dict[str, Any]:
        if step not in self._named:
            given = self._label(step.call.name) or ("login form" if _name(step) == "login" else "")
            self._named[step] = self._step_names.new(given or ("log in" if step is self._login else _name(step)))
        written: dict[str, Any] = {"name": self._named[step], step.call.method.lower(): self._text(step.path)}
        if step.query:
            written["query"] = self._fields(step.query)
        written |= self._headers([each for each in step.headers if each not in self._shared], step.basic)
        written |= self._body(step)
        if not step.call.follows:
            written["redirects"] = 0
        expect = expectations(step, self._hidden)
        if expect:
            written["expect"] = expect
        self._saved.update(step.saves)
        if step.saves:
            written["save"] = {_saved_name(name): each.get("json", each) for name, each in step.saves.items()}
        return written

    def _label(self, text: str) -> str:
        """A name is used in criteria, where brackets, quotes and equals signs have a meaning."""
        return " ".join(re.sub(r"[^\w.,/*@-]", " ", synthetic(self._masker.mask(text))).split())[:120]

    def _headers(self, headers: Fields, basic: tuple[str, str] | None) -> dict[str, Any]:
        written: dict[str, Any] = {}
        for name, value in headers:
            if name.lower() == "authorization" and value.startswith("Bearer "):
                written["auth"] = {"bearer": self._text(value.removeprefix("Bearer "))}
            else:
                written.setdefault("headers", {})[name] = self._text(value)
        if basic:
            written["auth"] = {"basic": {"user": self._text(basic[0]), "password": self._text(basic[1])}}
        return written

    def _body(self, step: Step) -> dict[str, Any]:
        if step.document is not None:
            return {"json": self._json(step.document)}
        if step.form is not None:
            return {"form": self._fields(step.form)}
        if isinstance(step.content, list):
            parts = {self._key(part.name): self._part(part) for part in step.content}
            if repeats := len(step.content) - len(parts):
                self._draft.skipped["multipart fields that repeat a name, of which a plan holds one"] += repeats
            return {"multipart": parts} if parts else {}
        if isinstance(step.content, Upload):
            return {"body": {"file": self._file(step.content)}}
        return {"body": self._text(step.content)} if step.content else {}

    def _part(self, part: Part) -> Any:
        kind = {"content_type": part.content_type} if re.fullmatch(r"[\w/+.;= -]+", part.content_type) else {}
        if isinstance(part.content, Upload):
            return {"file": self._file(part.content)} | kind
        return {"text": self._text(part.content)} | kind if kind else self._text(part.content)

    def _file(self, upload: Upload) -> str:
        """A file's own name may be a person's, so only its ending is kept."""
        if upload not in self._files:
            ending = re.search(r"\.[A-Za-z0-9]{1,8}$", upload.name)
            kind = (mimetypes.guess_type(f"file{ending[0]}")[0] or "").partition("/")[0] if ending else ""
            path = f"uploads/{kind if kind == 'image' else 'file'}-{len(self._files) + 1}{ending[0] if ending else ''}"
            text = text_in(upload.content)
            content = upload.content if text is None else synthetic(self._masker.mask(text)).encode()
            self._files[upload], self._draft.files[path] = path, _PLACEHOLDER if content is None else content
            if content is None:
                self._draft.advice.append(f"{path} stands in for a file that was sent. Replace it with a real one.")
        return self._files[upload]

    def _fields(self, fields: Fields) -> dict[str, Any]:
        grouped: dict[str, list[str]] = {}
        for name, value in fields:
            grouped.setdefault(self._key(name), []).append(self._text(value))
        return {name: values[0] if len(values) == 1 else values for name, values in grouped.items()}

    def _json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self._key(key): self._json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._json(item) for item in value]
        return self._text(value) if isinstance(value, str) else value

    def _key(self, text: str) -> str:
        return self._text(literally(text, synthetic))

    def _text(self, text: str) -> str:
        escaped = literally(text, lambda piece: re.sub(r"\{\{", '{{"{{"}}', piece))
        return MARK.sub(lambda match: f"{{{{{self._variable(match[1])}}}}}", escaped)

    def _variable(self, name: str) -> str:
        # What a dropped request would have saved, such as a token from another host, must be given instead.
        name = name if "." in name or name in self._saved else f"env.{name.upper()}"
        root, _, rest = name.partition(".")
        if root == "env":
            self._draft.variables.setdefault(rest, "a variable that the file uses, and gives no value that can be kept")
            return name
        if root == "data":  # A journey draws once from each source, so each use has its own.
            source = self._data_names.new(f"any-{rest}")
            self.data[source] = dict(_SOURCES[rest])
            return source
        return _saved_name(name)


def journey_name(text: str, names: Names) -> str:
    return names.new(plain_name(synthetic(text)).replace("_", "-"))


def _saved_name(name: str) -> str:
    return f"saved-{name}" if name in BUILT_IN else name


def _name(step: Step) -> str:
    """From the last words of its path, as in `user`, `search user` and `post user change`."""
    segments = [each for each in step.path.partition("?")[0].split("/") if each]
    words = list(_nouns(segments))
    is_one = bool(segments) and any(MARK.search(each) or is_like_an_id(each) for each in segments[-2:-1])
    is_action = words[-1:] and words[-1] in ("add", "new", "create", "edit", "change", "delete", "search", "list")
    subject = " ".join(words[-2:] if is_one or is_action else words[-1:]) or "home"
    if isinstance(step.document, dict) and re.fullmatch(r"\w+", str(step.document.get("operationName") or "")):
        return plain_name(str(step.document["operationName"])).replace("_", " ")
    searches = "search" not in subject and any(name in _SEARCH_FIELDS for name, _ in step.query)
    verb = "submit" if step.form is not None else _VERBS.get(step.call.method, "search" if searches else "")
    return " ".join(dict.fromkeys(f"{verb} {subject}".split()))[:120]


def _nouns(segments: list[str]) -> Iterable[str]:
    for segment, following in zip(segments, [*segments[1:], ""], strict=False):
        word = re.sub(r"\.\w{2,5}$", "", segment)
        if re.fullmatch(r"[A-Za-z][\w-]{0,40}", word, re.A) and not is_like_an_id(word):
            yield singular(word) if MARK.search(following) or is_like_an_id(following) else word
