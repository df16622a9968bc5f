"""The rules of min_rows, small_tables and seed that can be checked without the schema."""

from collections.abc import Iterator, Mapping

from loadproof.language.templates import strings_in
from loadproof.plan.reasons import check_given, check_worded
from loadproof.plan.references import Shape, built_in_shape, mistakes_in
from loadproof.plan.sections import SharedSections
from loadproof.plan.tables import ROW, Seed, SeededColumn
from loadproof.plan.tree import Flaw, Keys


def check_tables(plan: SharedSections, environ: Mapping[str, str]) -> Iterator[Flaw]:
    shape = {ROW: ...} | built_in_shape(plan, environ)
    for name, database in plan.databases.items():
        keys = ("databases", name)
        yield from check_given((*keys, "small_tables"), database.small_tables)
        yield from check_worded((*keys, "small_tables"), database.small_tables)
        if database.seed:
            yield from _check_seed((*keys, "seed"), database.seed, database.min_rows is not None, shape)


def _check_seed(keys: Keys, seed: Seed, has_min_rows: bool, shape: Shape) -> Iterator[Flaw]:
    has_rows = seed.rows is not None or has_min_rows
    if not has_rows and not seed.tables:
        yield Flaw(keys, 'it would add nothing. Say how many rows, such as "seed: 100000", or name tables.')
    for name, table in seed.tables.items():
        if not has_rows and table.rows is None:
            yield Flaw((*keys, "tables", name), 'say how many rows it gets, such as "rows: 100000".')
        if not has_rows and str(table.rows).endswith("%"):
            yield Flaw((*keys, "tables", name, "rows"), "this is a share of seed.rows, which is missing. Add that.")
        for column, section in table.columns.items():
            yield from _check_column((*keys, "tables", name, "columns", column), section, shape)


def _check_column(keys: Keys, column: SeededColumn, shape: Shape) -> Iterator[Flaw]:
    sources = {"value": column.value, "choice": column.choice, "int": column.span, "fake": column.fake}
    given = [name for name, source in sources.items() if source is not None] + ["default"] * column.default
    if len(given) > 1:
        yield Flaw(keys, f"{' and '.join(given)} exclude each other. Keep one.")
    if not given and column.skew is None and not column.nulls:
        yield Flaw(keys, 'this is empty. Give it a value; for NULL, write "{nulls: 100%}".')
    if column.default and (column.nulls or column.skew is not None):
        yield Flaw(keys, "default leaves the whole column to the database. Remove nulls and skew.")
    if column.choice == ():
        yield Flaw((*keys, "choice"), "there is nothing to choose from. Add values.")
    if column.span and column.span[0] > column.span[1]:
        yield Flaw((*keys, "int"), "the lowest is above the highest. Swap them.")
    cells = column.choice or ([column.value] if column.value else [])
    for text in strings_in([cell.json for cell in cells]):
        for mistake in mistakes_in(text, shape):
            advice = mistake.removesuffix(" Declare it under data, or save it in an earlier step.")
            yield Flaw(keys, advice, ("services", "links"))
