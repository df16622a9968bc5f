"""What `init` has done, for people and for programs."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from loadproof.language.problems import Problem
from loadproof.language.text import one_line

_MOST_LINES = 20  # Of each list. The JSON has them all.


@dataclass(frozen=True)
class Variable:
    name: str
    holds: str
    is_set: bool


@dataclass(frozen=True)
class Authored:
    plan: Path
    mode: str
    files: list[Path]
    found: list[str]
    skipped: Counter[str]
    variables: list[Variable]
    advice: list[str]
    problems: list[Problem]
    next: str

    @property
    def verdict(self) -> str:
        return "NEEDS_WORK" if self.problems else "AUTHORED"

    @property
    def exit_code(self) -> int:
        return 1 if self.problems else 0

    def to_json(self) -> str:
        fields = asdict(self) | {
            "skipped": [{"reason": why, "count": count} for why, count in self.skipped.most_common()]
        }
        return json.dumps({"format": 1, "verdict": self.verdict} | fields, indent=2, default=str) + "\n"

    def to_text(self) -> str:
        unset = [each for each in self.variables if not each.is_set]
        lines = [
            *_listed("Found", self.found or ["no Procfile, compose file, known application or API document"]),
            *_listed("Skipped", (f"{count:,} x {why}" for why, count in self.skipped.most_common())),
            *_listed("Wrote", map(str, self.files)),
            *_listed("Note", self.advice),
            *_listed("Set in the environment first", (f"{each.name}: {each.holds}" for each in unset)),
            *_listed("Put right in the plan first", map(str, self.problems)),
            f"{self.verdict} (exit {self.exit_code})   {one_line(str(self.plan))}: nothing was started or sent",
            f"{'Then' if self.problems else 'Next'}: {self.next if self.next.isprintable() else one_line(self.next)}",
        ]
        return "\n".join(lines) + "\n"


def _listed(title: str, entries: Iterable[str]) -> Iterator[str]:
    if not (listed := list(entries)):
        return
    yield title
    for entry in listed[:_MOST_LINES]:
        line = one_line(entry, 1000)
        yield textwrap.fill(
            line, 110, initial_indent="  ", subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
        )
    if len(listed) > _MOST_LINES:
        yield f"  and {len(listed) - _MOST_LINES:,} more, which --json lists"
    yield ""
