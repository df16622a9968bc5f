"""A document to an `Api`. Real documents break the rules in small ways, so what makes sense is kept."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from loadproof.formats.openapi.model import Api, Body, Link, Media, Operation, Parameter, Response, Schema, Scheme
from loadproof.formats.openapi.references import Located, References, UnreadError, pointer_keys
from loadproof.formats.openapi.schemas import Schemas
from loadproof.formats.structured import read_structured
from loadproof.language.problems import PlanError, Problem

MAX_OPERATIONS = 20_000
MAX_PARTS = 500_000  # Parameters, responses and the like, counted for each operation that refers to them.
MAX_PATH = 1000

_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace")
_STYLES = {"path": "simple", "header": "simple", "query": "form", "cookie": "form"}
_COLLECTION_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


def read_api(path: Path) -> Api:
    return api_of(read_structured(path), path)


def api_of(document: Any, path: Path) -> Api:
    """The API of a document that was read from `path`."""
    root = _map(document)
    key = "swagger" if "swagger" in root else "openapi"
    if key not in root:
        message = 'this is not an API document: it has no key "openapi" or "swagger". Name the main file of the API.'
        raise PlanError([Problem(str(path), None, "", message)])
    version = _text(root[key])[:20]
    if not re.match(r"2(\.0|$)" if key == "swagger" else r"3(\.\d|$)", version):
        message = f'version "{version}" is not supported. Convert the document to OpenAPI 3.1, 3.0 or Swagger 2.0.'
        raise PlanError([Problem(str(path), None, key, message)])
    return _Reader(root, path).api(f"{'Swagger' if key == 'swagger' else 'OpenAPI'} {version}")


class _Reader:
    def __init__(self, root: dict[str, Any], path: Path) -> None:
        self._root = root
        self._source = str(path)
        self._is_swagger = "swagger" in root
        self._references = References(path, root)
        self._schemas = Schemas(self._references)
        self._parts = 0
        defined = _map(root.get("securityDefinitions")) | _map(_map(root.get("components")).get("securitySchemes"))
        self._schemes = {name: _scheme(name, one.value) for name, one in self._each(defined, self._references.main)}

    def api(self, version: str) -> Api:
        operations = tuple(islice(self._operations(), MAX_OPERATIONS + 1))
        if len(operations) > MAX_OPERATIONS:
            raise self._too_large(f"{MAX_OPERATIONS:,} operations")
        title = _text(_map(self._root.get("info")).get("title"))
        schemas = self._schemas.definitions()
        if webhooks := _map(self._root.get("webhooks")):
            self._references.unread["a webhook, which the service sends and does not answer"] += len(webhooks)
        return Api(title, version, operations, schemas, tuple(self._schemes.values()), dict(self._references.unread))

    def _operations(self) -> Iterator[Operation]:
        for _, paths in self._each({"paths": self._root.get("paths")}, self._references.main):
            for path, item in self._each({k: v for k, v in paths.value.items() if k[:2] != "x-"}, paths.file):
                if len(path) > MAX_PATH:
                    self._references.unread[f"a path of more than {MAX_PATH:,} characters"] += 1
                    continue
                methods = {method: item.value[method] for method in _METHODS if method in item.value}
                for method, source in self._each(methods, item.file):
                    yield self._operation(method.upper(), path, item, source)

    def _operation(self, method: str, path: str, item: Located, source: Located) -> Operation:
        own = source.value
        base = self._base_path(own, item.value)
        path = base + "/" + path.partition("#")[0].lstrip("/")
        unread: list[str] = []
        declared = {
            (_text(one.value.get("in")).strip().lower(), _text(one.value.get("name"))): one
            for holder in (item, source)
            for _, one in self._each(dict(enumerate(_list(holder.value.get("parameters")))), holder.file, unread)
        }
        for name in re.findall(r"\{([^{}/]+)\}", path):
            declared.setdefault(("path", name), Located({}, source.file))
        return Operation(
            method=method,
            path=path,
            base_path=base,
            id=_text(own.get("operationId")),
            summary=_text(own.get("summary")),
            tags=tuple(map(_text, self._counted(own.get("tags")))),
            deprecated=own.get("deprecated") is True,
            parameters=tuple(self._parameter(*key, one) for key, one in declared.items() if key[0] in _STYLES),
            body=self._swagger_body(own, declared) if self._is_swagger else self._body(source, unread),
            responses=tuple(self._responses(source, base)),
            security=self._security(own.get("security", self._root.get("security"))),
            unread=tuple(dict.fromkeys(unread)),
        )

    def _base_path(self, *holders: dict[str, Any]) -> str:
        url = _text(self._root.get("basePath"))
        if servers := next(filter(None, (_list(one.get("servers")) for one in (*holders, self._root))), None):
            server = _map(servers[0])
            variables = _map(server.get("variables"))
            url = _text(server.get("url"))[:MAX_PATH]
            url = re.sub(r"\{([^{}]*)\}", lambda name: _text(_map(variables.get(name[1])).get("default"))[:200], url)
            url = re.sub(r"^(?:[^/]*//[^/]*|localhost[^/]*|[^/]+[.:][A-Za-z0-9]{2,}(?=/|$))", "", url)
        segments = re.split(r"[?#]", url[:MAX_PATH])[0].split("/")
        return "".join(f"/{segment}" for segment in segments if segment.strip("."))

    def _parameter(self, place: str, name: str, located: Located) -> Parameter:
        source, file = located
        style = _text(source.get("style")) or _STYLES[place]
        explode = source.get("explode", style == "form") is True
        if content := self._content(source, file):
            schema, style = content[0].schema, "json" if content[0].is_json else style
        elif "schema" in source:
            schema = self._with_examples(source, file)
        else:
            schema = self._schemas.convert(source, file)
            style = _COLLECTION_STYLES.get(_text(source.get("collectionFormat")), style)
            explode = source.get("collectionFormat") == "multi"
        return Parameter(name, place, place == "path" or source.get("required") is True, schema, style, explode)

    def _body(self, operation: Located, unread: list[str]) -> Body | None:
        for _, (source, file) in self._each({0: operation.value.get("requestBody")}, operation.file, unread):
            if media := self._content(source, file):
                return Body(source.get("required") is True, media)
        return None

    def _swagger_body(self, operation: dict[str, Any], declared: dict[tuple[str, str], Located]) -> Body | None:
        types = self._media_types(operation, "consumes")
        for (place, _), (source, file) in declared.items():
            if place == "body":
                schema = self._with_examples(source, file)
                return Body(source.get("required") is True, tuple(Media(kind, schema) for kind in types))
        fields = {name: one for (place, name), one in declared.items() if place == "formdata"}
        if not fields:
            return None
        properties = {name: self._schemas.convert(*one) for name, one in fields.items()}
        required = [name for name, one in fields.items() if one.value.get("required") is True]
        has_file = any(one.get("format") == "binary" for one in properties.values())
        kind = _MULTIPART if has_file or (_MULTIPART in types and _FORM not in types) else _FORM
        form = {"type": ["object"], "properties": properties, "required": required}
        return Body(bool(required), (Media(kind, form),))

    def _responses(self, operation: Located, base: str) -> Iterator[Response]:
        for status, (source, file) in self._each(_map(operation.value.get("responses")), operation.file, keep=True):
            if not re.fullmatch(r"[1-5](?:[0-9][0-9]|xx)|default", status.lower()):
                continue
            if self._is_swagger:
                schema = self._schemas.convert(source.get("schema"), file)
                media = tuple(Media(kind, schema) for kind in self._media_types(operation.value, "produces"))
            else:
                media = self._content(source, file)
            headers = tuple(name.lower() for name in self._counted(list(_map(source.get("headers")))))
            links = self._each(_map(source.get("links", source.get("x-links"))), file)
            yield Response(status.lower(), media, headers, tuple(self._link(one.value, base) for _, one in links))

    def _link(self, source: dict[str, Any], base: str) -> Link:
        keys = pointer_keys(unquote(_text(source.get("operationRef"))[: 3 * MAX_PATH].partition("#")[2]))
        operation = (keys[2].upper(), base + keys[1]) if len(keys) == 3 else None
        given = _map(source.get("parameters"))
        parameters = {name: _text(given[name]) for name in self._counted(list(given))}
        return Link(_text(source.get("operationId")), operation, parameters)

    def _content(self, holder: dict[str, Any], file: Path) -> tuple[Media, ...]:
        content = self._each(_map(holder.get("content")), file)
        return tuple(Media(_media_type(kind), self._with_examples(*one)) for kind, one in content)

    def _with_examples(self, holder: dict[str, Any], file: Path) -> Schema:
        schema = self._schemas.convert(holder.get("schema"), file)
        named = (one.value for _, one in self._each(_map(holder.get("examples")), file))
        examples = [holder[key] for key in ("example", "x-example") if key in holder]
        examples += [one["value"] for one in named if "value" in one]
        return {**schema, "examples": [*examples, *schema.get("examples", ())[:10]]} if examples else schema

    def _media_types(self, operation: dict[str, Any], key: str) -> list[str]:
        written = self._counted(operation.get(key, self._root.get(key)))
        return [_media_type(_text(kind)) for kind in written] or ["application/json"]

    def _security(self, choices: Any) -> tuple[tuple[Scheme, ...], ...]:
        return tuple(
            tuple(self._schemes.get(name, Scheme(name, "undefined")) for name in self._counted(list(_map(choice))))
            for choice in self._counted(choices)
        )

    def _each(
        self, parts: dict[Any, Any], file: Path, unread: list[str] | None = None, *, keep: bool = False
    ) -> Iterator[tuple[Any, Located]]:
        """Each part, with its references followed. One that cannot be read is dropped, or kept as an empty one."""
        for key in self._counted(list(parts)):
            try:
                yield key, self._references.followed(parts[key], file)
            except UnreadError as error:
                if unread is not None:
                    unread.append(str(error))
                if keep:
                    yield key, Located({}, file)

    def _counted(self, parts: Any) -> list[Any]:
        self._parts += len(_list(parts))
        if self._parts > MAX_PARTS:
            raise self._too_large(f"{MAX_PARTS:,} parameters, responses and other parts")
        return _list(parts)

    def _too_large(self, limit: str) -> PlanError:
        message = f"the document is over the limit of {limit}. Import a part of the API."
        return PlanError([Problem(self._source, None, "paths", message)])


def _scheme(name: str, source: dict[str, Any]) -> Scheme:
    kind = _text(source.get("type")).lower()
    if kind == "apikey":
        return Scheme(name, "key", _text(source.get("in")), _text(source.get("name")))
    if kind == "http":
        return Scheme(name, _text(source.get("scheme")).lower())
    return Scheme(name, "bearer" if kind in ("oauth2", "openidconnect") else kind)


def _media_type(text: str) -> str:
    return text[:200].partition(";")[0].strip().lower()


def _map(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _text(value: Any) -> str:
    return str(value) if isinstance(value, str | int | float) else ""
