"""What the runner and the links' process say to each other, as lines of JSON. Each order gets one answer, in turn."""

from msgspec import Struct

from loadproof.links.effects import Effect, LinkSpec, Touched


class Open(Struct, frozen=True, tag=True):
    specs: list[LinkSpec]
    seed: int


class Apply(Struct, frozen=True, tag=True):
    link: str
    name: str
    effect: Effect


class Remove(Struct, frozen=True, tag=True):
    link: str
    name: str


class Answer(Struct, frozen=True):
    error: str = ""
    ports: dict[str, int] = {}
    touched: Touched | None = None


Order = Open | Apply | Remove
