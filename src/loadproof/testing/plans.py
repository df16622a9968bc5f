"""A plan file as pytest items. Collecting only finds their names, so a mistake in a plan stops no other test."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from loadproof.evidence.display import Account
from loadproof.evidence.folder import DEFAULT_STORE
from loadproof.language.problems import PlanError
from loadproof.plan.parsing import read_document
from loadproof.report.terminal import print_summary
from loadproof.runner.reading import Changes, check, tests_apart
from loadproof.runner.running import Options, execute
from loadproof.testing.failing import fail, failing_on_mistakes, shortened


class PlanFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        try:
            tests = tests_apart(read_document(self.path)[0], self.config.option.loadproof_set)
        except PlanError:
            tests = []
        yield from (PlanItem.from_parent(self, name=test, test=test) for test in tests)
        if not tests:
            yield PlanItem.from_parent(self, name="plan", test=None)


class PlanItem(pytest.Item):
    """One entry of `tests:`, or a whole plan."""

    def __init__(self, *, test: str | None, **arguments: Any) -> None:
        super().__init__(**arguments)
        option = self.config.option
        self._changes = Changes(
            option.loadproof_set,
            option.loadproof_require,
            option.loadproof_allow,
            () if test is None else (test,),
            option.loadproof_approve,
        )
        self.add_marker("loadproof")

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name}::{self.name}"

    def setup(self) -> None:
        with failing_on_mistakes():
            self._checked = check(*read_document(shortened(self.path)), self._changes)

    def runtest(self) -> None:
        option = self.config.option
        out = shortened(self.config.invocation_params.dir / (option.loadproof_out or DEFAULT_STORE))
        options = Options(["run", str(shortened(self.path))], option.loadproof_seed, option.loadproof_workers, out)
        with failing_on_mistakes():
            account = execute(self._checked, self._changes, options, lambda event: None)
        result, report = account.result, Path(account.result.path, "report.html")
        self.user_properties += [("loadproof_verdict", result.verdict), ("loadproof_report", str(report))]
        if result.interrupted:  # The run took the signal, to end in good order. It was meant for pytest too.
            self.session.shouldstop = "a loadproof run was interrupted"
        if result.exit_code:
            fail(f"{result.verdict}: {result.reason}\n{_summary(account)}")
        self.add_report_section("call", "summary", _summary(account))


def _summary(account: Account) -> str:
    text = io.StringIO()
    print_summary(account, text, account.result.exit_code)
    return re.sub(r"\x1b\[[0-9;]*m", "", text.getvalue())  # FORCE_COLOR is for the terminal, not for a JUnit file.
