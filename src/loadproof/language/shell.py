"""Filling templates into shell commands, so that a value is always one word and never code.

Quoting a value is not enough, since the template may itself stand inside quotes. So a value that is
not plainly harmless travels in a variable: the shell expands that, and does not parse the result.
"""

import re

from loadproof.language.templates import Scope, as_text, parse_template

_HARMLESS = re.compile(r"[\w@%+=:,./-]+", re.ASCII)
_REFERENCE = {"": '"${%s}"', '"': "${%s}", "'": "'\"${%s}\"'"}


def render_shell(text: str, scope: Scope) -> tuple[str, dict[str, str]]:
    """The command, and the variables that it needs in its environment."""
    command = ""
    variables: dict[str, str] = {}
    for part in parse_template(text):
        if isinstance(part, str):
            command += part
        elif _HARMLESS.fullmatch(value := as_text(part.lookup(scope))):
            command += value
        else:
            name = f"LOADPROOF_VALUE_{len(variables)}"
            variables[name] = value
            command += _REFERENCE[_open_quote(command)] % name
    return command, variables


def _open_quote(command: str) -> str:
    """The kind of quote that is open at the end of `command`, if any."""
    quote = ""
    characters = iter(command)
    for character in characters:
        if character == "\\" and quote != "'":
            next(characters, None)
        elif character == quote:
            quote = ""
        elif character in "'\"" and not quote:
            quote = character
    return quote
