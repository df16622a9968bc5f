"""The modes that exist, and the Plan that has a section for each."""

import json
from pathlib import Path

from pydantic import PrivateAttr

from loadproof.modes.capacity import CAPACITY
from loadproof.modes.capacity.section import Capacity
from loadproof.modes.compare import COMPARE
from loadproof.modes.compare.section import Compare
from loadproof.modes.growth import GROWTH
from loadproof.modes.growth.section import Growth
from loadproof.modes.load import LOAD
from loadproof.modes.mode import Mode
from loadproof.modes.smoke import SMOKE
from loadproof.modes.smoke.section import Smoke
from loadproof.plan.sections import SharedSections

MODES = {mode.name: mode for mode in (LOAD, CAPACITY, GROWTH, COMPARE, SMOKE)}


class Plan(SharedSections):
    """What to start, what to do to it, and what must hold."""

    capacity: Capacity | None = None
    growth: Growth | None = None
    compare: Compare | None = None
    smoke: Smoke | None = None

    _file: Path | None = PrivateAttr(None)  # Where it was read from. Its paths start from that folder.

    @property
    def run_names(self) -> tuple[str, ...]:
        return (*super().run_names, *mode_of(self).run_names)


def modes_in(plan: Plan) -> list[Mode]:
    return [mode for name, mode in MODES.items() if mode is not LOAD and getattr(plan, name) is not None]


def mode_of(plan: Plan) -> Mode:
    """The mode whose section the plan has. `load` alone is the default."""
    return next(iter(modes_in(plan)), LOAD)


def plan_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Plan.model_json_schema()}
    schema["properties"]["$schema"] = {"type": "string"}
    return json.dumps(_for_editors(schema), indent=1) + "\n"


def _for_editors(node: object) -> object:
    """Drop titles that only repeat a key, and defaults that are in the model's units and not the plan's."""
    if isinstance(node, list):
        return [_for_editors(item) for item in node]
    if not isinstance(node, dict):
        return node
    return {key: _for_editors(item) for key, item in node.items() if key not in ("title", "default")}
