"""A plan, or a part of one, as one line for each value."""

import json
from collections.abc import Iterator, Mapping

_OF_THE_WORK = ("load", "journeys", "data", "faults", "capacity")


def flattened(node: object, key: str = "") -> Iterator[tuple[str, str]]:
    """Keys are written as `--set` takes them. A list of plain values is one value."""
    if isinstance(node, Mapping) and (node or not key):
        for name, item in node.items():
            yield from flattened(item, f"{key}.{name}" if key else str(name))
    elif isinstance(node, list) and any(isinstance(item, Mapping | list) for item in node):
        for index, item in enumerate(node):
            yield from flattened(item, f"{key}[{index}]")
    elif isinstance(node, list):
        yield key, f"[{', '.join(map(_scalar, node))}]"
    else:
        yield key, _scalar(node)


def is_of_the_work(key: str) -> bool:
    """Whether it says what a build is given to do, and not what the build is."""
    return key.replace("[", ".").partition(".")[0] in _OF_THE_WORK


def _scalar(value: object) -> str:
    return str(value) if isinstance(value, str) else json.dumps(value, default=str)
