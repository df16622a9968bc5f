"""The requests that hurt, beside an easy read: the widest page, no match at all, the last page, and an export."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from typing import Any

from loadproof.authoring.from_document import reasons
from loadproof.authoring.from_document.replies import Replies, good_responses
from loadproof.authoring.from_document.requests import Request
from loadproof.authoring.from_document.shapes import Shapes, type_of
from loadproof.authoring.from_document.words import escaped, joined, word_set, words_of
from loadproof.formats.openapi import Operation, Parameter

_SIZES = word_set("limit perpage pagesize pagelimit size count top maxresults maxitems take rows")
_OFFSETS = word_set("offset skip start startindex startat pageoffset")
_PAGES = word_set("page pagenumber pageno pagenum pageindex")
_SEARCHES = word_set("q search keyword keywords term searchterm text query")
_FILTERS = word_set("name title username id")
_TOTALS = ("total", "total_count", "total_items", "total_elements", "count")
_LAST_PAGES = ("total_pages", "last_page", "page_count", "pages", "num_pages")
_EXPORTS = word_set("export exports download report reports")
_EXPORT_TYPES = ("text/csv", "text/tab-separated-values", "application/pdf", "application/zip", "application/x-ndjson")

_WIDEST = 1000
_WIDE = 100  # Where the document names no maximum. Services seldom refuse it.
_DEEP_OFFSET = 10_000
_DEEP_PAGE = 100


def is_export(operation: Operation) -> bool:
    offered = [media.type for response in good_responses(operation) for media in response.media]
    is_named = not _EXPORTS.isdisjoint(words_of(operation.path.rpartition("/")[2]))
    return operation.method == "GET" and (is_named or (bool(offered) and set(offered) <= set(_EXPORT_TYPES)))


class Searches:
    def __init__(self, shapes: Shapes, replies: Replies) -> None:
        self._shapes = shapes
        self._replies = replies

    def beside(self, read: Request) -> Iterator[Request]:
        """They follow `read` in its journey, and may have it save a value."""
        if read.operation.method != "GET":
            return
        plain = deepcopy(read.step)
        plain.pop("save", None)
        base = replace(read, step=plain)
        yield from self._wide(base)
        yield from self._empty(base)
        yield from self._last_page(base, read)
        yield from self._exports(base)

    def _wide(self, read: Request) -> Iterator[Request]:
        query: dict[str, Any] = {}
        if size := self._parameter(read, _SIZES, "integer"):
            flat = self._shapes.usual(size.schema)
            top = flat.get("maximum", flat.get("exclusiveMaximum", _WIDE + 1) - 1)
            listed = [one for one in flat.get("enum", ()) if type(one) is int]
            query |= self._first_valid(size, max(listed, default=min(int(top), _WIDEST)))
        if search := self._parameter(read, _SEARCHES, "string"):
            query |= self._first_valid(search, "e", "er", "ing")
        if query:
            yield _variant(read, "wide", query)

    def _empty(self, read: Request) -> Iterator[Request]:
        search = self._parameter(read, _SEARCHES, "string")
        if search is None and self._replies.is_list(read.operation):
            search = self._parameter(read, _FILTERS, "string")
        if search and (query := self._first_valid(search, "zqxnomatch", "zqx")):
            yield _variant(read, "no match", query, may_be_empty=True)

    def _last_page(self, read: Request, first: Request) -> Iterator[Request]:
        offset, page = self._parameter(read, _OFFSETS, "integer"), self._parameter(read, _PAGES, "integer")
        parameter = offset or page
        if parameter is None:
            return
        flat = self._shapes.usual(parameter.schema)
        total = self._replies.field(read.operation, _TOTALS if offset else _LAST_PAGES)
        # A list with no items has no pages, and page 0 is seldom valid.
        if total and not {"maximum", "exclusiveMaximum"} & flat.keys():
            first.step.setdefault("save", {})["list_end"] = total
            last = _variant(read, "last page", {escaped(parameter.name): "{{list_end}}"}, may_be_empty=True)
            yield last if offset else replace(last, comment="The list must not be empty.")
            return
        deep = _DEEP_OFFSET if offset else _DEEP_PAGE
        if query := self._first_valid(parameter, deep, int(flat.get("maximum", deep))):
            last = _variant(read, "deep page", query, may_be_empty=True)
            yield last if offset or read.operation.documents("404") else replace(last, doubts=[reasons.NO_LAST_PAGE])

    def _exports(self, read: Request) -> Iterator[Request]:
        offered = [media.type for response in good_responses(read.operation) for media in response.media]
        kind = next((kind for kind in _EXPORT_TYPES if kind in offered), None)
        form = self._parameter(read, word_set("format output"), "string", listed=True)
        query = self._first_valid(form, "csv", "CSV", "xlsx", "pdf") if form else {}
        if query or (kind and kind != read.step.get("headers", {}).get("Accept", kind)):
            export = _variant(read, "export", query)
            export.step["expect"].pop("has", None)
            export.step["headers"] = export.step.get("headers", {}) | {"Accept": "*/*" if query else kind}
            if not query:
                export.step["expect"]["headers"] = {"Content-Type": kind}
            yield export

    def _parameter(self, read: Request, names: frozenset[str], kind: str, listed: bool = False) -> Parameter | None:
        for parameter in read.operation.parameters:
            if parameter.place == "query" and joined(parameter.name) in names:
                flat = self._shapes.usual(parameter.schema)
                is_plain = kind != "string" or ("format" not in flat and ("enum" in flat) == listed)
                if type_of(flat) == kind and is_plain:
                    return parameter
        return None

    def _first_valid(self, parameter: Parameter, *values: Any) -> dict[str, Any]:
        valid = [value for value in values if self._shapes.accepts(parameter.schema, value)]
        return {escaped(parameter.name): valid[0]} if valid else {}


def _variant(read: Request, kind: str, query: dict[str, Any], may_be_empty: bool = False) -> Request:
    """Its name keeps its figures apart from those of the easy read."""
    step = deepcopy(read.step)
    path = step.pop("get")
    query = step.pop("query", {}) | query
    expect = step.setdefault("expect", {})
    expect.pop("json", None)
    if may_be_empty and read.operation.documents("404") and "status" in expect:
        statuses = expect["status"] if isinstance(expect["status"], list) else [expect["status"]]
        step["expect"] = {"status": [*statuses, 404]}
    name = f"GET {path.replace('{{', '{').replace('}}', '}')[-170:]}, {kind}"
    return Request(read.operation, {"name": name, "get": path} | ({"query": query} if query else {}) | step)
