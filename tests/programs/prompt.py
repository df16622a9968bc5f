"""A Python process to look into: it runs each JSON string on its input, and prints the last expression's value."""

import ast
import json
import sys


def _answer(source):
    *statements, last = ast.parse(source).body
    is_expression = isinstance(last, ast.Expr)
    exec(compile(ast.Module(statements + [last] * (not is_expression), []), "<prompt>", "exec"), globals())
    return eval(compile(ast.Expression(last.value), "<prompt>", "eval"), globals()) if is_expression else None


while _line := sys.stdin.readline():
    try:
        _value = _answer(json.loads(_line))
    except Exception as _error:
        _value = f"{type(_error).__name__}: {_error}"
    print(json.dumps(_value, default=repr), flush=True)
