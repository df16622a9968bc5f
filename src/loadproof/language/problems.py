"""What is wrong with a plan or a command, said with place, cause and fix."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from loadproof.language.text import one_line


@dataclass(frozen=True)
class Problem:
    """One mistake. `source` is a file or a flag, and `key` is the way to it within the plan."""

    source: str
    line: int | None
    key: str
    message: str

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return one_line(": ".join(part for part in (place, self.key, self.message) if part), 1000)


class PlanError(Exception):
    """A plan cannot run, and nothing was started. `problems` holds every mistake that was found."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known name that `name` is most likely a slip for."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    matches = get_close_matches(name.casefold()[:200], by_folded, n=1, cutoff=cutoff)
    return by_folded[matches[0]] if matches else None


def no_such(noun: str, name: str, known: Iterable[str], most_listed: int = 20) -> str:
    """The message for an unknown name: the nearest one, and those that exist."""
    names = list(dict.fromkeys(known))
    message = f'no {noun} is named "{one_line(name, 80)}".'
    if not names:
        return f"{message} There are no {noun}s."
    if guess := nearest(name, names):
        message += f' Did you mean "{guess}"?'
    more = ", ..." if len(names) > most_listed else "."
    return f"{message} {noun.capitalize()}s: {', '.join(names[:most_listed])}{more}"
