"""Postman collections, in formats 2.0 and 2.1."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from loadproof.evidence.secrets import is_credential
from loadproof.formats.exchanges import Reply
from loadproof.formats.postman_scripts import Script, read_script
from loadproof.formats.recorded import (
    MARK,
    MOST_BODY_BYTES,
    Call,
    Part,
    Upload,
    environment_mark,
    file_beside,
    json_in,
    list_of,
    map_of,
    mark,
    number_of,
    plain_name,
    read_json,
    refusal,
    text_of,
)

MOST_BYTES = 32 * 2**20
MOST_REQUESTS = 10_000

_MOST_DEPTH = 30
_VARIABLE = re.compile(r"\{\{([^{}\n]+)\}\}")
_JSON_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*+"?)|//[^\n]*|/\*.*?(?:\*/|\Z)', re.S)
_LANGUAGES = {"json": "application/json", "xml": "application/xml", "html": "text/html"}
_DYNAMIC = {
    "$guid": mark("data.uuid"),
    "$randomUUID": mark("data.uuid"),
    "$randomInt": mark("data.number"),
    "$timestamp": mark("data.timestamp"),
    "$isoTimestamp": "2025-01-01T00:00:00.000Z",
    "$randomBoolean": "true",
    "$randomPrice": "9.99",
    "$randomEmail": f"user-{mark('data.uuid')}@example.com",
    "$randomExampleEmail": f"user-{mark('data.uuid')}@example.com",
}


class _Inherited(NamedTuple):
    auth: dict[str, Any]
    before: tuple[Script, ...] = ()
    tests: tuple[Script, ...] = ()
    folder: str = ""
    depth: int = 0


def read_postman(path: Path, skipped: Counter[str]) -> list[Call]:
    document = map_of(read_json(path, MOST_BYTES, "Export one folder, or leave the examples out."))
    collection = map_of(document.get("collection")) or document  # Postman's API wraps it.
    if not isinstance(collection.get("item"), list):
        raise refusal(path, 'it has no list "item", so it is not a collection 2.0 or 2.1. Export it as 2.1.')
    calls = []
    for call in _Reader(path, skipped).calls(collection, _Inherited({})):
        calls.append(call)
        if len(calls) > MOST_REQUESTS:
            raise refusal(path, f"it has over {MOST_REQUESTS:,} requests. Export one folder.")
    return calls


def _enabled(items: object) -> list[dict[str, Any]]:
    return [each for each in map(map_of, list_of(items)) if each and not each.get("disabled")]


def _escaped(text: str) -> str:
    pieces = MARK.split(text)
    return "".join(mark(piece) if index % 2 else quote(piece, safe="") for index, piece in enumerate(pieces))


class _Reader:
    """Goes through the requests in order, as Postman's runner does, so it knows which variables are set by then."""

    def __init__(self, path: Path, skipped: Counter[str]) -> None:
        self._path = path
        self._skipped = skipped
        self._variables: dict[str, str] = {}
        self._expansions_left = 300_000

    def calls(self, item: dict[str, Any], outer: _Inherited) -> Iterator[Call]:
        if outer.depth > _MOST_DEPTH:
            raise refusal(self._path, f"its folders are nested over {_MOST_DEPTH} deep. Flatten them.")
        for variable in _enabled(item.get("variable")):
            name = text_of(variable.get("key") or variable.get("id"))
            self._define(name, "" if variable.get("type") == "secret" else text_of(variable.get("value")))
        request = {"url": item["request"]} if isinstance(item.get("request"), str) else map_of(item.get("request"))
        auth = map_of(request.get("auth") or item.get("auth"))
        is_top_folder = outer.depth == 1 and not request
        inherited = _Inherited(
            auth if auth.get("type") not in (None, "inherit") else outer.auth,
            (*outer.before, *self._scripts(item, "prerequest")),
            (*outer.tests, *self._scripts(item, "test")),
            text_of(item.get("name")) if is_top_folder else outer.folder,
            outer.depth + 1,
        )
        if request:
            yield from self._call(item, request, inherited)
        for child in _enabled(item.get("item")):
            yield from self.calls(child, inherited)

    def _define(self, name: str, value: str) -> None:
        self._variables[name] = "" if is_credential(name) else value

    def _scripts(self, item: dict[str, Any], moment: str) -> Iterator[Script]:
        for event in _enabled(item.get("event")):
            if event.get("listen") == moment:
                lines = map_of(event.get("script")).get("exec")
                script = read_script("\n".join(map(text_of, list_of(lines) or [lines])))
                if script.skipped_lines:
                    self._skipped["script lines that neither test the status nor set a variable from the reply"] += (
                        script.skipped_lines
                    )
                yield script

    def _filled(self, value: object, within: tuple[str, ...] = ()) -> str:
        def fill(match: re.Match[str]) -> str:
            name = match[1].strip()
            if name.startswith("$"):
                return _DYNAMIC.get(name) or f"{plain_name(name).removeprefix('random_')}-{mark('data.number')}"
            is_known = self._variables.get(name) and name not in within and len(within) < _MOST_DEPTH
            text = self._filled(self._variables[name], (*within, name)) if is_known else environment_mark(name)
            self._expansions_left -= 1 + len(text) // 64
            if self._expansions_left < 0:
                raise refusal(self._path, "its variables expand to too much text. Shorten those that hold others.")
            return text

        return _VARIABLE.sub(fill, value if within and isinstance(value, str) else text_of(value))

    def _pairs(self, items: object) -> list[tuple[str, str]]:
        return [(self._filled(each.get("key")), self._filled(each.get("value"))) for each in _enabled(items)]

    def _call(self, item: dict[str, Any], request: dict[str, Any], inherited: _Inherited) -> Iterator[Call]:
        for script in inherited.before:
            for name, value in script.constants.items():
                self._define(name, value)
        call = Call(text_of(request.get("method")).strip().upper() or "GET", self._url(request.get("url")))
        if not call.url:
            self._skipped["requests with no URL"] += 1
            return
        call.name, call.folder = text_of(item.get("name")), inherited.folder
        call.follows = map_of(item.get("protocolProfileBehavior")).get("followRedirects") is not False
        lines = self._filled(request.get("header")).splitlines()
        call.headers = self._pairs(request.get("header")) or [
            (name.strip(), value.strip()) for name, _, value in (line.partition(":") for line in lines)
        ]
        self._authorise(call, inherited.auth)
        if call.method not in ("GET", "HEAD") and not map_of(request.get("body")).get("disabled"):
            call.body = self._body(map_of(request.get("body")), call.headers)
        for script in inherited.tests:
            call.statuses = script.statuses or call.statuses
            for name, value in script.constants.items():
                self._define(name, value)
            for name, source in script.saves.items():
                call.saves[plain_name(name)] = source
                self._variables[name] = mark(plain_name(name))
        call.reply = _example(item, call.statuses)
        yield call

    def _url(self, url: object) -> str:
        parts = map_of(url)
        text = self._filled(parts.get("raw") if parts else url).strip().partition("#")[0]
        if parts.get("host"):
            host, path = (
                self._filled(separator.join(map(_segment, list_of(parts.get(key)) or [parts.get(key)])))
                for key, separator in (("host", "."), ("path", "/"))
            )
            scheme, port = self._filled(parts.get("protocol")), self._filled(parts.get("port"))
            query = text.partition("?")[2]
            text = (scheme and f"{scheme}://") + host.rstrip("/") + (port and f":{port}") + "/" + path.lstrip("/")
            text += query and f"?{query}"
        address, _, query = text.partition("?")
        if "query" in parts:
            query = "&".join(f"{name}={value}".replace("&", "%26") for name, value in self._pairs(parts["query"]))
        values = dict(self._pairs(parts.get("variable")))

        def path_value(match: re.Match[str]) -> str:
            value = values.get(match[1], "")
            is_wanted = not value or is_credential(match[1]) or re.fullmatch(r"<\w+>", value)
            return environment_mark(match[1]) if is_wanted and not MARK.search(value) else _escaped(value)

        return re.sub(r"(?<=/):([A-Za-z_][\w-]*)", path_value, address) + (query and f"?{query}")

    def _authorise(self, call: Call, auth: dict[str, Any]) -> None:
        kind = text_of(auth.get("type"))
        given = auth.get(kind)  # A map in 2.0, and a list of pairs in 2.1.
        settings = dict(self._pairs(given)) | {key: self._filled(value) for key, value in map_of(given).items()}
        if kind == "basic":
            call.basic = settings.get("username", ""), settings.get("password", "")
        elif kind in ("bearer", "oauth2", "jwt"):
            token = settings.get("token") or settings.get("accessToken") or environment_mark("token")
            call.headers.insert(0, ("Authorization", f"Bearer {token}"))
        elif kind == "apikey":
            name, value = settings.get("key") or "X-API-Key", settings.get("value", "")
            value = value if MARK.search(value) else environment_mark("api_key")
            if settings.get("in") == "query":
                call.url += ("&" if "?" in call.url else "?") + f"{_escaped(name)}={value}"
            else:
                call.headers.insert(0, (name, value))
        elif kind not in ("", "noauth"):
            self._skipped[f"uses of {plain_name(kind)} auth, which a plan cannot compute"] += 1

    def _body(self, body: dict[str, Any], headers: list[tuple[str, str]]) -> str | Upload | list[Part]:
        """Its usual type is added to `headers`, after any that the request has."""
        match body.get("mode"):
            case "raw" if text := self._filled(body.get("raw")):
                language = text_of(map_of(map_of(body.get("options")).get("raw")).get("language"))
                language = language or ("json" if text.lstrip()[:1] in "{[" else "")
                headers.append(("Content-Type", _LANGUAGES.get(language, "text/plain")))
                is_json = language == "json" and len(text) <= MOST_BODY_BYTES
                return _JSON_COMMENT.sub(lambda match: match[1] or "", text) if is_json else text
            case "urlencoded":
                headers.append(("Content-Type", "application/x-www-form-urlencoded"))
                pairs = self._pairs(body.get("urlencoded"))
                return "&".join(f"{_escaped(name)}={_escaped(value)}" for name, value in pairs)
            case "formdata":
                return [self._part(each) for each in _enabled(body.get("formdata"))]
            case "file":
                return file_beside(self._path, text_of(map_of(body.get("file")).get("src")))
            case "graphql":
                headers.append(("Content-Type", "application/json"))
                graphql = map_of(body.get("graphql"))
                query = json.dumps(self._filled(graphql.get("query")), ensure_ascii=False)
                given = graphql.get("variables")
                variables = self._filled(json.dumps(given, indent=1) if isinstance(given, dict) else given).strip()
                return f'{{"query": {query}, "variables": {variables or "{}"}}}'
        return ""

    def _part(self, entry: dict[str, Any]) -> Part:
        source = text_of(next(iter(list_of(entry.get("src"))), entry.get("src")))
        content = file_beside(self._path, source) if entry.get("type") == "file" else self._filled(entry.get("value"))
        return Part(self._filled(entry.get("key")), content, text_of(entry.get("contentType")))


def _segment(segment: object) -> str:
    return text_of(map_of(segment).get("value", segment))


def _example(item: dict[str, Any], statuses: list[int | str]) -> Reply | None:
    """The saved reply that the tests would accept. An example of an error does not say that one is expected."""
    for example in _enabled(item.get("response")):
        code = int(number_of(example.get("code")) or 0)
        if code in statuses or (200 <= code < 300 and statuses in ([], ["2xx"])):
            headers = [
                (text_of(each.get("key")), text_of(each.get("value"))) for each in _enabled(example.get("header"))
            ]
            body = text_of(example.get("body"))
            headers += [("Content-Type", "application/json")] * (json_in(body) is not None)
            return Reply(code, tuple(headers), body.encode() or None)
    return None
