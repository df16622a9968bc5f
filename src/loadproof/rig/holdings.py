"""What a process tree holds that it could leak, and whether it is still the same tree. It only reads."""

import resource
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from loadproof.evidence.topics.leaks import Held, Moment, TreeDescribed
from loadproof.rig.family import oldest_first
from loadproof.rig.processes import Identity, identify
from loadproof.rig.usage import Root

LASTING_SECONDS = 1.0  # A process that ends sooner did one job. One that ends later was a worker.
_UNBACKED = (b"RssAnon", b"RssShmem", b"VmSwap")  # Mapped files grow with the data that is read, and are no leak.
_SPARE_DESCRIPTORS = 0.05
_PROGRAMS = {"node": "Node.js", "nodejs": "Node.js", "deno": "Deno", "bun": "Bun", "beam.smp": "Erlang"}
_LIBRARIES = {b"libjvm.": "Java", b"libcoreclr.": ".NET", b"libpypy": "PyPy", b"libruby": "Ruby"}
_GO_NOTE = b"\x04\x00\x00\x00Go\x00\x00"


@dataclass
class _Life:
    first_seen: float
    last_seen: float

    @property
    def seconds(self) -> float:
        return self.last_seen - self.first_seen


class Tree:
    """One service's or watched process's, through all its restarts."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lives: dict[Identity, _Life] = {}
        self._generation = self._brief = 0
        self._staff = 0  # How many processes it had when it was first read.

    def read(self, root: Root | None, moment: Moment, now: float, zero: float) -> Held | None:
        """Nothing while it is down."""
        members = _members(root) if root else []
        self._follow({identity for member in members if (identity := identify(member.pid))}, now)
        held = Held(
            service=self._name,
            moment=moment,
            clock=round(now - zero, 3),
            memory=0,
            descriptors=0,
            threads=0,
            children=len(members) - 1,
            generation=self._generation,
        )
        for member in members:
            with suppress(psutil.Error, OSError):
                if member.status() != psutil.STATUS_ZOMBIE:
                    _add(held, member)
        return held if held.threads else None

    def describe(self) -> TreeDescribed:
        runtimes = (runtime for identity in self._lives for runtime in _runtimes(identity.pid))
        return TreeDescribed(service=self._name, runtime=next(runtimes, ""), brief_processes=self._brief)

    def _follow(self, alive: set[Identity], now: float) -> None:
        """A process that has taken the place of one of the first is a worker too, however soon it ends."""
        self._staff = self._staff or len(alive)
        staff = oldest_first(set(self._lives))[: self._staff]
        ended = {identity: self._lives.pop(identity) for identity in self._lives.keys() - alive}
        workers = sum(each in staff or life.seconds >= LASTING_SECONDS for each, life in ended.items())
        self._generation += bool(workers)
        self._brief += len(ended) - workers
        for identity in alive:
            self._lives.setdefault(identity, _Life(now, now)).last_seen = now


def _members(root: Root) -> list[psutil.Process]:
    with suppress(psutil.Error):
        top = psutil.Process(root.identity.pid)
        if identify(top.pid) == root.identity:
            return [top] * (not root.is_keeper) + top.children(recursive=True)
    return []


def _add(held: Held, process: psutil.Process) -> None:
    held.memory += _unbacked_bytes(process)
    held.threads += process.num_threads()
    try:
        descriptors = process.num_fds()
    except psutil.AccessDenied:
        held.descriptors = None
        return
    held.descriptors = None if held.descriptors is None else held.descriptors + descriptors
    if hasattr(process, "rlimit"):
        limit = process.rlimit(resource.RLIMIT_NOFILE)[0]
        held.out_of_descriptors |= 0 < limit * (1 - _SPARE_DESCRIPTORS) <= descriptors


def _unbacked_bytes(process: psutil.Process) -> int:
    """Where the system does not tell them apart, all that is resident."""
    with suppress(OSError):
        lines = (line.partition(b":") for line in Path(f"/proc/{process.pid}/status").read_bytes().splitlines())
        sizes = [int(text.split()[0]) * 1024 for name, _, text in lines if name in _UNBACKED]
        if len(sizes) == len(_UNBACKED):
            return sum(sizes)
    return process.memory_info().rss


def _runtimes(pid: int) -> Iterator[str]:
    with suppress(psutil.Error, OSError):
        if runtime := _PROGRAMS.get(Path(psutil.Process(pid).exe()).name):
            yield runtime
        mapped = Path(f"/proc/{pid}/maps").read_bytes()
        yield from (runtime for library, runtime in _LIBRARIES.items() if library in mapped)
        with Path(f"/proc/{pid}/exe").open("rb") as program:
            yield from ["Go"] * (_GO_NOTE in program.read(8192))
