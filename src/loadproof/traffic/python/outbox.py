"""Requests that journeys have asked for, which leave together at the end of the loop's round.

Sent one by one between the journeys' own code, each would wake an idle server anew, and the sender pays for that.
The wait is loadproof's own: a request stays due when it was asked for, so it counts in `send_lag`.
"""

import asyncio
from time import monotonic
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loadproof.traffic.python.lanes import Lane


class Outbox:
    __slots__ = ("_call_soon", "waiting")

    def __init__(self) -> None:
        self.waiting: list[tuple[Lane, bytes]] = []  # Whoever adds the first one calls `flush_soon`.
        self._call_soon = asyncio.get_running_loop().call_soon

    def flush_soon(self) -> None:
        self._call_soon(self._flush)

    def _flush(self) -> None:
        waiting, self.waiting = self.waiting, []
        for lane, wire in waiting:
            lane.sent = now = monotonic()
            lane.client.send(lane.step.call, wire, now)
