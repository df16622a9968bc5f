"""How each operation proves who calls it. Every credential comes from the environment."""

import re
from collections import Counter
from typing import Any, NamedTuple

from loadproof.authoring.from_document.words import is_secret, slug
from loadproof.formats.openapi import Api, Operation, Scheme
from loadproof.language.text import one_line

HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,200}")
_PLACES = ("header", "query", "cookie")
_UNNAMED = Scheme("", "key")  # For a document that tells of 401s, and not of how to avoid them.


class Proof(NamedTuple):
    auth: dict[str, Any] | None
    fields: dict[tuple[str, str], str]  # A template, by its place and name.


class Credentials:
    def __init__(self, api: Api) -> None:
        self.variables: dict[str, str] = {}
        self._names: dict[tuple[Scheme, str], str] = {}
        self._has_schemes = bool(api.schemes)
        self._is_guarded = 3 * sum(each.documents("401") for each in api.operations) > len(api.operations)
        self._popularity = Counter(scheme for each in api.operations for choice in each.security for scheme in choice)

    def proof(self, operation: Operation) -> Proof | None:
        """None if the operation needs something that cannot be given."""
        schemes = self._schemes(operation)
        if schemes is None:
            return None
        auth: dict[str, Any] | None = None
        fields = {}
        for scheme in schemes:
            named = f'the scheme "{one_line(scheme.name, 60)}"'
            if scheme.kind == "basic":
                user = self._variable(scheme, "API_USER", f"the user name for {named}")
                password = self._variable(scheme, "API_PASSWORD", f"the password for {named}")
                auth = {"basic": {"user": user, "password": password}}
            elif scheme.kind == "bearer":
                auth = {"bearer": self._variable(scheme, "API_TOKEN", f"a bearer token for {named}")}
            else:
                fields[scheme.place, scheme.parameter] = self._key(scheme)
        return Proof(auth, fields)

    def _schemes(self, operation: Operation) -> tuple[Scheme, ...] | None:
        declared = tuple(
            Scheme("", "key", each.place, each.name)
            for each in operation.parameters
            if each.required and each.place in ("header", "cookie") and is_secret(each.name)
        ) + tuple(
            Scheme("", "key", "query", each.name)
            for each in operation.parameters
            if each.required and each.place == "query" and slug(each.name, "") in ("apikey", "accesstoken")
        )
        declared = tuple(filter(_can_be_sent, declared))
        if operation.security and all(operation.security):
            usable = [choice for choice in operation.security if all(map(_can_be_sent, choice))]
            best = max(usable, key=lambda choice: min(map(self._popularity.__getitem__, choice)), default=None)
            return None if best is None else (*(one for one in declared if one != _UNNAMED), *best)
        if declared or self._has_schemes or not operation.documents("401"):
            return declared
        return (_UNNAMED,) if self._is_guarded else None

    def _key(self, scheme: Scheme) -> str:
        if scheme.parameter.lower() == "authorization":
            meaning = 'the whole Authorization header: "Bearer " and a token, or "Basic " and user:password in base64'
            return self._variable(_UNNAMED, "API_AUTHORIZATION", meaning)
        name = slug(scheme.parameter, "_").upper().removeprefix("X_").removeprefix("API_") or "KEY"
        place = "query parameter" if scheme.place == "query" else scheme.place
        key = Scheme("", "key", scheme.place, scheme.parameter)
        return self._variable(key, f"API_{name}", f"the value of the {place} {scheme.parameter}")

    def _variable(self, scheme: Scheme, wanted: str, meaning: str) -> str:
        # The prefix keeps a document from naming a variable of the user's own, such as AWS_SECRET_ACCESS_KEY.
        if (scheme, wanted) not in self._names:
            name = f"{wanted}_{len(self.variables) + 1}" if wanted in self.variables else wanted
            self._names[scheme, wanted] = name
            self.variables[name] = meaning
        return "{{env." + self._names[scheme, wanted] + "}}"


def _can_be_sent(scheme: Scheme) -> bool:
    if scheme.kind == "key":
        return scheme.place in _PLACES and HEADER_NAME.fullmatch(scheme.parameter) is not None
    return scheme.kind in ("basic", "bearer")
