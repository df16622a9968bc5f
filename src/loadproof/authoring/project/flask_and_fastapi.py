"""An application object of Flask or FastAPI, and the routes that are declared on it."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from loadproof.authoring.project.commands import quoted
from loadproof.authoring.project.files import text_of
from loadproof.authoring.project.findings import App, Notes, Page, Start
from loadproof.authoring.project.pages import NEEDS_MORE, chosen_pages
from loadproof.authoring.project.python_source import (
    Function,
    assignments,
    expected_of,
    keyword,
    last_name,
    literal,
    tree_of,
)

_FRAMEWORKS = ("Flask", "FastAPI")
_USUAL_NAMES = ("app", "main", "application", "server", "api", "wsgi", "asgi", "__init__")
_ROUTING = ("route", "get", "post", "put", "patch", "delete")


def flask_or_fastapi_app(folder: Path, sources: list[Path], dependencies: set[str], notes: Notes) -> App | None:
    for path in sorted(sources, key=lambda path: path.stem not in _USUAL_NAMES):
        if path.stem.startswith(("test_", "conftest")) or not re.search(r"\b(?:Flask|FastAPI)\(", text_of(path)):
            continue
        tree = tree_of(path)
        factories = [node for node in tree.body if isinstance(node, ast.FunctionDef) and not _required(node)]
        scopes: list[ast.Module | ast.FunctionDef] = [tree, *factories]
        for scope in scopes:
            for name, value in assignments(scope.body).items():
                if isinstance(value, ast.Call) and (framework := last_name(value)) in _FRAMEWORKS:
                    entry = f"{scope.name}()" if isinstance(scope, ast.FunctionDef) else name
                    routes = list(_routes(scope.body, name, notes))
                    if framework == "FastAPI" and not routes and keyword(value, "openapi_url") is None:
                        routes = [Page("/openapi.json", {"has": "$.paths"})]
                    return App(
                        framework,
                        path.relative_to(folder).as_posix(),
                        _start(framework, folder, path, entry, dependencies),
                        chosen_pages(routes, notes),
                        answers_any_path=bool(re.search(r"""["']/(?:<|\{)[\w:]+[>}]["']""", text_of(path))),
                    )
    return None


def _start(framework: str, folder: Path, path: Path, entry: str, dependencies: set[str]) -> Start:
    root = path.parent
    while root != folder and (root / "__init__.py").is_file():
        root = root.parent
    module = ".".join(path.relative_to(root).with_suffix("").parts).removesuffix(".__init__")
    below = quoted(root.relative_to(folder).as_posix()) if root != folder else ""
    source = path.relative_to(folder).as_posix()
    if framework == "FastAPI":
        flags = " --factory" * entry.endswith("()") + f" --app-dir {below}" * bool(below)
        app = quoted(f"{module}:{entry.removesuffix('()')}")
        return Start(f"uvicorn --host 127.0.0.1 --port $PORT{flags} {app}", source)
    if "gunicorn" in dependencies:
        flags = f" --pythonpath {below}" * bool(below)
        return Start(f"gunicorn --bind 127.0.0.1:$PORT{flags} {quoted(f'{module}:{entry}')}", source)
    app = quoted(f"{source.removesuffix('/__init__.py')}:{entry}")
    caveat = "This is Flask's development server. For figures that hold in production, use the server that runs there."
    return Start(f"flask --app {app} run --no-reload --host 127.0.0.1 --port $PORT", source, caveat=caveat)


def _routes(body: list[ast.stmt], app: str, notes: Notes) -> Iterator[Page]:
    for view in (node for node in body if isinstance(node, Function)):
        routes = [each for each in view.decorator_list if isinstance(each, ast.Call) and last_name(each) in _ROUTING]
        for route in routes:
            path = literal(route.args[0]) if route.args else None
            if ast.unparse(route.func).rpartition(".")[0] != app:
                notes.routes_skipped["a route is on a blueprint or a router, whose prefix is set elsewhere"] += 1
            elif isinstance(path, str) and _takes_get(route) and routes == view.decorator_list and _is_open(view):
                yield Page(path, {} if keyword(route, "response_model") or view.returns else expected_of(view))
            else:
                notes.routes_skipped[NEEDS_MORE] += 1


def _takes_get(route: ast.Call) -> bool:
    methods = keyword(route, "methods")
    is_get = last_name(route) in ("route", "get") and (methods is None or "GET" in ast.unparse(methods).upper())
    return is_get and keyword(route, "dependencies") is None


def _is_open(view: Function) -> bool:
    """Whether it can be expected to answer anyone's GET, which has no query."""
    asks = re.search(
        r"(?:Depends|Security|Header|Cookie)\(|Query\((?:\.\.\.|\))|request\.(?:args|headers)\[", ast.unparse(view)
    )
    return not asks and all(last_name(each.annotation) in ("Request", "Response") for each in _required(view))


def _required(function: Function) -> list[ast.arg]:
    given = function.args
    positional = [*given.posonlyargs, *given.args]
    named = [each for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default is None]
    return positional[: len(positional) - len(given.defaults)] + named
