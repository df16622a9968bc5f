"""Which fields of a recorded or logged request hold a credential, by their names."""

import re
from collections.abc import Callable
from functools import lru_cache

from loadproof.evidence.secrets import is_credential
from loadproof.formats.recorded import plain_name

SESSION_IN_PATH = re.compile(r"(?i);\w*sess(?:ion)?id=[^/;?]*")
FLAGS = ("", "true", "false", "null", "on", "off", "yes", "no", "0", "1")

_PASSWORD = re.compile(r"(?:^|_)(?:pass(?:word|wd|phrase|code)?|pwd?)\d?(?:_confirm\w*|_again|_repeat)?$")
_OTHER_SECRET = re.compile(
    r"(?:^|_)(?:t?otp|pin|cv[vc]2?|ssn|jwt|sid|sig|hmac|session|assertion|verifier"
    r"|(?:auth|app|client|consumer|functions|licen[cs]e|master|session|subscription)_key)$|sessid$"
    r"|(?:^|_)(?:secrets|passwords|api_keys)$"
)
_CSRF = re.compile(r"csrf|xsrf|authenticity|verificationtoken|nonce|^_token$", re.I)
_NAMED_IN_TEXT = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{2,40}+)(?:\\?["']?[ ]?[:=][ ]?\\?"(?P<quoted>[^"\\]+)"""
    r"""|["']?[ ]?[:=][ ]?'(?P<single>[^']+)|=(?P<field>[^\s&;"'<]+)|(?:[ ][^<>]{0,200})?>(?P<element>[^<>]+)(?=</))"""
)


def is_password_name(name: str) -> bool:
    return _PASSWORD.search(plain_name(name)) is not None


def is_csrf(name: str) -> bool:
    return _CSRF.search(name) is not None


@lru_cache(4096)
def is_secret_name(name: str) -> bool:
    plain = plain_name(name)
    return is_credential(plain) or is_password_name(name) or is_csrf(name) or _OTHER_SECRET.search(plain) is not None


def replace_named(text: str, replacement: Callable[[str, str], str]) -> str:
    """Credentials that follow their name inside longer text, such as XML, GraphQL or a URL.

    `replacement` gets the name and the value.
    """

    def named(match: re.Match[str]) -> str:
        group = match.lastgroup or 0
        if not is_secret_name(match["name"]) or match[group].lower() in FLAGS:
            return match[0]
        return match[0][: match.start(group) - match.start()] + replacement(match["name"], match[group])

    return _NAMED_IN_TEXT.sub(named, text)
