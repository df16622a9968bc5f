"""A Django project: manage.py, its settings and its root URLs."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from loadproof.authoring.project.commands import quoted
from loadproof.authoring.project.files import text_of
from loadproof.authoring.project.findings import App, Notes, Page, Start
from loadproof.authoring.project.pages import NEEDS_MORE, chosen_pages
from loadproof.authoring.project.python_source import Function, assignments, expected_of, last_name, literal, tree_of

_HARMLESS_DECORATORS = ("require_GET", "require_safe", "cache_page", "never_cache", "csrf_exempt")
_MOST_INCLUDES = 3


def django_app(folder: Path, sources: list[Path], dependencies: set[str], notes: Notes) -> App | None:
    manage = next((path for path in sources if path.name == "manage.py" and "django" in text_of(path).lower()), None)
    if manage is None:
        return None
    root = manage.parent
    named = re.search(r"""DJANGO_SETTINGS_MODULE["']\]?\s*[,=]\s*["']([\w.]+)""", text_of(manage))
    module = named[1] if named else ""
    settings: dict[str, ast.expr] = {}
    for each in (f"{module.rpartition('.')[0]}.base", f"{module}.base", module):
        settings |= assignments(_module(root, each).body)
    routes = list(_routes(root, str(literal(settings.get("ROOT_URLCONF"))), "/", notes, _MOST_INCLUDES))
    source = manage.relative_to(folder).as_posix()
    return App(
        "Django",
        source,
        _start(source, literal(settings.get("WSGI_APPLICATION")) if "gunicorn" in dependencies else None, module),
        chosen_pages(routes, notes),
        answers_any_path=any(page.path.startswith("/<path:") for page in routes),
        host_header=_host_header(literal(settings.get("ALLOWED_HOSTS"))),
    )


def _start(manage: str, wsgi: object, settings: str) -> Start:
    if isinstance(wsgi, str) and re.fullmatch(r"[\w.]+\.\w+", wsgi):
        inside = f" --chdir {quoted(manage.rpartition('/')[0])}" if "/" in manage else ""
        run = f"gunicorn --bind 127.0.0.1:$PORT{inside} {':'.join(wsgi.rsplit('.', 1))}"
        return Start(run, manage, env={"DJANGO_SETTINGS_MODULE": settings} if settings else {})
    caveat = "This is Django's development server. For figures that hold in production, use the server that runs there."
    return Start(f"python3 {quoted(manage)} runserver --noreload 127.0.0.1:$PORT", manage, caveat=caveat)


def _host_header(allowed: object) -> str | None:
    if not isinstance(allowed, list | tuple) or "*" in allowed or "127.0.0.1" in allowed:
        return None
    return next(
        (host.lstrip(".") for host in allowed if re.fullmatch(r"[\w.-]+", str(host)) and isinstance(host, str)), None
    )


def _module(root: Path, name: str) -> ast.Module:
    path = root.joinpath(*re.findall(r"\w+", name))
    return tree_of(path / "__init__.py" if path.is_dir() else path.with_suffix(".py"))


def _routes(root: Path, module: str, prefix: str, notes: Notes, includes: int) -> Iterator[Page]:
    tree = _module(root, module)
    patterns = assignments(tree.body).get("urlpatterns")
    while isinstance(patterns, ast.BinOp):  # As in [...] + static(...).
        patterns = patterns.left
    views = _views(_module(root, f"{module.rpartition('.')[0]}.views")) | _views(tree)
    for entry in patterns.elts if isinstance(patterns, ast.List | ast.Tuple) else ():
        if not isinstance(entry, ast.Call) or len(entry.args) < 2:
            continue
        route, view = literal(entry.args[0]), entry.args[1]
        if last_name(entry) != "path" or not isinstance(route, str):
            notes.routes_skipped[NEEDS_MORE] += 1
        elif ast.unparse(view) == "admin.site.urls":
            yield Page(f"{prefix}{route}login/", {"contains": "csrfmiddlewaretoken"})
        elif isinstance(view, ast.Call) and last_name(view) == "include" and view.args and includes:
            yield from _routes(root, str(literal(view.args[0])), prefix + route, notes, includes - 1)
        elif not isinstance(view, ast.Call) and _is_open(function := views.get(last_name(view))) and function:
            yield Page(prefix + route, expected_of(function))
        elif ast.unparse(view).startswith("TemplateView.as_view("):
            yield Page(prefix + route)
        else:
            notes.routes_skipped["a Django view is a class, is guarded, or is defined out of sight"] += 1


def _views(tree: ast.Module) -> dict[str, Function]:
    return {node.name: node for node in tree.body if isinstance(node, Function)}


def _is_open(view: Function | None) -> bool:
    """Whether it can be expected to answer anyone's GET, which has no query and no body."""
    if view is None or any(last_name(each) not in _HARMLESS_DECORATORS for each in view.decorator_list):
        return False
    return not re.search(r"request\.(?:GET\[|POST\[|body)", ast.unparse(view))
