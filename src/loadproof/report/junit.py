"""JUnit XML: a case for each criterion and gate. What is unknown is an error, so CI never shows it green."""

from xml.etree import ElementTree

from loadproof.evidence.display import Account
from loadproof.evidence.result import Result
from loadproof.language.text import printable
from loadproof.report.wording import criterion_text, gate_reason, gate_state

_ELEMENTS = {"fail": "failure", "unknown": "error", "waived": "skipped"}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_report(account: Account) -> str:
    result = account.result
    root = ElementTree.Element("testsuites", name=printable(result.name))
    root.extend(_suite(each) for each in (*result.tests, result) if each.gates)
    _count(root)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _suite(result: Result) -> ElementTree.Element:
    name = printable(result.name)
    suite = ElementTree.Element("testsuite", name=name)
    cases: list[tuple[str, str, str, str]] = [
        *(("criteria", criterion_text(each), each.outcome, each.reason) for each in result.criteria),
        *(("gates", gate.name, gate_state(gate), gate_reason(gate)) for gate in result.gates),
    ]
    if result.verdict == "ENVIRONMENT-BLOCKED":
        cases.append(("gates", result.verdict, "unknown", result.reason))
    for kind, text, state, reason in cases:
        case = ElementTree.SubElement(suite, "testcase", classname=f"{name}.{kind}", name=printable(text))
        if state in _ELEMENTS:
            ElementTree.SubElement(case, _ELEMENTS[state], message=printable(reason))
        ElementTree.SubElement(case, "system-out").text = printable(reason)
    _count(suite)
    return suite


def _count(element: ElementTree.Element) -> None:
    for attribute, tag in _TOTALS.items():
        element.set(attribute, str(len(element.findall(f".//{tag}"))))
