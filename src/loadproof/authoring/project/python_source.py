"""Python files as syntax trees. The project's code is parsed, and never imported."""

import ast
import re
import warnings
from pathlib import Path
from typing import Any

from loadproof.authoring.project.commands import as_template
from loadproof.authoring.project.files import text_of

Function = ast.FunctionDef | ast.AsyncFunctionDef


def tree_of(path: Path) -> ast.Module:
    """An empty one, if this Python cannot parse the file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text_of(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return ast.Module([], [])


def literal(node: ast.expr | None) -> Any:
    try:
        return ast.literal_eval(node) if node else None
    except (ValueError, TypeError, RecursionError):
        return None


def last_name(node: ast.expr | None) -> str:
    """`c`, for `a.b.c` and for `a.b.c()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def assignments(body: list[ast.stmt]) -> dict[str, ast.expr]:
    found: dict[str, ast.expr] = {}
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found |= {target.id: node.value for target in targets if isinstance(target, ast.Name)}
    return found


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((each.value for each in call.keywords if each.arg == name), None)


def expected_of(view: Function) -> dict[str, Any]:
    """A check of the body, where a view's only `return` spells out enough for one."""
    returns = [node.value for node in ast.walk(view) if isinstance(node, ast.Return)]
    if len(returns) != 1:
        return {}
    value = returns[0]
    keys: list[object] = []
    if isinstance(value, ast.Call) and last_name(value) in ("jsonify", "JsonResponse", "JSONResponse", "HttpResponse"):
        keys = [each.arg for each in value.keywords if last_name(value) == "jsonify"]
        value = value.args[0] if value.args else None
    if isinstance(value, ast.Dict):
        keys = [literal(key) for key in value.keys]
    if named := [key for key in keys if isinstance(key, str) and re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII)]:
        return {"has": f"$.{named[0]}"}
    # Only what stays the same when a framework sends the text as JSON.
    if isinstance(text := literal(value), str) and (words := re.findall(r"[A-Za-z][A-Za-z ,.!-]{1,40}", text)):
        return {"contains": as_template(max(words, key=len).strip())}
    return {}
