"""`tests:` and `--set`: maps merge, lists replace and `null` removes."""

import re
from collections.abc import Iterable
from typing import Any

from loadproof.language.problems import PlanError, Problem
from loadproof.plan.parsing import MAX_DEPTH, parse_value
from loadproof.plan.tree import Items, Keys, Map, Place, planted

_SHAPES = ("rate", "users", "stages", "replay")  # One of these replaces the others.
_FORMS = ("stages", "spike", "stress", "soak")  # And so does one of these.
_UNFIT = {  # The keys that go when a shape comes.
    "rate": ("think", "speed", "include"),
    "users": ("arrivals", "sessions", "speed", "include"),
    "stages": ("duration", "speed", "include"),
    "replay": ("think", "arrivals", *_FORMS),
}
_KEY = re.compile(r"\[([0-9]{1,6})\]|\.?(?:\"([^\"]+)\"|([^.\[\]\"]+))")
_SET = Place("--set")


def merged(base: Map, change: Map, keys: Keys = ()) -> Map:
    result: Map = planted(base, _SET)
    if keys == ("load",) or (len(keys) == 3 and keys[::2] == ("tests", "load")):
        _drop_replaced_shape(result, [key for key in _SHAPES if change.get(key) is not None])
        change = _drop_replaced_form(result, change)
    for key, value in change.items():
        if value is None:
            result.pop(key, None)
        elif isinstance(value, Map) and isinstance(result.get(key), Map):
            result[key] = merged(result[key], value, (*keys, key))
        else:
            result.put(key, planted(value, _SET), change.places[key])
    return result


def with_settings(root: Map, settings: Iterable[str]) -> tuple[Map, list[Problem]]:
    """Apply `KEY=VALUE` settings in turn. One that cannot be applied is a problem, and is passed over."""
    problems: list[Problem] = []
    for setting in settings:
        path, equals, text = setting.partition("=")
        try:
            if not equals or not path or _KEY.sub("", path) or path.count(".") > MAX_DEPTH:
                raise ValueError("write KEY=VALUE, such as load.rate=50/s.")
            keys = tuple(quoted or bare or int(index) for index, quoted, bare in _KEY.findall(path))
            root = merged(root, _change(root, keys, _value_of(text)))
        except ValueError as error:
            problems.append(Problem("--set", None, path, str(error)))
        except PlanError as error:
            problems += [Problem("--set", None, path, problem.message) for problem in error.problems]
    return root, problems


def appended(root: Map, key: str, values: Iterable[str], flag: str) -> Map:
    """Add a flag's values to a list of the plan."""
    result: Map = planted(root, Place(flag))
    for value in values:
        existing = result.get(key)
        if not isinstance(existing, Items):
            place = result.places.get(key, Place(flag))
            result.put(key, planted([] if existing is None else [existing], place), place)
        result[key].put(value, Place(flag))
    return result


def _drop_replaced_shape(load: Map, chosen: list[str]) -> None:
    if not chosen:
        return
    replaced = [key for key in _SHAPES if key not in chosen]
    replaced += _UNFIT[chosen[0]]
    for key in replaced:
        load.pop(key, None)


def _drop_replaced_form(load: Map, change: Map) -> Map:
    """Gives the change as it applies: a new duration for a soak is that soak's."""
    if chosen := [key for key in _FORMS if change.get(key) is not None]:
        for key in {*_FORMS, *["duration"] * ("soak" in chosen)} - {*chosen}:
            load.pop(key, None)
    elif "soak" in load and "soak" not in change and change.get("duration") is not None:
        change = planted(change, _SET)
        change.put("soak", change.pop("duration"), change.places["duration"])
    return change


def _value_of(text: str) -> Any:
    """Only a value in brackets or quotes is read as YAML, so `a: b` and `#1` stay text."""
    if text.startswith("{{") or (text[:1] not in "[{\"'" and re.search(r": |#|^[-*&!|>%@`?]|:$|\n", text)):
        return text if not re.fullmatch(r"-[0-9.]+", text) else parse_value(text, "--set")[0]
    value, problems = parse_value(text, "--set")
    if problems:
        raise PlanError(problems)
    return value if text else ""


def _change(node: Any, keys: Keys, value: Any) -> Any:
    """The override that sets one value. Since lists replace, a list on the way is copied whole."""
    if not keys:
        return value
    key, rest = keys[0], keys[1:]
    if isinstance(node, Items):
        if not str(key).isdigit() or int(key) >= len(node):
            raise ValueError(f"this list has the indexes 0 to {len(node) - 1}, and no {key}.")
        items: Items = planted(node, _SET)
        index = int(key)
        item = _change(node[index], rest, value)
        if item is None:
            del items[index], items.places[index]
        elif isinstance(item, Map) and isinstance(node[index], Map):
            items[index] = merged(node[index], item)
        else:
            items[index], items.places[index] = item, _SET
        return items
    if isinstance(key, int):
        raise ValueError(f"there is no list to take [{key}] from. Set the whole list, as KEY=[a, b].")
    change = Map()
    change.put(key, _change(node.get(key) if isinstance(node, Map) else None, rest, value), _SET)
    return change
