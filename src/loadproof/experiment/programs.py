"""Finding a Python journey's function in its file. The file is parsed, and never run."""

import ast
import warnings
from collections.abc import Iterator
from pathlib import Path

from loadproof.language.problems import no_such
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

_MOST_BYTES = 4 * 2**20


def check_programs(plan: SharedSections, folder: Path) -> Iterator[Flaw]:
    for name, journey in plan.journeys.items():
        if journey.python:
            file, _, function = journey.python.rpartition(":")
            if mistake := _mistake(folder, file, function):
                yield Flaw(("journeys", name, "python"), mistake)


def _mistake(folder: Path, file: str, name: str) -> str | None:
    try:
        with (folder / file).open("rb") as opened:
            source = opened.read(_MOST_BYTES + 1)
        if len(source) > _MOST_BYTES:
            return f"{file} is over the limit of 4 MiB. Move its data to a file of its own."
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(source, file)
            compile(module, file, "exec", dont_inherit=True)  # Some mistakes, such as a stray await, show only now.
    except OSError as error:
        return f"{file} cannot be read: {error.strerror}. Paths start from the plan's folder."
    except SyntaxError as error:
        return f"{file}:{error.lineno or 1}: {error.msg}. Correct it, and save the file as UTF-8."
    except (ValueError, RecursionError, MemoryError):
        return f"{file} cannot be read as Python. Save it as UTF-8."
    bound = dict(_bindings(module))
    node = bound.get(name)
    if node is None:
        functions = [each for each, node in bound.items() if isinstance(node, ast.AsyncFunctionDef)]
        return None if "*" in bound else f"in {file}, {no_such('async function', name, functions)}"
    shape = f'Write "async def {name}(session):".'
    if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.decorator_list:
        return f"{file}:{node.lineno}: {name} is not an async function. {shape}"
    if isinstance(node, ast.AsyncFunctionDef) and not node.decorator_list and not _takes_one(node.args):
        return f"{file}:{node.lineno}: {name} must take one argument, the session. {shape}"
    return None  # What an import, an assignment or a decorator gives is known only once it has run.


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.AST]]:
    """The names at a module's top level."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield child.name, child
        elif isinstance(child, ast.alias):
            yield child.asname or child.name, child
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id, child
        elif not isinstance(child, ast.expr):
            yield from _bindings(child)


def _takes_one(arguments: ast.arguments) -> bool:
    places = len(arguments.posonlyargs) + len(arguments.args)
    has_room = places >= 1 or arguments.vararg is not None
    return has_room and places - len(arguments.defaults) <= 1 and None not in arguments.kw_defaults
