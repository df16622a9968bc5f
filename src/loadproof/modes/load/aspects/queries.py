"""The statements that a load caused in the plan's databases."""

from collections.abc import Iterator, Mapping, Sequence

from loadproof.databases.locating import users_of
from loadproof.evidence.display import Row, Table
from loadproof.evidence.events import Event, Terms
from loadproof.evidence.result import Breakdown, Figures, Gate
from loadproof.evidence.topics.queries import Statement
from loadproof.judge.latency import Ruling
from loadproof.judge.metrics import tidy
from loadproof.judge.queries import findings
from loadproof.judge.queries.account import QueryAccount
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion, Metric
from loadproof.language.problems import no_such
from loadproof.language.text import counted, one_line
from loadproof.language.units import show
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.mode import Judgement
from loadproof.plan.databases import Database
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

GATE = "queries-recorded"
_METRICS = {"rows_scanned": Metric("count", ("database", "step")), "queries": Metric("count", ("database", "step"))}
_MOST_SHOWN = 6
_NEAR = 1.05  # A step's figure is given if what is in doubt adds no more than this.


class QueriesAspect(Aspect):
    metrics = _METRICS
    gates = (GATE,)
    finding_kinds = findings.KINDS

    @staticmethod
    def check(plan: SharedSections, criteria: Sequence[tuple[tuple[str, int], Criterion]]) -> Iterator[Flaw]:
        for name, section in plan.databases.items():
            yield from _flaws_of(name, section, plan)
        for keys, criterion in criteria:
            chosen = [each for name, each in plan.databases.items() if criterion.filters.get("database", name) == name]
            if chosen and not any(each.record_queries for each in chosen):
                yield Flaw(
                    keys, f"{criterion.metric} needs record_queries, which is off. Switch it on.", ("databases",)
                )
            elif not chosen and "database" not in criterion.filters:
                example = '{shop: {sqlite: "{{run.scratch}}/shop.db"}}'
                yield Flaw(keys, f"{criterion.metric} needs a database. Add one: databases: {example}.", ("databases",))

    def __init__(self, terms: Terms, tally: Tally) -> None:
        super().__init__(terms, tally)
        self._account = QueryAccount(tally)

    def take(self, event: Event) -> None:
        self._account.take(event)

    def rule(self, criterion: Criterion) -> Ruling:
        account, filters = self._account, criterion.filters
        figure = account.figure(criterion.metric, filters)
        if figure is None:
            is_doubted = any(map(account.doubt, account.chosen(filters)))
            why = f"see the gate {GATE}" if is_doubted else "no such request was measured"
            return Ruling("unknown", None, f"no data: {why}")
        least, most = show(figure.least, "count"), show(figure.most, "count")
        amount = least if figure.most <= figure.least * _NEAR else f"{least} to {most}"
        reason = f"{amount} for each of {counted(figure.requests, 'request')}"
        holds = criterion.holds(figure.least)
        if holds != criterion.holds(figure.most) or (
            criterion.operator in ("==", "!=") and figure.least != figure.most
        ):
            advice = "Run this step's journey by itself, under tests, and drop the filter"
            return Ruling("unknown", figure.least, f"{reason}: some statements could not be laid to a step. {advice}")
        if figure.least - figure.margin < criterion.limit < figure.most + figure.margin and figure.margin:
            doubt = f"give or take {show(figure.margin, 'count')}, since only a sample was logged"
            return Ruling("unknown", figure.least, f"{reason}, {doubt}. Leave the limit some room, or lower the rate")
        if holds == criterion.is_ceiling and criterion.metric == "rows_scanned" and self._unmeasured(filters):
            return Ruling("unknown", figure.least, f"at least {reason}: some statements could not be measured")
        return Ruling("pass" if holds else "fail", figure.least, reason)

    def judge(self, stated: Sequence[Criterion], reproduce: str) -> Judgement:
        account = self._account
        if not account.databases:
            return Judgement()
        steps = self.tally.planned.step_names
        parts = [*({"database": name} for name in account.databases), *({"step": name} for name in steps)]
        unmeasured = f"The rows that {counted(self._unmeasured({}), 'statement')} visited: they could not be measured."
        return Judgement(
            gates=[self._gate()],
            metrics=self._figures({}),
            breakdown=[Breakdown(filters, self._figures(filters)) for filters in parts],
            findings=[*findings.table_scans(account, reproduce), *findings.loops(account, reproduce)],
            not_tested=[unmeasured] * bool(self._unmeasured({})),
            blocks=[table for name in account.databases if (table := self._table(name))],
        )

    def _gate(self) -> Gate:
        account = self._account
        if doubts := list(filter(None, map(account.doubt, account.databases))):
            return Gate(GATE, "unknown", "; ".join(doubts))
        calls = sum(each.calls for _, each in account.statements({}) if not each.is_nested)
        return Gate(GATE, "pass", f"{counted(round(calls), 'statement')} in {', '.join(account.databases)}")

    def _figures(self, filters: Mapping[str, str]) -> Figures:
        figures = {name: self._account.figure(name, filters) for name in _METRICS}
        return {
            name: tidy(figure.least) if figure and figure.most <= figure.least * _NEAR else None
            for name, figure in figures.items()
        }

    def _unmeasured(self, filters: Mapping[str, str]) -> int:
        return sum(each.rows is None for _, each in self._account.statements(filters))

    def _table(self, database: str) -> Table | None:
        """The statements with the most rows and the most calls."""
        statements = [each for _, each in self._account.statements({"database": database})]
        if not statements or not (requests := self._account.requests()):
            return None
        frequent = sorted(statements, key=lambda each: -each.calls)[: _MOST_SHOWN // 2]
        others = [each for each in statements if each not in frequent][: _MOST_SHOWN - len(frequent)]
        rows = tuple(_row(each, requests) for each in statements if each in frequent or each in others)
        columns = (f"statement in {database}", "calls", "a request", "rows visited", "returned")
        return Table(f"Statements in {database}", columns, rows)


def _row(statement: Statement, requests: int) -> Row:
    calls = max(statement.calls, 1)
    rows = None if statement.rows is None else statement.rows / calls
    cells = (
        one_line(statement.text, 48),
        f"{statement.calls:,.0f}",
        show(statement.calls / requests, "count"),
        "~" * statement.is_estimate + show(rows, "count"),
        show(statement.returned / calls if statement.key and rows is not None else None, "count"),
    )
    rest = [one_line(statement.text, 200)] * (len(statement.text) > 48)
    plan = "; ".join(line.strip() for line in statement.plan)
    return Row(cells, (*rest, *[one_line(f"plan: {plan}", 200)] * bool(plan)))


def _flaws_of(name: str, section: Database, plan: SharedSections) -> Iterator[Flaw]:
    keys = ("databases", name)
    if (section.sqlite is None) == (section.postgres is None):
        yield Flaw(keys, "give one of sqlite, with its file, and postgres, with its URL.")
    elif not plan.services:
        yield Flaw(
            keys, "only a database of the rig can be used, and the plan starts no service. Add one.", ("services",)
        )
    elif section.sqlite is not None and not users_of(section, plan):
        message = f"say which services open it, with used_by. Services: {', '.join(plan.services)}."
        yield Flaw(keys, message, ("services",))
    for index, user in enumerate(section.used_by if plan.services else ()):
        if user not in plan.services:
            yield Flaw((*keys, "used_by", index), no_such("service", user, plan.services), ("services",))
