"""Stand-ins for the variables that a plan names, so that a review needs none and is the same on every machine."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loadproof.language.encodings import decode_text
from loadproof.plan.steps import METHODS
from loadproof.plan.tree import Keys, Map

_VARIABLE = re.compile(r"\{\{ *env\.([\w-]+) *\}\}")
_ANY = "1"  # It fits as a port, a host, a count and text.
_URL = "http://127.0.0.1:1"
_AT_THE_START = dict.fromkeys(("target", *METHODS), _URL) | {"postgres": "postgresql://127.0.0.1:1/1"}


def leaves(node: object, keys: Keys = ()) -> Iterator[tuple[Keys, str]]:
    """Every scalar of a plan's tree."""
    if isinstance(node, str):
        yield keys, node
    elif isinstance(node, dict | list):
        for key, item in node.items() if isinstance(node, dict) else enumerate(node):
            yield from leaves(item, (*keys, key))


@contextmanager
def standing_in(root: Map, folder: Path) -> Iterator[None]:
    """The checks of a plan read the process's environment, so that is where these go."""
    values = _stand_ins(root, folder)
    before = {name: os.environ[name] for name in values if name in os.environ}
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


def _stand_ins(root: Map, folder: Path) -> dict[str, str]:
    names = _VARIABLE.findall(repr(root))  # Keys can hold templates too.
    addresses = {}
    for keys, text in leaves(root):
        if keys[-1] == "variable" and re.fullmatch(r"\w+", text):  # The fault unset_env needs it to be there.
            names.append(text)
        if "files" in keys[-2:] and "services" in keys:
            with suppress(OSError, ValueError):  # The plan's checks report that.
                names += _VARIABLE.findall(decode_text((folder / text).read_bytes()))
        if first := _VARIABLE.match(text):
            if keys[-1] in _AT_THE_START:
                has_port = text[first.end() :].startswith(":")
                addresses[first[1]] = _AT_THE_START[str(keys[-1])].removesuffix(":1" * has_port)
            elif "links" in keys[-3:-1] and first.end() == len(text):
                addresses[first[1]] = "127.0.0.1:1"
    return dict.fromkeys(names, _ANY) | addresses
