"""A run's folder: the only store that loadproof has."""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from loadproof.evidence.events import Emit, Event
from loadproof.evidence.result import FORMAT, Grade
from loadproof.evidence.topics import event_decoder
from loadproof.language.problems import PlanError, Problem

DEFAULT_STORE = Path(".loadproof/runs")


class Manifest(Struct, frozen=True, kw_only=True):
    """`run.json`: what a folder is, written before anything starts."""

    format: int = FORMAT
    id: str
    name: str
    mode: str
    seed: int
    reproduce: str
    environment: dict[str, str]
    tests: list[str] = msgspec.field(default_factory=list)  # Folders below this one.
    left_out: list[str] = msgspec.field(default_factory=list)  # Tests that were not chosen.
    is_part: bool = False  # It is one of another folder's tests.
    grade: Grade = "quick"
    repeats: dict[str, list[int]] = msgspec.field(default_factory=dict)  # For each repeated test, places in `tests`.
    eased: list[str] = msgspec.field(default_factory=list)  # Keys that `--set` may have eased.
    waive: dict[str, str] = msgspec.field(default_factory=dict)  # For the gates on all of its tests together.


class _Version(Struct):
    format: int


def slug(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:40] or "run"


def numbered_runs(store: Path) -> dict[int, Path]:
    matches = ((re.match(r"([0-9]+)-", path.name), path) for path in store.glob("*-*"))
    return {int(match[1]): path for match, path in matches if match and path.is_dir()}


def run_named(name: str, store: Path) -> Path | None:
    """By its path, or that of a file in it; else by its number or its id in the store."""
    if not name.strip():
        return None
    # Unlike Path.exists, os.access answers no for what is too long to be a file's name.
    if os.access(name, os.F_OK):
        return Path(name) if Path(name).is_dir() else Path(name).parent
    by_number = numbered_runs(store).get(int(name[:18])) if name.isdecimal() else None
    return by_number or (store / name if os.access(f"{store / name}/", os.F_OK) else None)


def latest_names(store: Path) -> list[str]:
    return [path.name for _, path in sorted(numbered_runs(store).items(), reverse=True)]


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._evidence = path / "evidence.jsonl"
        self.stop_request = path / ".stop"  # `loadproof stop` makes this file, and the runner removes it.

    @classmethod
    def create(cls, store: Path, name: str) -> "RunFolder":
        """The next numbered folder of a store, private to the user and ignored by git."""
        store.mkdir(parents=True, exist_ok=True)
        while True:
            path = store / f"{max(numbered_runs(store), default=0) + 1:04}-{slug(name)}"
            try:
                path.mkdir(mode=0o700)
            except FileExistsError:
                if path.is_dir():
                    continue  # Another run took this number just now.
                raise
            (path / ".gitignore").write_text("*\n")
            return cls(path)

    def freeze(self, manifest: Manifest, plan_text: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        self.write("plan.yaml", plan_text)
        self.write("run.json", msgspec.json.format(msgspec.json.encode(manifest)).decode() + "\n")

    def write(self, name: str, text: str) -> None:
        """Replace a file whole, so that a kill leaves the old one or the new one."""
        draft = self.path / f".{name}.draft"
        draft.write_text(text, encoding="utf-8", errors="replace")
        draft.replace(self.path / name)

    @contextmanager
    def recording(self) -> Iterator[Emit]:
        """Stamp and append events as they happen. The lock tells readers that the run is alive."""
        began = time.monotonic()
        encoder = msgspec.json.Encoder()
        with self._evidence.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX)

            def record(event: Event) -> None:
                event.at = round(time.monotonic() - began, 4)
                file.write(encoder.encode(event) + b"\n")
                file.flush()

            yield record

    def is_running(self) -> bool:
        for evidence in (self._evidence, *self.path.glob("tests/*/evidence.jsonl")):
            try:
                with evidence.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
            except FileNotFoundError:
                continue
        return False

    def manifest(self) -> Manifest:
        path = self.path / "run.json"
        try:
            content = path.read_bytes()
            version = msgspec.json.decode(content, type=_Version).format
            if version <= FORMAT:
                return msgspec.json.decode(content, type=Manifest)
            message = f"it has format {version}, and this loadproof reads up to {FORMAT}. Upgrade loadproof."
        except (OSError, msgspec.DecodeError) as error:
            message = f"it cannot be read ({error}). Name a folder that a run made."
        raise PlanError([Problem(str(path), None, "", message)])

    def plan_text(self) -> str:
        path = self.path / "plan.yaml"
        return path.read_text(encoding="utf-8", errors="replace") if path.exists() else ""

    def events(self) -> Iterator[Event]:
        """Read the evidence back, one event at a time. A last line that a kill cut short is left out."""
        if not self._evidence.exists():
            return
        decoder = event_decoder()
        with self._evidence.open("rb") as file:
            for number, line in enumerate(file, 1):
                if not line.endswith(b"\n"):
                    return
                try:
                    yield decoder.decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    message = f"the evidence is damaged ({error}). Restore the file, or run the plan again."
                    raise PlanError([Problem(str(self._evidence), number, "", message)]) from None
