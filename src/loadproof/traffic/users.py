"""Users: who they are, their cookies, and their login. None of this counts in the figures."""

import asyncio
from contextlib import suppress
from random import Random

from loadproof.evidence.secrets import SHORTEST_SECRET, Masker
from loadproof.language.templates import Field, MissingValueError, as_text, strings_in
from loadproof.traffic.checks import Values
from loadproof.traffic.data import Draw, OutOfDataError, make_draw
from loadproof.traffic.replies import Trouble, sample_of, trouble_from, trouble_with
from loadproof.traffic.steps import Script, Step, pause_seconds
from loadproof.traffic.workload import Workload
from loadproof.wire.client import AwaitedClient
from loadproof.wire.cookies import Jar
from loadproof.wire.failures import Failure
from loadproof.wire.network import Network

_MOST_FRESH_SECRETS = 1000  # Between two reports to the runner.


class Crew:
    """What all the users of one worker share."""

    def __init__(self, workload: Workload, worker: int, workers: int) -> None:
        self.workload = workload
        self.random = Random(f"{workload.seed} {worker} {workers}")
        self.masker = Masker(workload.secrets)
        self.fresh_secrets: set[str] = set()
        self.network = Network(workload.network, self.learn)
        self.draws = draws = {
            name: self._discreet(make_draw(name, spec, workload.seed, worker, workers), spec.secret_paths)
            for name, spec in workload.data.items()
        }
        self.scripts = [Script(workload, identity, draws, self.learn) for identity in workload.identities]
        self.login_page = workload.login.steps[0].target.partition("?")[0] if workload.login else None
        callers = [each for journey in workload.journeys for each in (*journey.steps, journey.program) if each]
        if any(each.origin and each.origin.scheme == "https" for each in callers):
            _ = self.network.tls  # Loading the authorities takes long enough to be seen in a first request.

    def learn(self, secret: str) -> None:
        if len(secret) >= SHORTEST_SECRET and len(self.fresh_secrets) < _MOST_FRESH_SECRETS:
            self.fresh_secrets.add(secret)

    def _discreet(self, draw: Draw, secret_paths: tuple[tuple[str, ...], ...]) -> Draw:
        """A file can hold any number of credentials, so each is learned only as it is drawn."""

        def draw_and_learn() -> object:
            value = draw()
            for path in secret_paths:
                with suppress(MissingValueError):
                    self.learn(as_text(Field(("value", *path)).lookup({"value": value})))
            return value

        return draw_and_learn if secret_paths else draw


class User:
    __slots__ = ("_crew", "_renewal", "jar", "logins", "number", "script", "secrets", "values")

    def __init__(self, crew: Crew, number: int) -> None:
        self._crew = crew
        self._renewal: asyncio.Task[str | None] | None = None
        self.number = number
        self.script = crew.scripts[number % len(crew.scripts)]
        self.jar: Jar = {}
        self.values: Values = {}  # The data that the login took, and what it saved.
        self.secrets: tuple[str, ...] = ()
        self.logins = 0

    async def log_in(self) -> str | None:
        """Go through the login with an empty jar. Gives the reason if it fails."""
        login = self.script.login
        assert login is not None
        try:
            self.values |= {name: draw() for name, draw in login.draws if name not in self.values}
        except OutOfDataError as error:
            return f"{error}, and each user's login takes one"
        values = dict(self.values)
        fetcher = AwaitedClient(self._crew.network)
        secrets: list[str] = []
        try:
            for step in login.steps:
                await asyncio.sleep(pause_seconds(step.pauses, self._crew.random))
                if problem := await self.perform(step, fetcher, values, secrets):
                    return f'the login step "{step.name}" failed: {problem}'
                secrets += strings_in([values[name] for name in step.saves])
        finally:
            fetcher.close()
            for secret in secrets:
                self._crew.learn(secret)
        self.jar.clear()
        self.jar.update(fetcher.client.jar)
        self.values, self.secrets = values, tuple(secrets)
        self.logins += 1
        return None

    def renew(self) -> tuple[asyncio.Task[str | None], bool]:
        """Log in again, or join the login that is under way. True if this call began it."""
        if self._renewal and not self._renewal.done():
            return self._renewal, False
        self._renewal = asyncio.create_task(self.log_in())
        return self._renewal, True

    async def perform(self, step: Step, fetcher: AwaitedClient, values: Values, secrets: list[str]) -> str | None:
        """Send one step and wait for it. Gives what went wrong, if anything did."""
        masker = self._crew.masker
        try:
            request = step.request(values)
        except Exception as error:
            return masker.line(f"{type(error).__name__}: {error}")
        answer = await fetcher.fetch(*request)
        trouble: Trouble | None
        if isinstance(answer, Failure):
            trouble = trouble_from(answer)
        else:
            trouble = trouble_with(step, *answer, values, fetcher.client)
        if trouble is None:
            return None
        sample = sample_of(trouble, fetcher.client, masker, secrets).replace("\n", ": ")
        return f"{masker.line(trouble.cause)} ({sample})"
