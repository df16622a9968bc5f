"""Replacing e-mail addresses, phone numbers and card numbers with synthetic ones that a service still accepts.

Text is changed where it stands and is never decoded, so a URL, a form and JSON all stay what they were.
A number counts only if its layout, its check digit or its name says so: most long numbers are ids and times.
"""

import re
from functools import lru_cache
from hashlib import blake2b
from urllib.parse import unquote

_HEX = "[0-9A-Fa-f]{2}"
_PERCENT = "%(?:25)?"  # A URL within a URL is escaped twice.
_AFTER_ESCAPE = rf"(?<=%{_HEX})(?<!%25)|(?<=%25{_HEX})|(?<=\\[nrt])|(?<=\\u00{_HEX})"
_START = rf"(?:{_AFTER_ESCAPE}|(?<![\w%\\]))"

_LOCAL = rf"[\w.-]|(?<=\w)'|\\u00[C-Fc-f][0-9A-Fa-f]|{_PERCENT}(?:2[BbEe]|[89A-Fa-f][0-9A-Fa-f])"
_DOMAIN = rf"(?:[\w-]{{1,63}}+(?:\.|{_PERCENT}2[Ee])){{1,8}}([^\W\d_]{{2,24}}+)(?![\d_])"
# Beside an escaped @, a plus is a space. Beside a plain one, it is part of the address.
_EMAILS = (
    re.compile(rf"{_START}(?=[\w%])((?:{_LOCAL}|\+){{1,64}}+)(@|\\u0040)({_DOMAIN})"),
    re.compile(rf"{_START}(?=[\w%])((?:{_LOCAL}){{1,64}}+)({_PERCENT}40)({_DOMAIN})"),
)
_FILE_ENDINGS = re.compile(r"(?i)png|jpe?g|gif|svg|webp|avif|ico|css|m?js|map|json|html?|tgz|gz|woff")
_NAMES_A_PAGE = re.compile(r"(?i)(.+\.[a-z]{2,24})(\.(?:json|html?))")  # As in /users/ann@shop.test.json.
_URL_USER = re.compile(r"://(?:[^/\s:@]*:)?\Z")
_OWN_EMAIL = re.compile(r"user[0-9a-f]{12}@example\.com")

_GAP = rf"(?:[ +.()-]|{_PERCENT}2[089])"
_PLUS = rf"(?:\+|{_PERCENT}2[Bb])"
_OPEN, _CLOSE, _SPACE = rf"(?:\(|{_PERCENT}28)", rf"(?:\)|{_PERCENT}29)", rf"(?:[ +]|{_PERCENT}20)"
_NUMBER_START = rf"{_START}(?<!\w-)(?<!\d\.)"
_NUMBER_END = r"(?!\w|-\w|[.:]\d)"
_IS = rf"(?:\\?[\"']|\]|{_PERCENT}(?:22|5[Dd])){{0,2}} ?(?:[:=>]|{_PERCENT}3[AaDd]|\r\n\r\n) ?(?:\\?\"|'|{_PERCENT}22)?"
_PHONE_NAME = r"(?i:(?:phone|mobile|msisdn|whatsapp|(?<![a-z])(?:tel|fax|cell))[_-]?(?:number|num|no|nr)?\d?)"
_NUMBERS = re.compile(
    rf"(?P<name>{_PHONE_NAME}{_IS})(?P<named>{_PLUS}?{_OPEN}?[0-9](?:{_GAP}{{0,2}}[0-9]){{6,14}}){_NUMBER_END}"
    rf"|{_NUMBER_START}(?:"
    rf"(?P<card>[2-6][0-9]{{13,18}}|[2-6][0-9]{{3}}(?P<gap>-|{_SPACE})"
    r"(?:[0-9]{4}(?P=gap)[0-9]{4}(?P=gap)[0-9]{4}|[0-9]{6}(?P=gap)[0-9]{4,5}))"
    rf"|(?P<phone>{_PLUS}1(?:{_GAP}{{0,2}}[0-9]){{10}}|{_PLUS}[2-9](?:{_GAP}{{0,2}}[0-9]){{8,13}}"
    rf"|(?:1[ .-])?(?:{_OPEN}[2-9][0-9]{{2}}{_CLOSE}{_SPACE}?[0-9]{{3}}(?:[.-]|{_SPACE})"
    r"|[2-9][0-9]{2}(?P<mark>[.-])[2-9][0-9]{2}(?P=mark))[0-9]{4})"
    rf"){_NUMBER_END}"
)
_SEVEN_DIGITS = re.compile(r"[0-9](?:[ +.()%-]{0,2}+[0-9]){6}")
_DIGIT = re.compile(rf"{_PERCENT}{_HEX}|([0-9])")
_ID_NAME = re.compile(rf"(?:(?<![A-Za-z])(?i:id)|[a-z]I[Dd])s?{_IS}\Z")
_DECIMAL = re.compile(r"\+[0-9]+\.[0-9]+")
_OWN_PHONE = re.compile(r"1?[0-9]{3}55501[0-9]{2}|(?:0|44)7700900[0-9]{3}")

# What a brand's numbers look like, and the start of a range that payment providers use for tests.
_BRANDS = (
    (re.compile(r"4[0-9]{15}"), "40000000"),
    (re.compile(r"(?:5[1-5]|2[2-7])[0-9]{14}"), "55555500"),
    (re.compile(r"3[47][0-9]{13}"), "3782820"),
    (re.compile(r"(?:6011|65[0-9]{2}|64[4-9][0-9])[0-9]{12}"), "60111100"),
    (re.compile(r"35[0-9]{14}"), "35301100"),
    (re.compile(r"3[0689][0-9]{12}"), "3056930"),
    (re.compile(r"62[0-9]{14}"), "62000000"),
)


def synthetic(text: str) -> str:
    """The same value always gives the same one, however it is escaped, and a synthetic value stays as it is."""
    if "@" in text or "\\u0040" in text:
        text = _EMAILS[0].sub(_email, text)
    if "%40" in text or "%2540" in text:
        text = _EMAILS[1].sub(_email, text)
    if _SEVEN_DIGITS.search(text):
        text = _NUMBERS.sub(_number, text)
    return text


def synthetic_field(name: str, value: str) -> str:
    """For a value that is apart from its name. The name tells a bare phone number from an id."""
    label = re.sub(r"[^A-Za-z0-9_\]-]", "_", name)[-40:] + "="
    return synthetic(f"{label}{value}")[len(label) :] if _SEVEN_DIGITS.search(value) else synthetic(value)


def _email(match: re.Match[str]) -> str:
    local, at, domain, ending = match.groups()
    local = re.sub(r"\\u(00..)", lambda escape: chr(int(escape[1], 16)), local)
    if named := _NAMES_A_PAGE.fullmatch(domain):
        return synthetic(f"{local}{at}{named[1]}") + named[2]
    address = unquote(unquote(f"{local}@{domain}")).lower()
    is_other = _FILE_ENDINGS.fullmatch(ending) or _URL_USER.search(_before(match))
    if is_other or _OWN_EMAIL.fullmatch(address):
        return match[0]
    return f"user{_hashed(address) % 16**12:012x}{at}example.com"


def _number(match: re.Match[str]) -> str:
    if match["named"]:
        return match["name"] + _phone(match["named"])
    if match["phone"]:
        return match[0] if _DECIMAL.fullmatch(match[0]) else _phone(match[0])
    before = _before(match)
    return match[0] if _ID_NAME.search(before) and "card" not in before.lower() else _card(match[0])


@lru_cache(1024)
def _phone(written: str) -> str:
    """From the ranges kept for fiction: 555-0100 to 0199 in North America, and 07700 900xxx in Britain."""
    digits = _digits(written)
    if _OWN_PHONE.fullmatch(digits):
        return written
    plus = re.match(_PLUS, written)
    drawn = _hashed(digits[-10:])
    if digits.startswith("44" if plus else "0"):
        new = f"{'44' if plus else '0'}7700900{drawn % 1000:03}"
    else:
        area = f"{2 + drawn % 8}{'02345678'[drawn // 8 % 8]}{drawn // 64 % 10}"
        country = "1" if plus or len(digits) == 11 else ""
        new = f"{country}{area}55501{drawn // 640 % 100:02}"
    if len(new) == len(digits):
        return _laid_out(new, written)
    return (plus[0] if plus else "") + new


def _card(written: str) -> str:
    digits = _digits(written)
    start = next((start for brand, start in _BRANDS if brand.fullmatch(digits)), None)
    if start is None or digits.startswith(start) or _check_digit(digits[:-1]) != digits[-1]:
        return written
    body = f"{start}{_hashed(digits) % 10**12:012}"[: len(digits) - 1]
    return _laid_out(body + _check_digit(body), written)


def _check_digit(digits: str) -> str:
    """Luhn's."""
    doubled = sum(sum(divmod(2 * int(digit), 10)) for digit in digits[::-2])
    return str(-(doubled + sum(map(int, digits[-2::-2]))) % 10)


def _digits(written: str) -> str:
    return "".join(_DIGIT.findall(written))


def _laid_out(digits: str, like: str) -> str:
    remaining = iter(digits)
    return _DIGIT.sub(lambda match: next(remaining) if match[1] else match[0], like)


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - 24) : match.start()]


def _hashed(value: str) -> int:
    return int.from_bytes(blake2b(value.encode(errors="replace"), digest_size=8).digest())
