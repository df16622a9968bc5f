"""A caller's connection through a link: two sockets, two flows, and the faults that were drawn for it."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from typing import Any

from loadproof.links.fault import Fault
from loadproof.links.tcp.bite import Bite, Unit
from loadproof.links.tcp.flow import Flow
from loadproof.links.tcp.side import End, Side, reset_on_close
from loadproof.wire.alarms import Alarms

_LANES = {"upstream": (0,), "downstream": (1,), "both": (0, 1)}


class Connection:
    def __init__(self, alarms: Alarms, forget: Callable[["Connection"], None]) -> None:
        self._alarms = alarms
        self._forget = forget
        self._caller = Side(self._on_change)
        self._service = Side(self._on_change)
        self.upstream = Flow(self._caller, self._service, self.finish)
        self.downstream = Flow(self._service, self._caller, self.finish)
        self.stages_at_service = 0  # At the end of the upstream flow. Those of faults go before them.
        self.ending: End | None = None
        self._bites: dict[Fault[Any], tuple[Bite[Any], dict[int, Unit[Any]]]] = {}

    async def open(self, caller: socket.socket, dial: Callable[[Side], Awaitable[None]]) -> None:
        if self.ending:
            if self.ending is End.RESET:
                reset_on_close(caller)
            caller.close()
            return
        try:
            await asyncio.get_running_loop().connect_accepted_socket(lambda: self._caller, caller)
        except OSError:
            caller.close()
            self.finish(End.RESET)
            return
        try:
            await dial(self._service)
        except OSError as error:
            self._service.connection_lost(error)

    def fit(self, fault: Fault[Any], unit: type[Unit[Any]], *, was_open: bool) -> None:
        """Add, retune or take out the stages of a fault, as its effect now stands."""
        if self.ending:
            return
        if fault not in self._bites:
            self._bites[fault] = (Bite(fault, self._alarms), {})
        bite, stages = self._bites.pop(fault) if fault.lifted else self._bites[fault]
        drawn = not fault.lifted and fault.draws(bite.number)
        lanes = _LANES[getattr(fault.effect, "direction", "both")] if drawn else ()
        for lane, flow in enumerate((self.upstream, self.downstream)):
            if self.ending:
                return
            if lane not in lanes:
                if lane in stages:
                    flow.remove(stages.pop(lane))
            elif lane in stages:
                stages[lane].retune()
            else:
                stages[lane] = stage = unit(flow, bite, lane)
                flow.add(stage, self.stages_at_service if flow is self.upstream else 0)
                stage.begin(was_open)

    def finish(self, how: End) -> None:
        """End both sides now. What the stages still hold is lost."""
        if not self.ending:
            self.ending = how
            self.upstream.abandon()
            self.downstream.abandon()
            self._bites.clear()
            self._caller.end(how)
            self._service.end(how)
            self._forget(self)

    def _on_change(self) -> None:
        if self.ending:
            return
        if self._caller.gone and self._service.gone:
            self.finish(End.CUT)
            return
        for flow in (self.upstream, self.downstream):
            if not self.ending:
                flow.rewire()
