"""Secrets that a plan's file spells out. They are known as a run's masking knows them, and are never repeated."""

from collections.abc import Iterator
from typing import Any

from loadproof.authoring.review import rules
from loadproof.authoring.review.environment import leaves
from loadproof.authoring.review.rules import Sighting
from loadproof.evidence.secrets import Masker
from loadproof.plan.tree import Keys, Map
from loadproof.plan.writing import literal_secrets

_NOT_SENT = frozenset({"expect", "save"})
_SWITCHES = ("", "true", "false", "yes", "no", "on", "off", "none", "0", "1")


def secrets_in(root: Map) -> Iterator[Sighting]:
    by_shape = Masker()
    for keys, text in leaves(root):
        names = tuple(key for key in keys if isinstance(key, str))
        if text.strip().lower() in _SWITCHES:
            continue
        is_named = _NOT_SENT.isdisjoint(names) and any(literal_secrets(text, names))
        if (is_named or by_shape.mask(text) != text) and not _is_meant_to_be_refused(root, keys):
            yield rules.SECRET_IN_PLAN.at(keys, "a credential is written out here")


def _is_meant_to_be_refused(root: Map, keys: Keys) -> bool:
    """A step that expects 401 sends a wrong credential on purpose."""
    node: Any = root
    for key in keys[:-1]:
        node = node[key]
        if isinstance(node, Map) and isinstance(node.get("expect"), Map):
            statuses = {text for _, text in leaves(node["expect"].get("status"))}
            return "401" in statuses and all(status.startswith("4") for status in statuses)
    return False
