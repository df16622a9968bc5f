"""The plan's sections for journeys and their steps."""

from typing import Annotated

from pydantic import AfterValidator, Field

from loadproof.plan.fields import (
    AlsoWrittenAs,
    Comparison,
    HeaderName,
    Headers,
    HeaderValue,
    Json,
    JsonPath,
    Label,
    Many,
    Name,
    OsText,
    Regex,
    Section,
    SomeSeconds,
    Status,
    Text,
    Think,
    matching,
    short_for,
)

METHODS = ("get", "post", "put", "patch", "delete", "head", "options")

_AS_TEXT = AlsoWrittenAs({"type": ["string", "number", "boolean"]})
Function = Annotated[OsText, matching(r".+\.py:[^\W\d]\w*", "a function in a file", "Write it like shop.py:buy.")]
Redirects = Annotated[int, Field(ge=0, le=50)]


def _not_empty(comparisons: tuple[str, ...]) -> tuple[str, ...]:
    if not comparisons:
        raise ValueError('this compares nothing. Write a comparison, such as "< 0.8".')
    return comparisons


class BasicAuth(Section):
    user: Text
    password: Text = ""


class Auth(Section):
    """One of basic and bearer."""

    basic: BasicAuth | None = None
    bearer: HeaderValue | None = None


class Expect(Section):
    """What a good reply is like."""

    status: Many[Status] = Field((), description="200, 2xx or a list. By default, any status below 400.")
    values: dict[JsonPath, Json] = Field({}, alias="json", description="JSONPath to the value found there.")
    numbers: dict[JsonPath, Annotated[Many[Comparison], AfterValidator(_not_empty)]] = Field(
        {}, description='JSONPath to what the number there must satisfy, such as "< 0.8".'
    )
    has: Many[JsonPath] = Field((), description="JSONPaths that must match something.")
    contains: Many[Text] = Field((), description="Text that the body must hold.")
    headers: dict[HeaderName, Text] = Field({}, description="Header to text that its value must hold.")


class Save(Section):
    """Where a value is in the reply. Text alone is a JSONPath."""

    path: JsonPath | None = Field(None, alias="json")
    header: HeaderName | None = None
    cookie: Text | None = None
    regex: Regex | None = Field(None, description="Searched in the body, or in the header if one is named.")
    decode: bool = Field(False, description="Undo its % escapes, as for a part of a URL or an escaped cookie.")


class Content(Section):
    """Text with templates, or a file that is sent as it is."""

    text: Text | None = None
    file: OsText | None = None


class Part(Content):
    filename: Text | None = None
    content_type: HeaderValue | None = None


class Poll(Section):
    """Send the request again until its expect holds. The whole wait is timed as one. Text alone is the timeout."""

    timeout: SomeSeconds = 30.0
    every: SomeSeconds = Field(0.25, description="The pause between a reply and the next try.")


class Step(Section):
    """One request, or a pause."""

    name: Label | None = None
    get: Text | None = None
    post: Text | None = None
    put: Text | None = None
    patch: Text | None = None
    delete: Text | None = None
    head: Text | None = None
    options: Text | None = None
    think: Think | None = Field(None, description="A pause: 1s, or a range such as [1s, 3s].")
    query: dict[str, Many[Text]] = {}
    headers: Headers = {}
    auth: Auth | None = None
    document: Json = Field(None, alias="json", description="A JSON body.")
    form: dict[str, Many[Text]] | None = None
    multipart: dict[str, Annotated[Part, short_for("text"), _AS_TEXT]] | None = None
    body: Annotated[Content, short_for("text"), _AS_TEXT] | None = None
    timeout: SomeSeconds | None = None
    redirects: Redirects | None = Field(None, description="How many to follow; 0 for none.")
    expect: Expect = Field(default_factory=Expect)
    poll: Annotated[Poll, short_for("timeout"), AlsoWrittenAs({"type": "string"})] | None = None
    save: dict[Name, Annotated[Save, short_for("json"), _AS_TEXT]] = {}

    @property
    def methods(self) -> list[str]:
        return [method for method in METHODS if getattr(self, method) is not None]

    @property
    def checks_body(self) -> bool:
        expect = self.expect
        return bool(expect.values or expect.numbers or expect.has or expect.contains or self.save)

    @property
    def url(self) -> str:
        return str(getattr(self, self.methods[0]))

    @property
    def label(self) -> str:
        """Its name, or else its method and path, without the parts that tend to hold secrets."""
        if self.name:
            return self.name
        scheme, slashes, rest = self.url.partition("?")[0].rpartition("://")
        host, slash, path = rest.partition("/")
        return f"{self.methods[0].upper()} {scheme}{slashes}{host.rpartition('@')[2]}{slash}{path}"[:200]


class Journey(Section):
    """What one user does."""

    weight: float = Field(1, ge=0, le=10**9, description="Its share among the journeys. 0 switches it off.")
    steps: tuple[Step, ...] = ()
    python: Function | None = Field(None, description="In place of steps: an async function, as file.py:function.")
