"""What the guests of one service saw of one fault, put together."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches

import msgspec
from msgspec import Raw, Struct

_MOST_SUGGESTED = 3
_MOST_LISTED = 8


class Unfound(Struct):
    why: str
    depth: int  # How many parts of the name were found.
    sought: str
    known: list[str]


class Report(Struct):
    counts: dict[str, float]
    found: list[str] = []
    problems: dict[str, Unfound] = {}
    failures: dict[str, str] = {}
    residues: dict[str, str] = {}


class Sightings:
    def __init__(self, reports: Iterable[Raw]) -> None:
        self.reports = [msgspec.json.decode(report, type=Report) for report in reports]
        self.totals: defaultdict[str, float] = defaultdict(float)
        for report in self.reports:
            for what, amount in report.counts.items():
                self.totals[what] += amount

    def count(self, what: str) -> int:
        return round(self.totals.get(what, 0))

    def spread(self, what: str) -> str:
        """In how many processes something was counted, if in more than one."""
        processes = sum(1 for report in self.reports if report.counts.get(what))
        return f" in {processes:,} processes" if processes > 1 else ""

    def problem(self, name: str) -> str | None:
        """Why no process found this name, from the one that came closest. A master may lack what its workers have."""
        problems = [report.problems[name] for report in self.reports if name in report.problems]
        if not problems or any(name in report.found for report in self.reports):
            return None
        depth = max(problem.depth for problem in problems)
        closest = [problem for problem in problems if problem.depth == depth]
        why, sought = closest[-1].why, closest[-1].sought
        known = sorted({each for problem in closest for each in problem.known})
        if nearest := _ending_in(sought, known) or get_close_matches(sought, known, _MOST_SUGGESTED):
            return f"{why}. Nearest: {', '.join(nearest)}"
        if depth and (public := [each for each in known if not each.startswith("_")]):
            return f"{why}. There are: {', '.join(public[:_MOST_LISTED])}" + ", ..." * (len(public) > _MOST_LISTED)
        return why


def _ending_in(sought: str, known: list[str]) -> list[str]:
    """A module is often named without its package, a method without its class, and an error without its module."""
    return sorted((each for each in known if each.endswith(f".{sought}")), key=len)[:_MOST_SUGGESTED]
