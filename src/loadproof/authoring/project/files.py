"""A project's files, read within limits. Nothing in them is run."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from loadproof.language.encodings import decode_text

MAX_BYTES = 2**20
MAX_DEPTH = 3
MAX_FOLDERS = 500
MAX_FILES = 400  # Of each sort.

_NOT_THE_SERVICE = frozenset({
    "__pycache__", "build", "dist", "env", "example", "examples", "fixtures", "migrations", "node_modules",
    "site-packages", "test", "testdata", "tests", "third_party", "vendor", "venv",
})  # fmt: skip


def text_of(path: Path) -> str:
    """With plain line ends. A file that is absent, unreadable or huge says nothing."""
    try:
        if not path.is_file() or path.stat().st_size > MAX_BYTES:
            return ""
        return decode_text(path.read_bytes()).replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")
    except (OSError, ValueError):
        return ""


def files_in(folder: Path, *suffixes: str) -> list[Path]:
    """The nearest first."""
    found = (path for path in _walk(folder) if path.suffix.lower() in suffixes)
    return [path for _, path in zip(range(MAX_FILES), found, strict=False)]


def _walk(folder: Path) -> Iterator[Path]:
    waiting = deque([(folder, 0)])
    for _ in range(MAX_FOLDERS):
        if not waiting:
            return
        here, depth = waiting.popleft()
        _, folders, files = next(os.walk(here), ("", [], []))
        if depth and "pyvenv.cfg" in files:
            continue
        yield from (here / name for name in sorted(files) if not name.startswith("."))
        for name in sorted(folders) if depth < MAX_DEPTH else ():
            if not (name.startswith(".") or name in _NOT_THE_SERVICE or (here / name).is_symlink()):
                waiting.append((here / name, depth + 1))
