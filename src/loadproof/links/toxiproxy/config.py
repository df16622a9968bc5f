"""Toxiproxy's config file: the list that /populate takes."""

import json
from pathlib import Path

from loadproof.language.encodings import decode_text
from loadproof.language.problems import PlanError, Problem
from loadproof.links.toxiproxy.fields import ApiError, Fields
from loadproof.links.toxiproxy.proxies import Proxies, read_settings

_LARGEST_BYTES = 2**20
_SHAPE = 'Write a list, like [{"name": "redis", "listen": "127.0.0.1:26379", "upstream": "127.0.0.1:6379"}].'


def populate(proxies: Proxies, path: Path) -> None:
    """No port is opened unless every entry is sound."""
    problems = []
    wanted = []
    for index, entry in enumerate(_entries(path)):
        try:
            wanted.append(read_settings(Fields(entry), proxies.reach))
        except ApiError as error:
            problems.append(_problem(path, index, error))
    for index, settings in enumerate([] if problems else wanted):
        try:
            proxies.add_or_replace(settings)
        except ApiError as error:
            problems.append(_problem(path, index, error))
    if problems:
        raise PlanError(problems)


def _problem(path: Path, index: int, error: ApiError) -> Problem:
    return Problem(str(path), None, f"[{index}].{error.key}".removesuffix("."), error.fix)


def _entries(path: Path) -> list[object]:
    line = None
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_BYTES + 1)
        if len(content) > _LARGEST_BYTES:
            message = "it is over the limit of 1 MiB. Check that --config names the right file."
        elif isinstance(entries := json.loads(decode_text(content)), list):
            return entries
        else:
            message = f"it is not a list of proxies. {_SHAPE}"
    except OSError as error:
        message = f"it cannot be read ({error.strerror}). Check the path after --config."
    except json.JSONDecodeError as error:
        line, message = error.lineno, f"it is not JSON ({error.msg.lower()}, at column {error.colno}). {_SHAPE}"
    except (ValueError, RecursionError):
        message = f"it is not JSON. {_SHAPE}"
    raise PlanError([Problem(str(path), line, "", message)])
