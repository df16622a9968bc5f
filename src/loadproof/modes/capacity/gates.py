"""Whether a search's answer can be trusted."""

from collections.abc import Iterator

from loadproof.evidence.result import Gate
from loadproof.evidence.topics.capacity import SearchEnded, SearchPlanned
from loadproof.judge.agreement import REPEATS_AGREE
from loadproof.language.text import counted
from loadproof.modes.capacity.bracket import Bracket
from loadproof.modes.capacity.section import show_level

SEARCH_SETTLED = "search-settled"
GATES = (SEARCH_SETTLED, REPEATS_AGREE)

_MOST_SPREAD = 1.25
_NOISY = "Lengthen capacity.step_duration, or use a quieter machine"


def search_gates(planned: SearchPlanned, bracket: Bracket, ended: SearchEnded | None) -> Iterator[Gate]:
    yield _settled(planned, bracket, ended)
    if bracket.low or any(rung.wavers for rung in bracket.rungs):
        yield _repeats_agree(planned, bracket)


def wavering_in_words(planned: SearchPlanned, bracket: Bracket) -> str:
    levels = ", ".join(show_level(level, planned.closed) for level in bracket.wavering)
    return f"steps both held and broke at {levels}. {_NOISY}"


def _settled(planned: SearchPlanned, bracket: Bracket, ended: SearchEnded | None) -> Gate:
    if ended is None or ended.problem:
        return Gate(SEARCH_SETTLED, "fail", f"the search was cut short{f': {ended.problem}' if ended else ''}")
    low, high, barrier = bracket.low, bracket.high, bracket.barrier
    is_narrow = low and high and high.level <= low.level * _MOST_SPREAD
    if barrier and not is_narrow and not (low and barrier.count("undelivered")):
        last = [each for each in barrier.readings if each.outcome != "held"][-1]
        advice = ". Lengthen capacity.step_duration" * (last.outcome == "unclear")
        where = show_level(barrier.level, planned.closed)
        return Gate(SEARCH_SETTLED, "fail", f"{where} could not be judged: {last.reason}{advice}")
    steps = sum(len(rung.readings) for rung in bracket.rungs)
    return Gate(SEARCH_SETTLED, "pass", f"{counted(steps, 'step')} at {counted(len(bracket.rungs), 'level')}")


def _repeats_agree(planned: SearchPlanned, bracket: Bracket) -> Gate:
    low, wavering = bracket.low, bracket.wavering
    if not low or (wavering and wavering[-1] > max(low.level * _MOST_SPREAD, low.level + planned.closed)):
        return Gate(REPEATS_AGREE, "fail", wavering_in_words(planned, bracket))
    said = f"{show_level(low.level, planned.closed)} held in {counted(low.count('held'), 'step')}"
    if low.count("held") < planned.repeats:
        return Gate(REPEATS_AGREE, "fail", f"{said}, and {planned.repeats} are needed")
    strays = " and ".join(show_level(step.level, planned.closed) for step in bracket.strays)
    if len(bracket.strays) > 1:
        return Gate(REPEATS_AGREE, "fail", f"{said}, yet steps broke at {strays}. {_NOISY}")
    stray = f". One step broke at {strays}, and its repeat did not" * bool(strays)
    return Gate(REPEATS_AGREE, "pass", f"{said}, and never broke{stray}")
