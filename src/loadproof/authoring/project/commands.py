"""A project's own start command, made fit for a plan: on loopback and $PORT, and with no secret in it."""

import re
import shlex
from typing import NamedTuple

from loadproof.authoring.project.credentials import Credentials, through_the_environment

_WORD = re.compile(r"""&&|\|\||[;|]|(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[<>]&|&(?!&)|[^\s;|&])+""")
_ENDS = ("&&", "||", ";", "|", "&")
_SHELL = re.compile(r"""(?:\S*/)?(?:ba)?sh -[a-z]*c (?:'[^']*'|"[^"\\]*")""")
_RUNNERS = re.compile(
    r"python[\d.]*|-[muO]|exec|env|npx|uv|poetry|pipenv|pdm|run|bundle|newrelic-admin|run-program|ddtrace-run"
    r"|opentelemetry-instrument|\w+=.*"
)
_RELOADING = ("--reload", "--debug")


class _Server(NamedTuple):
    binding: str
    flags: str  # Its own flags that say where to listen, each with a value.
    subcommands: tuple[str, ...] = ()  # If it has any: those that serve.


_HOST_AND_PORT = "--host 127.0.0.1 --port $PORT"
_SERVERS = {
    "gunicorn": _Server("--bind 127.0.0.1:$PORT", "-b --bind"),
    "hypercorn": _Server("--bind 127.0.0.1:$PORT", "-b --bind"),
    "uvicorn": _Server(_HOST_AND_PORT, "--host --port --uds --fd"),
    "granian": _Server(_HOST_AND_PORT, "--host --port"),
    "daphne": _Server("--bind 127.0.0.1 --port $PORT", "-b --bind -p --port -u --unix-socket"),
    "waitress-serve": _Server("--listen=127.0.0.1:$PORT", "--listen --host --port"),
    "flask": _Server(_HOST_AND_PORT, "-h --host -p --port", ("run",)),
    "fastapi": _Server(_HOST_AND_PORT, "--host --port", ("run", "dev")),
    "next": _Server("--hostname 127.0.0.1 --port $PORT", "-H --hostname -p --port", ("start", "dev")),
    "rails": _Server("--binding 127.0.0.1 --port $PORT", "-b --binding -p --port", ("server", "s")),
    "puma": _Server("--bind tcp://127.0.0.1:$PORT", "-b --bind -p --port"),
}


def as_template(text: str) -> str:
    return text.replace("{{", '{{"{{"}}')


def quoted(word: str) -> str:
    return as_template(shlex.quote(word))


def on_loopback(command: str) -> tuple[str, bool]:
    """The command as a template, and whether it is now sure to listen on 127.0.0.1:$PORT."""
    text, is_bound = _script(as_template(command), Credentials())
    return re.sub(r"(?<![\d.])0\.0\.0\.0(?![\d.])|\[::\]", "127.0.0.1", text), is_bound


def _script(text: str, credentials: Credentials) -> tuple[str, bool]:
    words: list[str] = []
    simple: list[str] = []
    is_bound = False
    for word in [*_WORD.findall(text), ";"]:
        if word.startswith("#") or word in _ENDS:
            fitted, binds = _simple_command(simple, credentials)
            is_bound |= binds
            words += [*fitted, word]
            simple = []
            if word.startswith("#"):
                break
        else:
            simple.append(word)
    return " ".join(words[:-1]), is_bound


def _simple_command(words: list[str], credentials: Credentials) -> tuple[list[str], bool]:
    if _SHELL.fullmatch(" ".join(words[-3:])):
        quote = words[-1][0]
        script, is_bound = _script(words[-1][1:-1], credentials)
        settings, script = through_the_environment(script, quote)
        return [*settings, *credentials.taken_from(words[:-1]), quote + script + quote], is_bound
    bound = _bound(words)
    return credentials.taken_from(bound or words), bound is not None


def _bound(words: list[str]) -> list[str] | None:
    if "runserver" in words:
        at = words.index("runserver") + 1
        others = [word for word in words[at:] if word != "--noreload" and not re.search(r"(?:^|:)\d+\W*$|PORT", word)]
        return [*words[:at], "--noreload", "127.0.0.1:$PORT", *others]
    if "http.server" in words:
        at = words.index("http.server") + 1
        others = [word for word in _without_flags(words[at:], ["-b", "--bind"]) if not re.search(r"^\d+$|PORT", word)]
        return [*words[:at], "--bind 127.0.0.1 $PORT", *others]
    names = [word.rpartition("/")[2] if "=" not in word else word for word in words]
    at = next((index for index, name in enumerate(names) if not _RUNNERS.fullmatch(name)), len(names))
    if at == len(names) or not (server := _SERVERS.get(names[at])):
        return None
    rest = _without_flags(words[at + 1 :], server.flags.split())
    serving = [index for index, word in enumerate(rest) if word in server.subcommands]
    if server.subcommands and not serving:
        return None
    cut = serving[0] + 1 if serving else 0
    return [*words[: at + 1], *rest[:cut], server.binding, *rest[cut:]]


def _without_flags(words: list[str], flags: list[str]) -> list[str]:
    kept = []
    joined = tuple(flag if len(flag) == 2 else f"{flag}=" for flag in flags)
    remaining = iter(words)
    for word in remaining:
        if word in flags:
            next(remaining, None)
        elif word not in _RELOADING and not word.startswith(joined):
            kept.append(word)
    return kept
