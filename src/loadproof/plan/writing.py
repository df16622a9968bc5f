"""A plan's tree as YAML again, with the secrets that it spells out masked."""

import io
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString

from loadproof.evidence.secrets import MASK, Masker, is_credential
from loadproof.language.text import printable
from loadproof.plan.tree import Keys, Plain

_HOLDERS = frozenset({"headers", "auth", "env", "vars", "form", "query", "json", "multipart", "choice"})


def literal_secrets(tree: object, keys: Keys = ()) -> Iterator[str]:
    """The credentials that are written in the plan itself."""
    if isinstance(tree, dict):
        for key, value in tree.items():
            yield from literal_secrets(value, (*keys, key))
    elif isinstance(tree, list):
        for value in tree:
            yield from literal_secrets(value, keys)
    elif isinstance(tree, str):
        yield from re.findall(r"://[^/\s:@]*:([^/\s{]+)@", tree)
        if _is_secret(tree, keys):
            name = str(keys[-1]).lower()
            if name == "cookie":
                yield from re.findall(r"=([^;]+)", tree)
            yield tree.rpartition(" ")[2] if name.endswith("authorization") else tree


def plan_text(tree: object, masker: Masker | None = None) -> str:
    yaml = YAML(typ="rt", pure=True)
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**20
    text = io.StringIO()
    yaml.dump(plan_values(tree, masker), text)
    return printable(text.getvalue())  # Its escapes are YAML's too, and stand within double quotes.


def plan_values(tree: object, masker: Masker | None = None) -> Any:
    """The tree as ordinary maps, lists and scalars."""
    return _plain(tree, (), masker)


def _is_secret(text: str, keys: Keys) -> bool:
    held = bool(_HOLDERS.intersection(keys[:-1])) and "save" not in keys[:-1]
    is_chosen_secret = keys[-1:] == ("choice",) and is_credential(str(keys[-2:][0]))
    return (is_chosen_secret or (held and is_credential(str(keys[-1])))) and "{{" not in text


def _plain(node: Any, keys: Keys, masker: Masker | None) -> Any:
    if isinstance(node, dict):
        return {key: _plain(value, (*keys, key), masker) for key, value in node.items()}
    if isinstance(node, list):
        return [_plain(value, keys, masker) for value in node]
    if not isinstance(node, str):
        return node
    masked = node if masker is None else MASK if _is_secret(node, keys) else masker.mask(node)
    if printable(masked) != masked:
        return DoubleQuotedScalarString(masked)
    if masked != node:
        return masked
    if not isinstance(node, Plain):
        return node
    typed = node.typed()
    is_json = "json" in keys or "choice" in keys
    return typed if is_json or str(typed).lower() == node else str(node)
