"""Reading JSON as Toxiproxy's Go decoder does: keys in any case, null as absent, and unknown keys ignored."""

import json
from typing import TypeVar

T = TypeVar("T", str, bool, int, float)

_KINDS = {str: "a string", bool: "true or false", int: "a whole number", float: "a number"}


class ApiError(Exception):
    """`key` and `fix` are for the config file, whose reader is a person. Clients match on the message."""

    def __init__(self, status: int, message: str, key: str = "", fix: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.key = key
        self.fix = fix


def parse_body(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError) as error:
        raise ApiError(400, f"bad request body: {error}") from None


class Fields:
    def __init__(self, value: object, key: str = "") -> None:
        if not isinstance(value, dict | None):
            fix = "Write an object, in braces."
            raise ApiError(400, f"bad request body: {key or 'it'} must be an object", key, fix)
        self._values = {name.lower(): each for name, each in (value or {}).items() if each is not None}

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def within(self, key: str) -> "Fields":
        return Fields(self._values.get(key), key)

    def get(self, key: str, default: T) -> T:
        """A value of the same type as the default."""
        value, kind = self._values.get(key, default), type(default)
        if kind in (int, float) and type(value) in (int, float):
            if abs(value) < 2**63 and (kind is float or value == int(value)):
                return kind(value)
        elif isinstance(value, kind) and kind in (str, bool):
            return value
        wanted = _KINDS[kind]
        raise ApiError(400, f"bad request body: {key} must be {wanted}", key, f"It must be {wanted}.")
