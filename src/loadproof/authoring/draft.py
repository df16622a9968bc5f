"""A plan while it is being written: what an importer or a look at the project has found."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from loadproof.plan.tree import Keys


@dataclass
class Draft:
    # Keys of a plan, as ordinary maps, lists and scalars. Text is a template, so braces in data are escaped already.
    sections: dict[str, Any] = field(default_factory=dict)
    comments: dict[Keys, str] = field(default_factory=dict)  # Each goes with the key or item that it leads to.
    variables: dict[str, str] = field(default_factory=dict)  # The NAME of each {{env.NAME}}, and what it must hold.
    files: dict[str, bytes] = field(default_factory=dict)  # Data and bodies, by their paths from the plan's folder.
    summary: str = ""  # What was read, and what became of it.
    skipped: Counter[str] = field(default_factory=Counter)  # How many things were left out, for each reason.
    advice: list[str] = field(default_factory=list)  # What the user should know or do, a sentence each.
