"""The kinds of value that a plan's keys take, each with its reading, its writing and its JSON Schema."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    PlainSerializer,
    WithJsonSchema,
)

from loadproof.language.comparisons import compile_comparison
from loadproof.language.jsonpath import compile_path
from loadproof.language.templates import NAME
from loadproof.language.units import exact_text, parse_byte_rate, parse_bytes, parse_rate, parse_seconds, parse_share
from loadproof.plan.tree import Plain

T = TypeVar("T")

MAX_SECONDS = 30 * 86400
MAX_SKEW_SECONDS = 10_000 * 86400
MAX_RATE = 10_000_000
MAX_USERS = 1_000_000


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
        defer_build=True,
    )


class AlsoWrittenAs:
    """Tells the JSON Schema about a short form that a validator expands."""

    def __init__(self, *schemas: dict[str, Any]) -> None:
        self._schemas = schemas

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [handler(schema), *self._schemas]}


class OrJustOne:
    """Tells the JSON Schema that a list may be written as its only item."""

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        whole = handler(schema)
        return {"anyOf": [whole, whole["items"]]}


def short_for(key: str) -> BeforeValidator:
    """Let a section be written as the value of its main key."""
    return BeforeValidator(lambda value: value if isinstance(value, Mapping | Section) else {key: value})


def typed_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): typed_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [typed_json(item) for item in value]
    if isinstance(value, Plain):
        return value.typed()
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"a {type(value).__name__} is not JSON. Use text, numbers, lists and maps.")


def _quantity(parse: Callable[[str], float], most: float, limit: str) -> BeforeValidator:
    def read(value: object) -> float:
        if not isinstance(value, str | int | float):
            raise ValueError(f"write one value with its unit, up to {limit}.")
        if (number := parse(str(value))) > most:
            raise ValueError(f'"{value}" is over the limit of {limit}. Use less.')
        return number

    return BeforeValidator(read)


def _written(unit: str) -> PlainSerializer:
    return PlainSerializer(lambda number: exact_text(number) + unit)


def _with_unit(example: str) -> WithJsonSchema:
    return WithJsonSchema({"anyOf": [{"type": "string", "pattern": r"^[0-9.]"}, {"const": 0}], "examples": [example]})


def _positive(number: float) -> float:
    if number <= 0:
        raise ValueError("this cannot be zero. Give a larger value.")
    return number


def matching(pattern: str, kind: str, advice: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f'"{text[:80]}" is not {kind}. {advice}')
        return text

    return AfterValidator(check)


def _path(text: str) -> str:
    if "{{" in text:
        raise ValueError("a JSONPath cannot hold a template. Put that in the expected value instead.")
    compile_path(text)
    return text


def _comparison(text: str) -> str:
    compile_comparison(text)
    return text.strip()


def _regex(text: str) -> str:
    try:
        re.compile(text)
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"this is not a regular expression ({error}). Use Python's syntax.") from None
    return text


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("this holds a NUL character. Remove it.")
    return text


def _command(value: object) -> object:
    words = value if isinstance(value, list | tuple) else [value]
    if not words or not all(isinstance(word, str | int | float) for word in words) or not str(words[0]).strip():
        raise ValueError("write a command: as text for sh, or as a list of a program and its arguments.")
    texts = tuple(_no_nul(str(word)) for word in words)
    return texts if words is value else texts[0]


def _think(value: object) -> object:
    if not isinstance(value, list | tuple):
        return value, value
    if len(value) != 2 or parse_seconds(str(value[0])) > parse_seconds(str(value[1])):
        raise ValueError("write one time, or the shortest and the longest, such as [1s, 3s].")
    return value


def _share(value: object) -> float:
    """A probability is as often written as a fraction of 1."""
    text = str(value).strip()
    is_fraction = isinstance(value, float) or re.fullmatch(r"0?\.[0-9]{1,30}|1(?:\.0*)?", text)
    share = float(text) if is_fraction else parse_share(text)
    if not 0 <= share <= 1:
        raise ValueError(f'"{text}" is out of range. Use 0% to 100%.')
    return share


def _skew(value: object) -> float:
    text = str(value).strip()
    seconds = parse_seconds(text[1:] if text[:1] in ("+", "-") else text)
    if not 0 < seconds <= MAX_SKEW_SECONDS:
        raise ValueError(f'"{text}" is out of range. Use a time of up to 10000d, such as 5m or -1h.')
    return -seconds if text.startswith("-") else seconds


_SCALAR = {"type": ["string", "number", "boolean"]}

Text = Annotated[str, WithJsonSchema(_SCALAR)]
OsText = Annotated[Text, AfterValidator(_no_nul)]
Json = Annotated[Any, BeforeValidator(typed_json)]
Many = Annotated[
    tuple[T, ...], BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value]), OrJustOne()
]
Seconds = Annotated[float, _quantity(parse_seconds, MAX_SECONDS, "30d"), _written("s"), _with_unit("30s")]
SomeSeconds = Annotated[Seconds, AfterValidator(_positive)]
Rate = Annotated[float, _quantity(parse_rate, MAX_RATE, "10,000,000/s"), _written("/s"), _with_unit("200/s")]
SomeRate = Annotated[Rate, AfterValidator(_positive)]
BytesOrZero = Annotated[int, _quantity(parse_bytes, 2**40, "1024GiB"), _written("B"), _with_unit("10MiB")]
Bytes = Annotated[BytesOrZero, AfterValidator(_positive)]
ByteRate = Annotated[
    int,
    _quantity(parse_byte_rate, 2**40, "1024GiB/s"),
    AfterValidator(_positive),
    _written("B/s"),
    _with_unit("100kB/s"),
]
Share = Annotated[
    float,
    BeforeValidator(_share),
    PlainSerializer(lambda share: f"{exact_text(round(share * 100, 10))}%"),
    WithJsonSchema({"type": ["string", "number"], "examples": ["50%"]}),
]
Skew = Annotated[float, BeforeValidator(_skew), _written("s"), WithJsonSchema({"type": "string", "examples": ["-5m"]})]
Port = Annotated[int, Field(ge=1, le=65535)]
Think = Annotated[tuple[Seconds, Seconds], BeforeValidator(_think), AlsoWrittenAs({"type": ["string", "number"]})]
Name = Annotated[str, matching(NAME, "a name", "Begin with a letter, and use letters, digits, _ and -.")]
Label = Annotated[Text, matching(r"[^\x00-\x1f\x7f-\x9f]{1,200}", "a name", "Use one line of up to 200 characters.")]
HeaderName = Annotated[str, matching(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+", "a header name", "Use letters, digits and -.")]
HeaderValue = Annotated[Text, matching(r"[^\x00-\x08\x0a-\x1f\x7f]*", "a header value", "Keep it on one line.")]
VariableName = Annotated[str, matching(r"[^=\0]+", "a variable's name", "Leave out the =.")]
Status = Annotated[
    str,
    matching(r"[1-5](?:[0-9][0-9]|xx)", "a status", "Write 200, 2xx, or a list such as [200, 404]."),
    WithJsonSchema({"type": ["integer", "string"]}),
]
JsonPath = Annotated[str, AfterValidator(_path)]
Comparison = Annotated[str, AfterValidator(_comparison)]
Regex = Annotated[Text, AfterValidator(_regex)]
Command = Annotated[
    str | tuple[str, ...],
    BeforeValidator(_command),
    WithJsonSchema({"anyOf": [_SCALAR, {"type": "array", "items": _SCALAR, "minItems": 1}]}),
]
Headers = dict[HeaderName, HeaderValue]
