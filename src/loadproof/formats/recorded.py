"""What the readers of HAR files, curl commands and Postman collections share.

Their text can hold variables, and also braces that are only text. So a variable is not written `{{name}}` here, but
between two noncharacters, which Unicode sets aside for a program's own use and which are removed from all input.
"""

import json
import re
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from loadproof.formats.exchanges import Reply
from loadproof.language.encodings import decode_text
from loadproof.language.problems import PlanError, Problem

MARK = re.compile("\ufdd0([^\ufdd0\ufdd1]*)\ufdd1")
MOST_BODY_BYTES = 2**20

_UNFIT = re.compile("[\ufdd0\ufdd1\ud800-\udfff]")
_UNFIT_ESCAPE = re.compile(r"\\u(?:fdd[01]|d[89a-f])", re.I)
_MOST_DEPTH = 100


class Upload(NamedTuple):
    name: str
    content: bytes | None = None  # None if it is not at hand.


class Part(NamedTuple):
    name: str
    content: str | Upload
    content_type: str = ""


@dataclass
class Call:
    """A request, with what its author or its recording says about the reply."""

    method: str
    url: str
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: str | Upload | list[Part] = ""
    basic: tuple[str, str] | None = None
    reply: Reply | None = None
    at: float | None = None
    seconds: float = 0.0
    name: str = ""
    folder: str = ""
    statuses: list[int | str] = field(default_factory=list)
    saves: dict[str, dict[str, str]] = field(default_factory=dict)  # As a plan's `save` has them.
    follows: bool = True  # Whether redirects are followed.

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key.lower() == name), "")


def mark(name: str) -> str:
    return f"\ufdd0{name}\ufdd1"


@lru_cache(4096)
def plain_name(text: str) -> str:
    """`X-CSRFToken` and `orderId` as names that a template can hold: `x_csrftoken` and `order_id`."""
    name = "_".join(re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", text).lower()))[:60]
    return name if name[:1].isalpha() else f"value_{name}".rstrip("_")


def words_of(text: str) -> list[str]:
    return plain_name(text).split("_") if len(text) < 50 else re.findall("[a-z0-9]+", text.lower())


def environment_mark(name: str) -> str:
    return mark(f"env.{plain_name(name).upper()}")


def fit(text: str) -> str:
    return _UNFIT.sub("\ufffd", text)


def refusal(path: Path, message: str, line: int | None = None) -> PlanError:
    return PlanError([Problem(str(path), line, "", message)])


def read_text(path: Path, most_bytes: int, remedy: str) -> str:
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise refusal(path, f"it has {size / 2**20:,.1f} MiB, and the limit is {most_bytes >> 20} MiB. {remedy}")
        return fit(decode_text(path.read_bytes()))
    except OSError as error:
        raise refusal(path, f"it cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeError:
        raise refusal(path, "it is not text. Save it as UTF-8.") from None


def read_json(path: Path, most_bytes: int, remedy: str) -> Any:
    text = read_text(path, most_bytes, remedy)
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        message = f"it is not JSON ({error.msg}, column {error.colno}). If it was cut short, export it again."
        raise refusal(path, message, error.lineno) from None
    except (ValueError, RecursionError):
        raise refusal(path, "its JSON is nested too deeply, or has too long a number. Export it again.") from None


def json_in(text: str) -> Any:
    """The map or list that a body spells. None if it is anything else, or could not be written out again."""
    try:
        document = json.loads(text.removeprefix("\ufeff"))
        written = json.dumps(document, allow_nan=False, ensure_ascii=False)
        written.encode()
    except (ValueError, RecursionError):
        return None
    forges_marks = _UNFIT_ESCAPE.search(text) and len(_UNFIT.findall(written)) != len(_UNFIT.findall(text))
    level = [document]
    for _ in range(_MOST_DEPTH):
        level = [item for each in level for item in (each.values() if isinstance(each, dict) else list_of(each))]
    return document if isinstance(document, dict | list) and not level and not forges_marks else None


def file_beside(recording: Path, name: str) -> Upload:
    """A recording may come from a stranger, so it can name only visible files in or below its own folder."""
    label = re.split(r"[\\/]", name)[-1]
    try:
        folder = recording.resolve().parent
        path = (folder / name).resolve()
        is_visible = not any(part.startswith(".") for part in path.relative_to(folder).parts)
        if is_visible and path.is_file() and path.stat().st_size <= MOST_BODY_BYTES:
            return Upload(label, path.read_bytes())
    except (OSError, ValueError, RuntimeError):
        pass
    return Upload(label)


def text_in(content: bytes | None) -> str | None:
    """None for what is missing or binary."""
    try:
        return None if content is None or b"\0" in content else fit(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        return None


def map_of(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def list_of(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text_of(value: object) -> str:
    if isinstance(value, str):
        return fit(value)
    return json.dumps(value) if isinstance(value, int | float) else ""


def number_of(value: object) -> float | None:
    """Some exporters write numbers as text. None unless it could be a status or a time."""
    try:
        number = float(text_of(value))
    except ValueError:
        return None
    return number if 0 <= number < 1e12 else None
