"""A Node project: the start script of package.json, and the routes in the file that it runs."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loadproof.authoring.project.commands import on_loopback
from loadproof.authoring.project.files import text_of
from loadproof.authoring.project.findings import App, Notes, Page, Start
from loadproof.authoring.project.pages import NEEDS_MORE, chosen_pages

_ROUTE = re.compile(
    r"""(?m)^[ \t]*(?:app|server|fastify)\.(get|post|put|patch|delete)\(\s*["'`](/[^"'`\n]*|\*)["'`]\s*,(.{0,40})"""
)
_HANDLER = re.compile(r"\s*(?:async\b|function\b|\(|\w+\s*=>|\w+\s*\))")  # With no middleware before it.


def node_app(folder: Path, notes: Notes) -> App | None:
    package = _package(folder, notes)
    scripts = package["scripts"] if isinstance(package.get("scripts"), dict) else {}
    script = scripts.get("start")
    if not isinstance(script, str) or not script.strip():
        if not package or not (folder / "server.js").is_file():  # Which npm starts by default.
            return None
        script = "node server.js"
    entry = re.search(r"[\w./-]+\.[cm]?[jt]s\b|(?<=^node )[\w./-]+$", script)
    names = (entry[0], f"{entry[0]}.js", f"{entry[0]}/{package.get('main', 'index.js')}") if entry else ()
    code = next((text for name in names if (text := text_of(folder / name))), "")
    return App(
        "Node",
        "package.json",
        _start(script, scripts, code),
        chosen_pages(_routes(code, notes), notes),
        answers_any_path=_answers_any_path(code),
    )


def _package(folder: Path, notes: Notes) -> dict[str, Any]:
    try:
        package = json.loads(text_of(folder / "package.json").strip() or "{}")
    except (ValueError, RecursionError):
        notes.skipped["package.json cannot be read as JSON"] += 1
        return {}
    return package if isinstance(package, dict) else {}


def _start(script: str, scripts: dict[str, Any], code: str) -> Start:
    run, is_bound = on_loopback(script)
    env = {"NEXT_TELEMETRY_DISABLED": "1"} if re.search(r"\bnext\b", script) else {}
    if "prestart" in scripts and not is_bound:
        run = "npm start"
    elif not re.fullmatch(r"node [^;&|]*", run):
        run = f'export PATH="$PWD/node_modules/.bin:$PATH"; {run}'
    needs_build = "build" in scripts and (not code or re.search(r"\b(?:dist|build)/", script))
    setup = "npm run build" if needs_build else None
    if setup or run == "npm start":
        env["NPM_CONFIG_UPDATE_NOTIFIER"] = "false"
    return Start(run, "package.json", setup, env, None if is_bound else _fixed_port(script, code), is_bound)


def _fixed_port(script: str, code: str) -> int | None:
    fixed = re.search(r"\bPORT=(\d{2,5})\b", script)
    if not fixed and not re.search(r"env\b.{0,3}PORT|PORT.*process\.env", code):
        fixed = re.search(
            r"(?:\.listen\(\s*(?:\{\s*port:\s*)?|\b(?:const|let|var) (?:port|PORT) *= *)(\d{2,5})\b", code
        )
    return int(fixed[1]) if fixed and 0 < int(fixed[1]) < 2**16 else None


def _answers_any_path(code: str) -> bool:
    """A bare server does unless it knows of 404, and a framework does if it is given a wildcard."""
    has_wildcard = re.search(r"""["']/?[*:]""", code)
    return bool(has_wildcard or (code and not re.search(r"express|fastify|koa|\b404\b", code)))


def _routes(code: str, notes: Notes) -> Iterator[Page]:
    for method, path, rest in _ROUTE.findall(code):
        if method == "get" and _HANDLER.match(rest):
            yield Page(path)
        else:
            notes.routes_skipped[NEEDS_MORE] += 1
