"""What the collector asks of each kind of database."""

from loadproof.evidence.topics.queries import Statement


class Recorder:
    async def ready(self) -> None:
        """Every service is ready."""

    def begin(self) -> None:
        raise NotImplementedError

    async def end(self) -> tuple[list[Statement], str]:
        """The statements since `begin`, not yet masked; and why they may not be all, if so."""
        raise NotImplementedError
