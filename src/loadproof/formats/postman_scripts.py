"""The lines of a Postman script that a plan can say too: a test of the status, and a variable set from the reply.

Scripts are JavaScript, and are never run. Each statement is matched against the few forms that most are written in.
"""

import re
from dataclasses import dataclass, field

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`[^`]*+`)"""
_NAME = r"""["'`]([^"'`]+)["'`]"""
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.S)
_TEST_OPENING = re.compile(rf"pm\.test\(\s*{_STRING}\s*,\s*(?:function\s*\(\)|\(\)\s*=>)\s*")
_TOKEN = re.compile(rf"{_STRING}|[^\"'`;\n{{}}]+|.", re.S)
_CODE = r"(?:pm\.response\.code|responseCode\.code)"
_STATUS = re.compile(
    rf"pm\.(?:response|expect\(pm\.response\))\.to\.(?:have|be)\.status\(([1-5]\d\d)\)"
    rf"|pm\.expect\({_CODE}\)\.to(?:\.be)?\.(?:eql|equals?|eq|oneOf)\(\[?((?:[1-5]\d\d,? *)+)\]?\)"
    rf"|tests\[{_STRING}\] *= *{_CODE} *===? *([1-5]\d\d)"
)
_NAMED_STATUSES: dict[str, int | str] = {
    "ok": 200,
    "accepted": 202,
    "badRequest": 400,
    "unauthorized": 401,
    "forbidden": 403,
    "notFound": 404,
    "success": "2xx",
    "clientError": "4xx",
}
_SET = re.compile(
    r"(?:pm\.(?:environment|collectionVariables|globals|variables)\.set|postman\.set(?:Environment|Global)Variable)"
    rf"\(\s*{_NAME}\s*,\s*(.+)\)"
)
_DECLARATION = re.compile(r"(?:(?:var|let|const) +)?([A-Za-z_$][\w$]*) *= *(.+)")
_DOCUMENT = r"pm\.response\.json\(\)|JSON\.parse\((?:responseBody|pm\.response\.text\(\))\)"
_ACCESS = r"""\??\.[A-Za-z_]\w*|\[(?:0|[1-9]\d{0,5}|"[\w -]+"|'[\w -]+')\]"""
_HEADER = re.compile(r"""(?:pm\.response\.headers\.get|postman\.getResponseHeader)\(["']([\w-]+)["']\)""", re.A)
_COOKIE = re.compile(rf"pm\.cookies\.get\({_NAME}\)|postman\.getResponseCookie\({_NAME}\)\.value")


@dataclass
class Script:
    statuses: list[int | str] = field(default_factory=list)
    saves: dict[str, dict[str, str]] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    skipped_lines: int = 0


def read_script(source: str) -> Script:
    script = Script()
    known: dict[str, dict[str, str]] = {}
    for statement in _statements(source):
        if status := _STATUS.fullmatch(statement):
            script.statuses = [int(code) for code in re.findall(r"\d{3}", status[status.lastindex or 0])]
        elif named := _NAMED_STATUSES.get(statement.removeprefix("pm.response.to.be.")):
            script.statuses = [named]
        elif (setting := _SET.fullmatch(statement)) and (found := _source(setting[2].strip(), known)):
            script.saves[setting[1]] = found
        elif setting and (constant := re.fullmatch(rf"{_NAME}|(\d+)", setting[2].strip())):
            script.constants[setting[1]] = constant[1] or constant[2]
        elif (declared := _DECLARATION.fullmatch(statement)) and (found := _source(declared[2], known)):
            known[declared[1]] = found
        else:
            script.skipped_lines += 1
    return script


def _statements(source: str) -> list[str]:
    source = _TEST_OPENING.sub("\n", _COMMENT.sub(lambda match: match[1] or "", source))
    statements: list[list[str]] = [[]]
    for token in _TOKEN.findall(source):
        if token in ";\n{}":
            statements.append([])
        else:
            statements[-1].append(token)
    texts = ("".join(tokens).strip() for tokens in statements)
    # A test written as one expression ends with the bracket of its `pm.test(`.
    return [text[:-1] if text.count(")") > text.count("(") else text for text in texts if text.strip("), ")]


def _source(expression: str, known: dict[str, dict[str, str]]) -> dict[str, str] | None:
    if header := _HEADER.fullmatch(expression):
        return {"header": header[1]}
    if cookie := _COOKIE.fullmatch(expression):
        return {"cookie": cookie[1] or cookie[2]}
    chain = re.fullmatch(rf"(?:({_DOCUMENT})|([A-Za-z_$][\w$]*))((?:{_ACCESS})*)", expression, re.A)
    if not chain or chain[3].endswith(".length"):
        return None
    root = {"json": "$"} if chain[1] else known.get(chain[2])
    if root and "json" in root:
        return {"json": root["json"] + chain[3].replace("?.", ".")}
    return None if chain[3] else root
