"""curl commands, as browsers copy them and as docs show them. They are read, and never run."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from loadproof.evidence.secrets import is_credential
from loadproof.formats.curl_words import Command, UnclosedQuoteError, split_command
from loadproof.formats.recorded import (
    MARK,
    Call,
    Part,
    Upload,
    environment_mark,
    file_beside,
    mark,
    plain_name,
    read_text,
    refusal,
    text_in,
)

MOST_BYTES = 4 * 2**20
MOST_COMMANDS = 10_000

_START = re.compile(
    r"""(?:^|(?<=[;&|]))[ \t]*+(?:[$>%][ ]+|(?:PS[ ])?[A-Z]:\\[^>\n]*>[ ]*)?(?:export[ ]+|set[ ]+)?
    (?:(?:(?P<saved>[A-Za-z_]\w*)="?\$\([ ]*)?(?P<curl>(?:/usr/bin/)?curl(?:\.exe)?)(?=[ \t])
    |(?P<variable>[A-Za-z_]\w*)=)""",
    re.X | re.M,
)
_JQ = re.compile(r"""\|\s*jq +(?:-[-\w]+ +)*['"]?((?:\.[A-Za-z_]\w*|\.?\[(?:0|[1-9]\d{0,5})\])+)['"]?\s*\)""")
_LIKE_A_URL = re.compile(r"[A-Za-z]+://|\ufdd0|localhost|\[[0-9a-f:]+\]|[^\s/]*[\w-][.:][\w-]+(?:[/?]|$)")
_SHORT = {
    "A": "user-agent",
    "b": "cookie",
    "d": "data",
    "e": "referer",
    "F": "form",
    "G": "get",
    "H": "header",
    "I": "head",
    "T": "upload-file",
    "u": "user",
    "X": "request",
    "K": "config",
    "r": "range",
    ":": "next",
}
_SHORT_WITH_VALUE = "AbcCdDeEFHKmoPQrtTuUwxXyYz"
_WITH_VALUE = re.compile(
    r"data(?:-\w+)?|json|form(?:-string)?|header|cookie(?:-jar)?|user(?:-agent)?|referer|request(?:-target)?|range"
    r"|url(?:-query)?|upload-file|oauth2-bearer|config|output(?:-dir)?|write-out|dump-header|stderr|trace(?:-ascii)?"
    r"|(?:connect|expect100)-timeout|(?:max|keepalive|speed|retry-max)-time|retry(?:-delay)?|max-(?:redirs|filesize)"
    r"|(?:proxy-)?(?:cacert|capath|cert|cert-type|key|key-type|pass|ciphers|crlfile|pinnedpubkey|tls13-ciphers)"
    r"|(?:pre|no)?proxy|proxy-(?:user|header)|socks(?:4a?|5|5-hostname)|resolve|connect-to|interface|local-port"
    r"|(?:abstract-)?unix-socket|aws-sigv4|limit-rate|rate|speed-limit|netrc-file|proto(?:-default|-redir)?|tls-max"
    r"|dns-servers|doh-url|etag-(?:compare|save)|time-cond|continue-at|alt-svc|hsts|curves|variable|parallel-max"
)
_UNCARRIED = re.compile(r"digest|ntlm|negotiate|aws-sigv4|cert|config|netrc.*|variable|request-target")


def read_curl(path: Path, skipped: Counter[str]) -> list[Call]:
    text = re.sub(r"\r\n?", "\n", read_text(path, MOST_BYTES, "Keep only the commands of one journey."))
    variables: dict[str, str] = {}

    def lookup(name: str) -> str:
        return variables.get(name) or environment_mark(name)

    calls: list[Call] = []
    position = 0
    while start := _START.search(text, position):
        try:
            command = split_command(text, start.end(), lookup)
        except UnclosedQuoteError:
            if start["variable"]:
                position = start.end()
                continue
            message = "a quote in this command is never closed. Copy the whole command again."
            raise refusal(path, message, text.count("\n", 0, start.end()) + 1) from None
        position = command.end
        if name := start["variable"]:
            value = command.words[0] if command.words else ""
            is_given = not is_credential(name) and not MARK.fullmatch(value) and len(value) < 10_000
            variables[name] = value if is_given else ""
            continue
        found = [call for options in _transfers(command.words) for call in _calls(options, command, path, skipped)]
        if not found:
            skipped["curl commands with no URL"] += 1
        elif start["saved"] and (query := _JQ.match(text, position)):
            variables[start["saved"]] = mark(plain_name(start["saved"]))
            found[-1].saves[plain_name(start["saved"])] = {"json": "$" + query[1].replace(".[", "[")}
        calls += found
        if len(calls) > MOST_COMMANDS:
            raise refusal(path, f"it has over {MOST_COMMANDS:,} commands. Keep only those of one journey.")
    if not calls:
        raise refusal(path, "it has no curl command with a URL. Begin a line with one, such as: curl http://host/path")
    return calls


def _transfers(words: list[str]) -> Iterator[list[tuple[str, str]]]:
    """Options by their long names, with their values. `--next` begins another set."""
    options: list[tuple[str, str]] = []
    rest = iter(words)
    for word in rest:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            options.append((name, next(rest, "") if _WITH_VALUE.fullmatch(name) and not equals else value))
        elif word.startswith("-"):
            for index, letter in enumerate(word[1:], 2):
                takes_value = letter in _SHORT_WITH_VALUE
                options.append((_SHORT.get(letter, ""), word[index:] or next(rest, "") if takes_value else ""))
                if takes_value:
                    break
        elif _LIKE_A_URL.match(word):
            options.append(("url", word))
        if options and options[-1][0] == "next":
            yield options
            options = []
    yield options


def _calls(options: list[tuple[str, str]], command: Command, path: Path, skipped: Counter[str]) -> Iterator[Call]:
    last = dict(options)
    skipped.update(f"uses of --{name}, which is not carried over" for name in last if _UNCARRIED.fullmatch(name))
    body = _body(options, command, path)
    queries = [_encoded(value) for name, value in options if name == "url-query"]
    if "get" in last and isinstance(body, str):
        queries, body = [body, *queries], ""
    has_data = any(name.startswith(("data", "form", "json")) for name in last) and "get" not in last
    usual = "HEAD" if "head" in last else "PUT" if "upload-file" in last else "POST" if has_data else "GET"
    if "upload-file" in last:
        body = command.given or file_beside(path, last["upload-file"])
    for url in (value for name, value in options if name == "url"):
        url = url.partition("#")[0]
        url = url if "globoff" in last else re.sub(r"\\([\[\]{}])", r"\1", url)
        if query := "&".join(filter(None, queries)):
            url += ("&" if "?" in url else "?") + query
        call = Call(last.get("request", usual).upper(), url, list(_headers(options)), body)
        if "json" in last:
            call.headers += [(name, "application/json") for name in ("Content-Type", "Accept")]
        elif has_data and not isinstance(body, list):
            call.headers.append(("Content-Type", "application/x-www-form-urlencoded"))
        if "user" in last:
            user, colon, password = last["user"].partition(":")
            call.basic = user, password if colon else environment_mark("password")
        yield call


def _headers(options: list[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    for option, value in options:
        name, colon, text = value.partition(":")
        if option == "header" and (text.strip() or (not colon and name.endswith(";"))):
            yield name.strip().rstrip(";"), text.strip()
        elif option == "cookie" and ("=" in value or MARK.fullmatch(value)):  # Anything else names a jar.
            yield "Cookie", value
        elif option == "oauth2-bearer":
            yield "Authorization", f"Bearer {value}"
        elif option == "range":
            yield "Range", f"bytes={value}"
        elif option == "referer":
            yield "Referer", value


def _body(options: list[tuple[str, str]], command: Command, path: Path) -> str | Upload | list[Part]:
    if parts := [_part(value, name == "form", path) for name, value in options if name in ("form", "form-string")]:
        return parts
    pieces = []
    for name, value in options:
        if name == "data-urlencode":
            value = _encoded(value)
        elif name in ("data", "data-ascii", "data-binary", "json") and value.startswith("@"):
            upload = file_beside(path, value[1:])
            content = command.given if value == "@-" else text_in(upload.content)
            if content is None:
                return upload
            value = content if name in ("data-binary", "json") else re.sub(r"[\r\n]", "", content)
        if name.startswith("data") or name == "json":
            pieces.append(value)
    return ("" if "json" in dict(options) else "&").join(pieces)


def _encoded(value: str) -> str:
    name, equals, content = value.partition("=") if "=" in value else ("", "", value)
    pieces = MARK.split(content)
    escaped = "".join(mark(piece) if index % 2 else quote(piece, safe="") for index, piece in enumerate(pieces))
    return name + equals + escaped if name else escaped


def _part(text: str, has_syntax: bool, path: Path) -> Part:
    name, _, value = text.partition("=")
    if not has_syntax:
        return Part(name, value)
    settings = dict(re.findall(r";\s*(type|filename)=\"?([^;\"]*)", value))
    value = re.split(r";\s*(?:type|filename)=", value)[0]
    sign = value[:1] if value[:1] in ("@", "<") else ""
    value = value.removeprefix(sign)
    if len(value) > 1 and value[0] == value[-1] == '"':
        value = re.sub(r'\\(["\\])', r"\1", value[1:-1])
    if not sign:
        return Part(name, value, settings.get("type", ""))
    upload = file_beside(path, value)
    content = text_in(upload.content) if sign == "<" else None
    return Part(name, content or upload._replace(name=settings.get("filename", upload.name)), settings.get("type", ""))
