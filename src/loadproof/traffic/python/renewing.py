"""A request for after a new login: with its values, where the journey has put those of an earlier one."""

import re
from collections.abc import Callable, Mapping

from loadproof.language.templates import as_text
from loadproof.language.urls import quote_target
from loadproof.traffic.filling import as_bytes, for_header, for_url
from loadproof.traffic.python.composing import FORM_TYPE, Extras


def extras_with_successors(extras: Extras, successors: Mapping[str, str]) -> Extras:
    headers, content_type, body = extras
    return Extras(
        {name: _succeeded_in(as_text(value), successors, for_header) for name, value in headers.items()},
        content_type,
        body and _succeeded(body, successors, for_url if content_type == FORM_TYPE else as_bytes),
    )


def target_with_successors(target: str, successors: Mapping[str, str]) -> str:
    path, mark, query = target.partition("?")
    path = _succeeded_in(path, successors, lambda value: quote_target(value).encode())
    return path + mark + _succeeded_in(query, successors, for_url)


def _succeeded_in(text: str, successors: Mapping[str, str], escape: Callable[[str], bytes]) -> str:
    return _succeeded(as_bytes(text), successors, escape).decode(errors="surrogateescape")


def _succeeded(text: bytes, successors: Mapping[str, str], escape: Callable[[str], bytes]) -> bytes:
    # A new value stands for itself, in case an old one is a part of it.
    pairs = {escape(each): escape(new) for old, new in successors.items() for each in (old, new) if each}
    if not pairs:
        return text
    return re.sub(b"|".join(map(re.escape, sorted(pairs, key=len, reverse=True))), lambda old: pairs[old[0]], text)
