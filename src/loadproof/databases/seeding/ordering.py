"""The order in which tables are filled: parents first, and each cycle cut at one foreign key."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from loadproof.databases.seeding.blueprint import Blueprint, Link
from loadproof.databases.seeding.schema import SeedError


def in_order(blueprints: Mapping[str, Blueprint]) -> Iterator[tuple[Blueprint, list[Link]]]:
    """Each table, with those of its links whose parents come after it."""
    parents = {
        name: [parent for link in blueprint.links if (parent := link.reference.parent) in blueprints]
        for name, blueprint in blueprints.items()
    }
    while True:
        try:
            order = list(TopologicalSorter(parents).static_order())
            break
        except CycleError as error:
            parent, child = _weakest(error.args[1], blueprints)
            parents[child] = [name for name in parents[child] if name != parent]
    for place, name in enumerate(order):
        yield blueprints[name], [link for link in blueprints[name].links if link.reference.parent in order[place:]]


def _weakest(circle: list[str], blueprints: Mapping[str, Blueprint]) -> tuple[str, str]:
    """A parent and its child, where the child can foresee the parent's keys."""
    for parent, child in pairwise(circle):
        links = [link for link in blueprints[child].links if link.reference.parent == parent]
        numbered = blueprints[parent].numbered.keys()
        if all(not link.shared and set(link.reference.parent_columns) <= numbered for link in links):
            return parent, child
    table = blueprints[child].table
    raise SeedError(
        f"{' and '.join(circle[1:])} refer to each other by keys that the seeder cannot foresee. "
        f"Give {table.place(links[0].own)} values, or {{nulls: 100%}}, under {table.key(links[0].own)}."
    )
