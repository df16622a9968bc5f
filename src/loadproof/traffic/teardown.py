"""Removing what the load created, and naming what is left.

A teardown step that uses a value saved by a journey runs once for each such value, as the user who
saved it. Workers note those values in the scratch folder, so memory stays flat.
"""

import asyncio
import json
import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import msgspec

from loadproof.evidence.events import TornDown
from loadproof.language.templates import as_text, fields_of, parse_template, strings_in
from loadproof.traffic.checks import Values
from loadproof.traffic.data import OutOfDataError
from loadproof.traffic.steps import Step, pause_seconds
from loadproof.traffic.users import Crew, User
from loadproof.traffic.workload import StepSpec, Workload
from loadproof.wire.client import AwaitedClient

_AT_ONCE = 4
_MOST_NAMED = 1000
_MOST_FAILURES_IN_A_ROW = 25  # Then the service is taken to be gone, and the rest is only named.


class Chore(NamedTuple):
    identity: int
    account: Values  # The data that the user's login took.
    saved: Values


class Ledger:
    """Where one worker notes the saved values that the teardown will need."""

    def __init__(self, workload: Workload, worker: int) -> None:
        self._names = frozenset(workload.remembered)
        self._account = workload.login.draws if workload.login else ()
        self._identities = len(workload.identities)
        path = Path(workload.scratch, f"saved-{worker}.jsonl")
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def close(self) -> None:
        os.close(self._file)

    def remember(self, user: User, step: Step, values: Values) -> None:
        if fresh := self._names.intersection(step.saves):
            chore = Chore(
                user.number % self._identities,
                {name: values[name] for name in self._account},
                {name: values[name] for name in self._names if name in values},
            )
            try:
                os.write(self._file, json.dumps([sorted(fresh), chore]).encode() + b"\n")
            except OSError as error:  # The event loop would take this for a socket's, and carry on.
                raise RuntimeError(f"a saved value could not be noted for the teardown: {error}") from error


class Teardown:
    def __init__(self, crew: Crew) -> None:
        self._crew = crew
        self._users: dict[str, asyncio.Task[tuple[User, str | None]]] = {}
        self._saved: Values = {}
        self._failures_in_a_row = 0
        self._result = TornDown(done=0, failed=0, residue=[])
        self._given_up = False

    def give_up(self) -> None:
        self._given_up = True

    async def run(self) -> TornDown:
        workload = self._crew.workload
        assert workload.teardown is not None
        for index, spec in enumerate(workload.teardown.steps):
            if not self._given_up:
                await asyncio.sleep(pause_seconds(spec.pauses, self._crew.random))
            needed = _names_in(spec) & set(workload.remembered)
            chores = _chores(workload, needed) if needed else iter([Chore(0, {}, {})])
            await asyncio.gather(*(self._work(index, chores) for _ in range(_AT_ONCE)))
            self._failures_in_a_row = 0
        for path in _ledgers(workload):  # The next load on this rig has its own things to remove.
            path.unlink()
        return self._result

    async def _work(self, index: int, chores: Iterator[Chore]) -> None:
        fetcher = AwaitedClient(self._crew.network)
        with closing(fetcher):
            for chore in chores:
                teardown = self._crew.scripts[chore.identity].teardown
                assert teardown is not None
                step = teardown.steps[index]
                self._count(step, chore, await self._attempt(step, chore, fetcher))

    async def _attempt(self, step: Step, chore: Chore, fetcher: AwaitedClient) -> str | None:
        if self._given_up:
            return "not tried, since the teardown was cut short"
        if self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW:
            return f"not tried, after {_MOST_FAILURES_IN_A_ROW} failures in a row"
        who = json.dumps([chore.identity, chore.account])
        if who not in self._users:
            self._users[who] = asyncio.create_task(self._log_in(chore))
        user, problem = await self._users[who]
        if problem:
            return problem
        values = user.values | self._saved | chore.saved
        fetcher.client.jar = user.jar
        problem = await user.perform(step, fetcher, values, list(user.secrets))
        self._saved |= {name: values[name] for name in step.saves if name in values}
        return problem

    async def _log_in(self, chore: Chore) -> tuple[User, str | None]:
        user = User(self._crew, chore.identity)
        assert user.script.teardown is not None
        try:
            user.values = {name: draw() for name, draw in user.script.teardown.draws} | chore.account
        except OutOfDataError as error:
            return user, str(error)
        return user, await user.log_in() if user.script.login else None

    def _count(self, step: Step, chore: Chore, problem: str | None) -> None:
        if problem is None:
            self._result.done += 1
            self._failures_in_a_row = 0
            return
        self._result.failed += 1
        self._failures_in_a_row += 1
        if len(self._result.residue) < _MOST_NAMED:
            which = "".join(f" {name}={as_text(value)}" for name, value in chore.saved.items())
            self._result.residue.append(self._crew.masker.line(f"{step.name}{which}: {problem}"))


def _names_in(spec: StepSpec) -> set[str]:
    texts = strings_in(msgspec.to_builtins((spec.link, spec.target, spec.query, spec.headers, spec.body)))
    return {field.root for text in texts for field in fields_of(parse_template(text))}


def _ledgers(workload: Workload) -> list[Path]:
    return sorted(Path(workload.scratch).glob("saved-*.jsonl"))


def _chores(workload: Workload, needed: set[str]) -> Iterator[Chore]:
    for path in _ledgers(workload):
        with path.open() as file:
            for line in file:
                if line.endswith("\n"):
                    fresh, (identity, account, known) = json.loads(line)
                    if needed.intersection(fresh) and needed <= known.keys():
                        yield Chore(identity, account, {name: known[name] for name in sorted(needed)})
