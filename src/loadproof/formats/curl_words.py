"""Splitting a command into words as bash or Windows' cmd would, without running any of it."""

import re
from collections.abc import Callable
from typing import NamedTuple

from loadproof.formats.recorded import environment_mark, fit

Lookup = Callable[[str], str]  # The text that stands for a variable.


class Command(NamedTuple):
    words: list[str]
    end: int
    given: str | None = None  # Its here-document.


class UnclosedQuoteError(ValueError):
    """The text ends within quotes."""


_EXPANSION = r"\$\{(?P<braced>\w++)[^}\n]{0,200}\}|\$(?P<bare>[A-Za-z_]\w*)|\$\((?:[^()]|\([^()]*\))*+\)|`[^`\n]+`"
_IN_DOUBLE_QUOTES = re.compile(rf'\\(?P<escaped>[$`"\\\n])|{_EXPANSION}')
_BASH = re.compile(
    rf"""(?P<gap>[^\S\n]+|[\\`][ \t]*\n(?:[ \t]*>[ ])?)
    |<<-?[ ]*(?P<quoted>['"]?)(?P<delimiter>\w+)['"]?
    |(?P<redirection>(?<!\S)(?:\d?>>?(?:&\d|[ ]*[^\s;|)]+)|<[ ]+[^\s;|)]+))
    |(?P<end>[\n;|)]|&&|(?<!\S)[&\#]|&(?!\S))
    |\$'(?P<ansi>(?:[^'\\]|\\.)*+)'
    |'(?P<single>[^']*)'
    |"(?P<double>(?:\$\((?:[^()]|\([^()]*\))*+\)|[^"\\]|\\.)*+)"
    |[\u2018\u201c](?P<typeset>(?<=\u2018)[^\u2018\u2019]*|(?<=\u201c)[^\u201c\u201d]*)[\u2019\u201d]
    |(?P<unclosed>['"\u2018\u201c])
    |\\(?P<escaped>.)
    |(?P<expansion>{_EXPANSION})
    |[\w/:.=-]+|.""",
    re.X | re.S,
)
_ANSI = re.compile(r"\\(?:(?P<bytes>x[0-9a-fA-F]{1,2}|[0-7]{1,3})|(?P<point>u[0-9a-fA-F]{4})|(?P<letter>.))", re.S)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "\\": "\\", "'": "'", '"': '"'}
_CMD_SIGN = re.compile(r'[^\n\'"]*\^"|[^\n]*\^[ \t]*\n')
_CMD_LINE = re.compile(r'"[^"\n]*"|\^\n\n|\^[ \t]*\n|\^.|[^\n&|^"]+|"')
_CMD_WORD = re.compile(r'(?:"(?:\\.|""|[^"\\])*+"|\\"|[^\s"])++|(?P<unclosed>")', re.S)
_CMD_VARIABLE = re.compile(r"%(?![0-9A-F]{2})([A-Z_][A-Z0-9_]+)%")


def split_command(text: str, start: int, lookup: Lookup) -> Command:
    return _split_cmd(text, start, lookup) if _CMD_SIGN.match(text, start) else _split_bash(text, start, lookup)


def _split_bash(text: str, position: int, lookup: Lookup) -> Command:
    words: list[list[str]] = [[]]
    opening = None
    while (token := _BASH.match(text, position)) and not token["end"]:
        position = token.end()
        if token["unclosed"]:
            raise UnclosedQuoteError
        if token["gap"] or token["redirection"] or token["delimiter"]:
            opening = token if token["delimiter"] else opening
            words.append([])
        else:
            words[-1].append(_unquoted(token, lookup))
    given = None
    if opening and (
        rest := re.compile(rf"\n(.*?)(?:^[ \t]*{opening['delimiter']}$|\Z)", re.S | re.M).search(text, position)
    ):
        given = rest[1] if opening["quoted"] else _expanded(rest[1], lookup)
        position = rest.end()
    return Command(["".join(pieces) for pieces in words if pieces], position, given)


def _unquoted(token: re.Match[str], lookup: Lookup) -> str:
    if token["ansi"] is not None:
        return _ansi(token["ansi"])
    if token["double"] is not None or token["expansion"]:
        return _expanded(token["double"] or token["expansion"] or "", lookup)
    return next(each for each in (*token.group("single", "typeset", "escaped"), token[0]) if each is not None)


def _expanded(text: str, lookup: Lookup) -> str:
    def expand(match: re.Match[str]) -> str:
        if match["escaped"]:
            return match["escaped"].strip("\n")
        if name := match["braced"] or match["bare"]:
            return lookup(name)
        program = re.findall(r"\w+", match[0])[:1]
        return environment_mark("_".join(["output_of", *program]))

    return _IN_DOUBLE_QUOTES.sub(expand, text)


def _ansi(text: str) -> str:
    """`\\xe9` is a byte to bash, and a letter to Firefox, which writes it. Bytes that are no UTF-8 are letters."""

    def unescape(match: re.Match[str]) -> str:
        if code := match["bytes"]:
            number = int(code[1:], 16) if code[0] == "x" else int(code, 8) % 256
            return chr(number) if number < 128 else f"\0{number:02x}"
        return chr(int(match["point"][1:], 16)) if match["point"] else _LETTERS.get(match["letter"], match[0])

    def decode(match: re.Match[str]) -> str:
        raw = bytes.fromhex(match[0].replace("\0", ""))
        try:
            return raw.decode()
        except UnicodeDecodeError:
            return raw.decode("latin-1")

    text = re.sub(r"(?:\x00[89a-f][0-9a-f])+", decode, _ANSI.sub(unescape, text))
    return fit(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _split_cmd(text: str, position: int, lookup: Lookup) -> Command:
    """cmd takes the carets away, and then the program splits what is left at spaces outside quotes."""
    pieces = []
    while token := _CMD_LINE.match(text, position):
        position, piece = token.end(), token[0]
        if piece.startswith("^"):
            pieces.append("\n" if piece == "^\n\n" else "" if piece.endswith("\n") else piece[1])
        else:
            pieces.append(_CMD_VARIABLE.sub(lambda match: lookup(match[1]), piece))
    words = []
    for word in _CMD_WORD.finditer("".join(pieces)):
        if word["unclosed"]:
            raise UnclosedQuoteError
        words.append(_without_cmd_quotes(word[0]))
    return Command(words, position)


def _without_cmd_quotes(word: str) -> str:
    pieces, is_quoted = [], False
    position = 0
    while position < len(word):
        pair = word[position : position + 2]
        if pair in ('\\"', "\\\\") or (pair == '""' and is_quoted):
            pieces.append(pair[1])
            position += 1
        elif pair[0] == '"':
            is_quoted = not is_quoted
        else:
            pieces.append(pair[0])
        position += 1
    return "".join(pieces)
