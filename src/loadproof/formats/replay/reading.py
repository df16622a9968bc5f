"""The requests of any file that can be replayed."""

import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from loadproof.formats.access_log import read_access_log
from loadproof.formats.exchanges import Exchange
from loadproof.formats.goreplay import read_goreplay
from loadproof.formats.har import MOST_BYTES, read_har
from loadproof.formats.kinds import Kind, is_packed, kind_of, unpacked_start
from loadproof.formats.log_fields import path_and_query
from loadproof.formats.log_files import refusal
from loadproof.language.problems import PlanError

_REPLAYABLE = "Give an nginx or Apache access log, a GoReplay file or a HAR file."


def replayable_kind(path: Path) -> Kind:
    try:
        kind = kind_of(path)
    except PlanError as error:
        cause, is_about_kinds, _ = error.problems[0].message.partition(" Give an OpenAPI")
        advice = _REPLAYABLE if path.exists() else "Paths start from the plan's folder."
        raise refusal(path, f"{cause.replace('imported', 'replayed')} {advice}" if is_about_kinds else cause) from None
    if kind not in ("access-log", "goreplay", "har"):
        raise refusal(
            path, f'it has no timing to replay. Make journeys of it with "loadproof init --from". {_REPLAYABLE}'
        )
    return kind


def read_exchanges(path: Path, kind: Kind, skipped: Counter[str]) -> Iterator[Exchange]:
    """Each `url` is a path and query. Those of a HAR file have their site as `name`."""
    if kind == "har":
        return _from_har(path, skipped)
    return (read_goreplay if kind == "goreplay" else read_access_log)(path, skipped)


def _from_har(path: Path, skipped: Counter[str]) -> Iterator[Exchange]:
    for exchange in _from_packed_har(path, skipped) if is_packed(path) else read_har(path, skipped):
        url, site = path_and_query(exchange.url), _site(exchange.url)
        if url and site:
            yield exchange._replace(url=url, name=site)
        else:
            skipped["entries whose URL cannot be read"] += 1


def _from_packed_har(path: Path, skipped: Counter[str]) -> Iterator[Exchange]:
    """The unpacked copy holds credentials, so it never has a name on disk."""
    with tempfile.TemporaryFile() as copy:
        copy.write(unpacked_start(path, MOST_BYTES + 1))
        copy.seek(0, os.SEEK_SET)
        try:
            return read_har(Path(f"/dev/fd/{copy.fileno()}"), skipped)
        except PlanError as error:
            raise PlanError(replace(problem, source=str(path)) for problem in error.problems) from None


def _site(url: str) -> str:
    """www.example.com and api.example.com are one site."""
    try:
        labels = (urlsplit(url).hostname or "").split(".")
    except ValueError:
        return ""
    if labels[-1].isdigit():
        return ".".join(labels)
    has_long_suffix = (
        len(labels) > 2 and len(labels[-1]) == 2 and labels[-2] in ("co", "com", "org", "net", "ac", "gov")
    )
    return ".".join(labels[-3 if has_long_suffix else -2 :])
