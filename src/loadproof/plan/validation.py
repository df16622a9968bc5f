"""Typing a tree, and carrying on past its mistakes so that one pass reports them all.

Whatever is invalid is noted and pruned, and the rest is typed again. The checks that need a typed
plan then run on what is left.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, get_args

from pydantic import ValidationError

from loadproof.language.problems import nearest, no_such
from loadproof.plan.fields import Section
from loadproof.plan.tree import Flaw, Items, Keys, Map, Place, planted

Model = TypeVar("Model", bound=Section)

_EXPECTED = {
    "dict_type": "a map of keys",
    "model_type": "a map of keys",
    "tuple_type": "a list",
    "string_type": "text",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "int_from_float": "a whole number",
    "float_parsing": "a number",
    "float_type": "a number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
}


@dataclass
class Typed(Generic[Model]):
    """`plan` is whole only if there are no flaws."""

    plan: Model
    flaws: list[Flaw]
    pruned: list[Keys]
    renamed: dict[Keys, Keys]

    def with_checks(self, found: Iterable[Flaw]) -> list[Flaw]:
        """Its own flaws and those that checks found in `plan`, all by the keys that the user wrote."""
        flaws = self.flaws + [flaw for flaw in found if not self._is_fallout(flaw)]
        return [flaw._replace(keys=_as_written(flaw.keys, self.renamed)) for flaw in flaws]

    def _is_fallout(self, flaw: Flaw) -> bool:
        """Whether a flaw may exist only because something was pruned."""
        return any(
            keys[: len(flaw.keys)] == flaw.keys
            or flaw.keys[: len(keys)] == keys
            or (keys[0] in flaw.relies_on and _gives_names(keys))
            for keys in self.pruned
        )


def _gives_names(keys: Keys) -> bool:
    """Whether other parts of a plan could refer to what stood here."""
    return len(keys) <= 2 or keys[-1] in ("name", "steps") or not {"save", "vars", "ports", "stages"}.isdisjoint(keys)


def type_tree(root: Map, model: type[Model]) -> Typed[Model]:
    tree: Map = planted(root, Place(""))
    flaws: list[Flaw] = []
    pruned: list[Keys] = []
    renamed: dict[Keys, Keys] = {}
    while True:
        try:
            plan = model.model_validate(tree)
        except ValidationError as invalid:
            errors = invalid.errors()
        else:
            return Typed(plan, flaws, pruned, renamed)
        # Stray keys go first: a misspelt key is often why another is missing.
        strays = [error["loc"] for error in errors if error["type"] == "extra_forbidden"]
        for keys in strays:
            known = _keys_at(model, keys[:-1])
            flaws.append(Flaw(keys, no_such("key", str(keys[-1]), known)))
            missing = [
                str(each["loc"][-1]) for each in errors if each["type"] == "missing" and each["loc"][:-1] == keys[:-1]
            ]
            if guess := _rename(tree, keys, known, missing):
                renamed[(*keys[:-1], guess)] = keys
            else:
                pruned.append(_prune(tree, keys))
        if not strays:
            broken = [(error, _existing(tree, error["loc"])) for error in errors]
            flaws += [Flaw(keys, _explain(error)) for error, keys in broken if error["loc"] not in pruned]
            pruned += [_prune(tree, keys) for _, keys in broken]


def _existing(tree: Any, loc: Keys) -> Keys:
    """As much of an error's location as the tree has. Short forms and missing keys are not in it."""
    for depth, key in enumerate(loc):
        if not (key in tree if isinstance(tree, Map) else isinstance(tree, Items) and key in range(len(tree))):
            return loc[:depth]
        tree = tree[key]
    return loc


def _at(tree: Any, keys: Keys) -> Any:
    for key in keys:
        tree = tree[key]
    return tree


def _prune(tree: Map, keys: Keys) -> Keys:
    """Remove a value. An item takes its list along, so that other items keep their numbers."""
    while isinstance(keys[-1], int):
        keys = keys[:-1]
    if _existing(tree, keys) == keys:
        del _at(tree, keys[:-1])[keys[-1]]
    return keys


def _rename(tree: Map, keys: Keys, known: list[str], missing: list[str]) -> str | None:
    """Mend a plain misspelling, so that what stands below it is checked too."""
    parent = _at(tree, keys[:-1])
    guess = nearest(str(keys[-1]), missing) or nearest(str(keys[-1]), known, cutoff=0.75)
    if guess is None or guess in parent:
        return None
    parent.put(guess, parent.pop(keys[-1]), parent.places[keys[-1]])
    return guess


def _as_written(keys: Keys, renamed: Mapping[Keys, Keys]) -> Keys:
    for mended, written in reversed(list(renamed.items())):
        if keys[: len(mended)] == mended:
            keys = written + keys[len(mended) :]
    return keys


def _keys_at(model: type[Section], keys: Keys) -> list[str]:
    """The keys that the section at this place may have."""
    annotations: list[Any] = [model]
    for key in keys:
        section = next(_sections(annotations), None)
        if section:
            fields = section.model_fields.items()
            annotations = [info.annotation for name, info in fields if (info.alias or name) == key]
        else:
            annotations = [argument for container in _unwrapped(annotations) for argument in get_args(container)]
    section = next(_sections(annotations), model)
    return [info.alias or name for name, info in section.model_fields.items()]


def _unwrapped(annotations: list[Any]) -> Iterator[Any]:
    """Look through `Annotated` and `| None`."""
    for annotation in annotations:
        if hasattr(annotation, "__metadata__") or type(None) in get_args(annotation):
            yield from _unwrapped(list(get_args(annotation)))
        else:
            yield annotation


def _sections(annotations: list[Any]) -> Iterator[type[Section]]:
    return (each for each in _unwrapped(annotations) if isinstance(each, type) and issubclass(each, Section))


def _explain(error: Any) -> str:
    kind, value = error["type"], error["input"]
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "missing":
        name = error["loc"][-1]
        return f'"{name}" is missing. Add it.' if isinstance(name, str) else "write two values, as [lowest, highest]."
    if value is None:
        return "this is empty. Give it a value, or remove it."
    found = "a map" if isinstance(value, Mapping) else "a list" if isinstance(value, list) else f'"{str(value)[:80]}"'
    if kind in _EXPECTED:
        quoting = " Text that holds ': ' needs quotes." if kind == "string_type" and found == "a map" else ""
        return f"write {_EXPECTED[kind]} here, not {found}.{quoting}"
    return f"{found} does not fit: {error['msg'].replace('Input should', 'it should')}."
