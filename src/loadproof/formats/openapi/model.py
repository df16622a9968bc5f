"""What an API document says, in the same terms whatever its version."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

# JSON Schema 2020-12, with well-formed keywords only. `type` is always a list, and a subschema always a map.
# Every `$ref` is DEFINITIONS and a key of `Api.schemas`, so a schema is finite even where it is circular.
Schema = Mapping[str, Any]

DEFINITIONS = "#/$defs/"
UNREAD = "x-unread"  # In a schema that stands for a `$ref` which was not followed: the reason.


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str  # path, query, header or cookie
    required: bool
    schema: Schema  # With the parameter's own examples first among its `examples`.
    style: str  # As in OpenAPI 3; also tabDelimited, and json for a value that is sent as JSON text.
    explode: bool


@dataclass(frozen=True)
class Media:
    type: str  # In lower case, without parameters such as the charset.
    schema: Schema

    @property
    def is_json(self) -> bool:
        return self.type.endswith(("/json", "+json"))


@dataclass(frozen=True)
class Body:
    required: bool
    media: tuple[Media, ...]


@dataclass(frozen=True)
class Link:
    """Parts of a reply that are parameters of another operation, which is named in one of two ways."""

    operation_id: str
    operation: tuple[str, str] | None  # Its method and path.
    parameters: Mapping[str, str]  # Runtime expressions, such as $response.body#/id.


@dataclass(frozen=True)
class Response:
    status: str  # 200, 2xx or default
    media: tuple[Media, ...]
    headers: tuple[str, ...]  # In lower case.
    links: tuple[Link, ...]


@dataclass(frozen=True)
class Scheme:
    """A way to present credentials. OAuth 2 and OpenID Connect are `bearer`."""

    name: str
    kind: str  # basic, bearer, key, or another that the document names, such as digest
    place: str = "header"
    parameter: str = "Authorization"


@dataclass(frozen=True)
class Operation:
    method: str  # In capitals.
    path: str  # With the base path, and {name} for each parameter.
    base_path: str
    id: str
    summary: str
    tags: tuple[str, ...]
    deprecated: bool
    parameters: tuple[Parameter, ...]
    body: Body | None
    responses: tuple[Response, ...]
    security: tuple[tuple[Scheme, ...], ...]  # Any one of these will do, with all of its schemes.
    unread: tuple[str, ...]  # Why parameters or a body of it are missing here.

    def documents(self, status: str) -> bool:
        return any(response.status == status for response in self.responses)


@dataclass(frozen=True)
class Api:
    """It holds no host: where traffic goes is never the document's choice."""

    title: str
    version: str  # Of the format, such as "OpenAPI 3.1.0".
    operations: tuple[Operation, ...]
    schemas: Mapping[str, Schema]
    schemes: tuple[Scheme, ...]
    unread: Mapping[str, int]  # How many parts of the document were not read, for each reason.

    def referred(self, reference: str) -> Schema:
        return self.schemas[reference.removeprefix(DEFINITIONS)]

    def standalone(self, schema: Schema) -> Schema:
        """The schema with all that it refers to, for a validator."""
        return {**schema, "$defs": self.schemas}
