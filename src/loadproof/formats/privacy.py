"""What may be kept of a logged request's fields: no credential, and personal data only in synthetic form."""

import re
from typing import Any

from loadproof.evidence.secrets import MASK, Masker, is_credential
from loadproof.formats.credentials import FLAGS, is_secret_name, replace_named
from loadproof.formats.scrubbing import synthetic, synthetic_field

# Headers that can change a reply. None holds the address of a user or a host.
KEPT_HEADER = re.compile(
    r"accept|content-type|(?:api|accept)-version|prefer"
    r"|x-(?!forwarded|real-|original|client-|amzn-|amz-cf|b3-|envoy|datadog|.*(?:request|correlation|trace)|.*-ip$)[\w-]+"
    r"|x-requested-with"
)
BEFORE_A_SECRET = re.compile(r"(?i)reset|verify|confirm|activat|invit|magic|unsubscribe|token|secret|session")
BEFORE_A_PHONE = re.compile(r"(?i)phone|mobile|msisdn")

_PAGING = re.compile(r"(?i)(?:page|next|continuation|cursor|sync)[_-]?token$")
_ALSO_CREDENTIALS = re.compile(
    r"(?i)(?:.*[_-])?(?:jwt|otp|sid|sig|pin|cvv|cvc|hmac)|saml(?:response|art)|.*sessid|.*passw(?:or)?d.*"
)
_CREDENTIALS_IF_LONG = re.compile(r"(?i)(?:.*[_-])?(?:key|code|session|ticket|appid)")
_KEY_SHAPE = re.compile(r"(?=.*\d)[\w.~+/=-]{16,}")
_masker = Masker()


def is_secret(name: str, value: Any) -> bool:
    if isinstance(value, dict | list | bool | None) or value == "":
        return False
    name = name.rstrip("]").rpartition("[")[2]
    if (is_credential(name) and not _PAGING.search(name)) or _ALSO_CREDENTIALS.fullmatch(name):
        return True
    text = str(value)
    if is_secret_name(name) and not _PAGING.search(name) and text.lower() not in FLAGS:
        return True
    return bool(_CREDENTIALS_IF_LONG.fullmatch(name) and _KEY_SHAPE.fullmatch(text)) or _masker.mask(text) == MASK


def holds_secret(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return any(holds_secret(key, item) for key, item in value.items())
    if isinstance(value, list):
        return any(holds_secret(name, item) for item in value)
    return is_secret(name, value)


def shows_secret(text: str) -> bool:
    """Whether some part of it has the shape of a key, or follows a credential's name."""
    return _masker.mask(text) != text


def scrubbed(text: str) -> str:
    return _masker.mask(synthetic(text))


def scrubbed_value(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {scrubbed(key): scrubbed_value(key, item) for key, item in value.items()}
    if isinstance(value, list):
        return [scrubbed_value(name, item) for item in value]
    if isinstance(value, str):
        return _masker.mask(replace_named(synthetic_field(name, value), lambda _name, _value: MASK))
    if type(value) is int and value >= 10**6:
        return int(synthetic_field(name, str(value)))
    return value
