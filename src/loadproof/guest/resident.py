"""The guest's life in one process: announce itself, follow the runner's orders, and report.

The runner sends `{serial, number, orders}`: all that it wants, by name. The guest sends `{pid, forked, serial, busy,
reports}`: the last serial that it has followed, what is not yet over, and all that each activity has seen. So neither
side depends on a message that it missed. With no runner there are no orders.
"""

from __future__ import annotations

import atexit
import json
import os
import sys
from _thread import RLock
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from time import monotonic
from typing import Any

from .activity import IDLE_SECONDS, REPORT_SECONDS, SEEKING_SECONDS, Activity, Order
from .channel import Channel
from .imports import ImportWatch
from .own import own_work, sleep, start_thread

SETTINGS = "settings.json"
_GREETING_SECONDS = 2.0
_TURN_SECONDS = 1.0


def start(folder: str) -> None:
    with open(f"{folder}/{SETTINGS}", "rb") as file:  # noqa: PTH123
        settings = json.load(file)
    kinds = {kind: import_module(f".{kind}", __package__).ACTIVITY for kind in settings["kinds"]}
    for kind in kinds.values():
        kind.prepare()
    Resident(settings["socket"], kinds).move_in()


class Resident:
    def __init__(self, path: str, kinds: dict[str, type[Activity]]) -> None:
        self._path = path
        self._kinds = kinds
        self._imports = ImportWatch(self._tend)
        self._lineage = ""
        self._orders: dict[str, Order] = {}
        self._serial = -1
        self._is_forked = False
        self._begin_afresh()

    def move_in(self) -> None:
        """The first orders are awaited, so that a process which starts during a fault is under it."""
        with suppress(OSError):
            self._connect()
            if self._channel and (message := self._channel.receive(_GREETING_SECONDS)):
                self._obey(message)
        os.register_at_fork(before=self._before_fork, after_in_parent=self._after_fork, after_in_child=self._in_child)
        atexit.register(self._move_out)
        start_thread(self._attend)

    def _begin_afresh(self) -> None:
        self._lock = RLock()
        self._channel: Channel | None = None
        self._active: dict[str, Activity] = {}
        self._ending: dict[str, Activity] = {}
        self._last_told: dict[str, Any] = {}
        self._forks = 0

    @contextmanager
    def _turn(self) -> Iterator[bool]:
        """The service's threads come here too, perhaps holding what the guest's is waiting for. So they give up."""
        has_turn = self._lock.acquire(timeout=_TURN_SECONDS)
        try:
            with own_work():
                yield has_turn
        finally:
            if has_turn:
                self._lock.release()

    def _connect(self) -> None:
        self._channel, self._last_told = Channel(self._path), {}
        self._tell()

    def _attend(self) -> None:
        while channel := self._channel:
            may_return = False
            try:
                self._converse(channel)
            except OSError:
                may_return = self._channel is channel and not channel.was_refused
            except Exception as error:
                sys.stderr.write(f"loadproof's hook stopped: {error!r}\n")
            with self._lock:
                self._channel = None
                channel.close()
                self._follow({})
            while not all(activity.is_over for activity in self._ending.values()):
                sleep(SEEKING_SECONDS)
            with self._lock, suppress(OSError):
                self._ending.clear()
                if may_return:
                    self._connect()

    def _converse(self, channel: Channel) -> None:
        told_at = 0.0
        while True:
            message = channel.receive(self._tend())
            if message:
                self._obey(message)
            if message or self._ending or monotonic() - told_at >= REPORT_SECONDS:
                self._tell()
                told_at = monotonic()

    def _obey(self, message: dict[str, Any]) -> None:
        with self._lock, own_work():
            self._lineage = self._lineage or str(message["number"])
            self._follow(message["orders"])
            self._serial = message["serial"]

    def _follow(self, orders: dict[str, Order]) -> None:
        for name in self._active.keys() - orders.keys():
            self._ending[name] = self._active.pop(name)
            self._ending[name].end()
        for name, order in orders.items():
            if name not in self._active:
                self._active[name] = self._kinds[order["kind"]](self._lineage, self._tell)
                self._active[name].follow(order)
            elif order != self._orders[name]:
                self._active[name].follow(order)
        self._orders = orders
        self._tend()

    def _tend(self) -> float:
        """Give the seconds until it is next needed."""
        with self._turn() as has_turn:
            if not has_turn:
                return SEEKING_SECONDS
            activities = list(self._active.values())
            waits = [activity.tend() for activity in activities] + [SEEKING_SECONDS] * len(self._ending)
            self._imports.await_modules({name for activity in activities for name in activity.awaited_modules})
            return min(waits, default=IDLE_SECONDS)

    def _tell(self) -> None:
        with self._turn() as has_turn:
            if not has_turn or self._channel is None:
                return
            over = [name for name, activity in self._ending.items() if activity.is_over]
            activities = {**self._active, **self._ending}
            message = {
                "pid": os.getpid(),
                "forked": self._is_forked,
                "serial": self._serial,
                "busy": [name for name in activities if name not in over],
                "reports": {name: activity.report() for name, activity in activities.items()},
            }
            with suppress(OSError):  # The thread that listens finds out too.
                if message != self._last_told:
                    self._channel.send(message)
                self._last_told = message
                for name in over:
                    del self._ending[name]

    def _before_fork(self) -> None:
        """Keep the child from getting an activity that is half begun."""
        self._lock.acquire(timeout=_TURN_SECONDS)
        self._forks += 1

    def _after_fork(self) -> None:
        with suppress(RuntimeError):
            self._lock.release()

    def _in_child(self) -> None:
        inherited, channel = [*self._active.values(), *self._ending.values()], self._channel
        self._lineage, self._is_forked = f"{self._lineage}.{self._forks}", True
        self._begin_afresh()
        with self._turn():
            for activity in inherited:
                activity.abandon()
            if channel:
                channel.close()
                with suppress(OSError):
                    self._connect()
            self._follow(self._orders if self._channel else {})
        if self._channel:
            start_thread(self._attend)

    def _move_out(self) -> None:
        with self._turn():
            self._tell()
            if channel := self._channel:
                self._channel = None
                channel.close()
