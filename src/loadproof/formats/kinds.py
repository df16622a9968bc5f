"""What a file holds, told by its content and never by its name.

The marks are looked for in the text, which is not parsed. So a document that is cut short still has its kind, and its
own reader can say where it breaks.
"""

import gzip
import re
import zlib
from pathlib import Path
from typing import Literal

from loadproof.language.encodings import encoding_of_start
from loadproof.language.problems import PlanError, Problem

Kind = Literal["openapi", "har", "curl", "postman", "access-log", "goreplay"]

_START_BYTES = 2**18
_SEARCHED_BYTES = 2**26  # With sorted keys, the one that tells the kind can be the last.
_READABLE = (
    "Give an OpenAPI or Swagger document, a HAR file, curl commands, a Postman collection, "
    "an nginx or Apache access log, or a GoReplay file."
)
_HAR_START = re.compile(r'\s*\{\s*"log"\s*:\s*\{')
_CURL = re.compile(r"(?m)^[ \t]*(?:(?:\$|%|>|PS [^>\n]{0,200}>|[A-Z]:[^>\n]{0,200}>) *)?(?:\S{0,80}/)?curl(?:\.exe)?\s")
_YAML_DOCUMENT = re.compile(r"""(?m)^[ {]{0,8}["']?(?:openapi|swagger)["']?[ \t]*:\s{0,40}["']?\d""")


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def unpacked_start(path: Path, most_bytes: int) -> bytes:
    """The first bytes of a file, or of what gzip has packed in it."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            raise _refusal(path, "it is a pipe or a device, and has to be read twice. Save it as a file first.")
        with gzip.open(path) if is_packed(path) else path.open("rb") as file:
            return file.read(most_bytes)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise _refusal(path, "its gzip stream is damaged or cut short. Pack or copy it again.") from None
    except OSError as error:
        raise _refusal(path, f"it cannot be read: {error.strerror}. {_READABLE}") from None


def kind_of(path: Path) -> Kind:
    content = unpacked_start(path, _START_BYTES)
    start = _text(content)
    if not start.strip():
        raise _refusal(path, f"it is empty. {_READABLE}")
    if kind := _kind_of_start(start):
        return kind
    whole = start if len(content) < _START_BYTES else _text(unpacked_start(path, _SEARCHED_BYTES))
    if kind := _kind_of_structure(whole) or ("curl" if _CURL.search(start) else None):
        return kind
    raise _refusal(path, f"{_what_else(content, start)} {_READABLE}")


def _kind_of_start(start: str) -> Kind | None:
    from loadproof.formats.access_log import is_access_log
    from loadproof.formats.goreplay import is_goreplay

    if _HAR_START.match(start):
        return "har"
    if _CURL.match(re.sub(r"(?m)^#.*", "", start.replace("\r", "\n")).lstrip()):  # Its bodies can hold anything.
        return "curl"
    if is_goreplay(start):
        return "goreplay"
    # An example in a document's description can be a line of a log.
    return _kind_of_structure(start) or ("access-log" if is_access_log(start) else None)


def _kind_of_structure(text: str) -> Kind | None:
    def has(key: str, value: str) -> bool:
        return re.search(rf'"{key}"\s*:\s*{value}', text) is not None

    text = text.replace("\r", "\n")
    if not text.lstrip().startswith(("{", "[", "//", "/*")):
        return "openapi" if _YAML_DOCUMENT.search(text) else None
    if has("_postman_id", '"') or has("schema", r'"https?:\\?/\\?/schema\.(?:get)?postman\.com'):
        return "postman"
    if (has("(?:openapi|swagger)", r'"?\d') and has("(?:info|paths)", r"\{")) or _YAML_DOCUMENT.match(text.lstrip()):
        return "openapi"
    if has("log", r"\{") and has("entries", r"\["):
        return "har"
    return "postman" if has("item", r"\[") and has("request", '[{"]') and not has("paths", r"\{") else None


def _text(content: bytes) -> str:
    return content.decode(encoding_of_start(content) or "utf-8", "replace")


def _what_else(content: bytes, start: str) -> str:
    """Files that are often mistaken for the right one."""
    if content.startswith((b"PK\x03\x04", b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")):
        return "it is an archive, and only gzip is unpacked. Unpack it first."
    if re.match(r"\s*<(?:!doctype html|html|!--)", start, re.IGNORECASE):
        return "it is a web page. If that shows an API, save the JSON or YAML that the page loads."
    if '"_postman_variable_scope"' in start:
        return "it is a Postman environment. Export the collection instead."
    if re.search(r'(?m)^(?:journeys| *"journeys"):', start):
        return 'it is a plan already, for "loadproof run" or "loadproof review".'
    return "its content is of no kind that can be imported."


def _refusal(path: Path, message: str) -> PlanError:
    return PlanError([Problem(str(path), None, "", message)])
