"""Each worker numbers a Python journey's steps as it meets them. Here, all get one numbering."""

from collections import defaultdict

from msgspec.structs import replace

from loadproof.evidence.events import Tick
from loadproof.evidence.histogram import Histogram
from loadproof.evidence.secrets import Masker
from loadproof.evidence.traffic import OTHER_STEPS
from loadproof.traffic.workload import Workload


class StepNumbers:
    def __init__(self, workload: Workload, masker: Masker) -> None:
        self._masker = masker
        self._rooms: list[range] = []  # For each step, the numbers of its journey's steps.
        for journey in workload.journeys:
            first = len(self._rooms)
            self._rooms += [range(first, first + journey.step_count)] * journey.step_count
        self._given: defaultdict[range, dict[str, int]] = defaultdict(dict)
        self._of_workers: defaultdict[int, dict[int, int]] = defaultdict(dict)

    def renumber(self, tick: Tick) -> None:
        shared = self._of_workers[tick.worker]
        named, tick.named = tick.named, {}
        for own, name in named.items():
            room = self._rooms[own]
            given = self._given[room]
            if name not in given and len(given) >= len(room) - 1:
                name = OTHER_STEPS
            shared[own] = number = given.setdefault(name, room.start + len(given))
            tick.named[number] = self._masker.line(name, 200)
        if all(own == number for own, number in shared.items()):
            return
        for cell in tick.cells:
            cell.series = shared.get(cell.series, cell.series)
        for error in tick.errors:
            error.step = shared.get(error.step, error.step)
        for redirect in tick.redirects:
            redirect.step = shared.get(redirect.step, redirect.step)
        tick.silences = [replace(each, step=shared.get(each.step, each.step)) for each in tick.silences]
        waiting, tick.waiting = tick.waiting, {}
        for step, ages in waiting.items():
            tick.waiting.setdefault(shared.get(step, step), Histogram()).absorb(ages)
