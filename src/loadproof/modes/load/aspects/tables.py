"""Whether a load ran on enough data. Any query is quick on an empty table."""

import os
from collections.abc import Iterator, Sequence

from loadproof.databases.locating import users_of
from loadproof.evidence.display import Row, Table
from loadproof.evidence.events import Event, Terms
from loadproof.evidence.result import Gate
from loadproof.evidence.topics.tables import TablesCounted
from loadproof.judge.tally import Tally
from loadproof.language.criteria import Criterion
from loadproof.language.problems import nearest
from loadproof.language.text import counted
from loadproof.modes.load.aspects.aspect import Aspect
from loadproof.modes.mode import Judgement
from loadproof.plan.sections import SharedSections
from loadproof.plan.table_checks import check_tables
from loadproof.plan.tree import Flaw

_GATE = "enough-rows"
_MOST_NAMED = 20
_MOST_SHOWN = 10


class TablesAspect(Aspect):
    gates = (_GATE,)

    @staticmethod
    def check(plan: SharedSections, criteria: Sequence[tuple[tuple[str, int], Criterion]]) -> Iterator[Flaw]:
        yield from check_tables(plan, os.environ)
        for name, database in plan.databases.items():
            if database.seed and not users_of(database, plan):
                message = "it follows the setup that makes the schema. Name that service first in used_by."
                yield Flaw(("databases", name, "seed"), message, ("services",))

    def __init__(self, terms: Terms, tally: Tally) -> None:
        super().__init__(terms, tally)
        self._counts: dict[str, TablesCounted] = {}

    def take(self, event: Event) -> None:
        if isinstance(event, TablesCounted):
            self._counts[event.database] = event

    def judge(self, stated: Sequence[Criterion], reproduce: str) -> Judgement:
        counts = self._counts.values()
        faults = [text for count in counts for text in (*_shortfall(count), *_misspelt(count))]
        passes = [_sufficiency(count) for count in counts if count.min_rows]
        gate = Gate(_GATE, "fail", ". ".join(faults)) if faults else Gate(_GATE, "pass", "; ".join(passes))
        return Judgement(
            gates=[gate] if gate.reason else [],
            not_tested=[text for count in counts for text in _not_tested(count)],
            blocks=[_table(count) for count in counts if count.rows],
        )


def _growable(count: TablesCounted) -> dict[str, int]:
    return {table: rows for table, rows in count.rows.items() if table not in count.small}


def _shortfall(count: TablesCounted) -> Iterator[str]:
    if not count.min_rows:
        return
    short = [f"{table} ({rows:,})" for table, rows in _growable(count).items() if rows < count.min_rows]
    if not count.rows:
        yield f"{count.database} has no tables. Check its place in the plan, and the setup that should make them"
    elif not _growable(count):
        yield f"small_tables names every table of {count.database}, so min_rows checks none. Leave out those that grow"
    elif short:
        more = f" and {len(short) - _MOST_NAMED:,} more" * (len(short) > _MOST_NAMED)
        yield (
            f"{count.database} has under {counted(count.min_rows, 'row')} in {', '.join(short[:_MOST_NAMED])}{more}. "
            "Add rows, with seed or in the setup; or name a table that stays small under small_tables, with the reason"
        )


def _misspelt(count: TablesCounted) -> Iterator[str]:
    for name in count.unmatched if count.rows else ():
        guess = nearest(name, count.rows)
        fix = f'Write "{guess}", or remove it' if guess else "Remove it"
        yield f'small_tables names "{name}", and {count.database} has no such table. {fix}'


def _sufficiency(count: TablesCounted) -> str:
    enough = f"{count.database} has {count.min_rows:,} rows or more in {counted(len(_growable(count)), 'table')}"
    return enough + f", and {counted(len(count.small), 'small table')}" * bool(count.small)


def _not_tested(count: TablesCounted) -> Iterator[str]:
    if not count.min_rows:
        yield f"Whether {count.database} holds as much data as in production. Give it min_rows."
    if count.seeded:
        yield f"Production's own data: the rows seeded into {count.database} are synthetic, and may spread differently."


def _table(count: TablesCounted) -> Table:
    """The largest tables, and then each reason once, however many tables a pattern gave it to."""
    largest = sorted(_growable(count), key=lambda table: -count.rows[table])
    rows = [_row(count, table, [table]) for table in largest[:_MOST_SHOWN]]
    if rest := largest[_MOST_SHOWN:]:
        rows.append(_row(count, f"{len(rest):,} more", rest))
    for reason in dict.fromkeys(count.small.values()):
        tables = [table for table, why in count.small.items() if why == reason]
        label = tables[0] + f" and {len(tables) - 1:,} more" * (len(tables) > 1)
        rows.append(Row(_row(count, label, tables).cells, (f"stays small: {reason}",)))
    return Table(f"The tables of {count.database}", (f"table of {count.database}", "rows", "seeded"), tuple(rows))


def _row(count: TablesCounted, label: str, tables: Sequence[str]) -> Row:
    sums = (sum(figures.get(table, 0) for table in tables) for figures in (count.rows, count.seeded))
    return Row((label, *(f"{number:,}" for number in sums)))
