"""A service's output on its way to disk.

Output is held back for a moment before it is masked and written. A service may log a session's token
before the worker that received it has said that it is a secret.
"""

import fcntl
import os
import re
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path
from time import monotonic, sleep

from loadproof.evidence.secrets import Masker

MAX_LOG_BYTES = 32 * 2**20
_HOLD_SECONDS = 2.0
_FLUSH_SECONDS = 0.05
_TAIL_BYTES = 64 * 1024
_TAIL_LINES = 20
_LONGEST_LINE = 2**20
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


class Log:
    def __init__(self, path: Path, masker: Masker) -> None:
        self._path = path
        self._masker = masker
        self._held: deque[tuple[float, bytes]] = deque()
        self._readers: list[threading.Thread] = []
        self._taken = 0
        self._unfinished_line = b""
        self._recent = b""
        self._sought: re.Pattern[str] | None = None
        self.has_found = False
        path.parent.mkdir(exist_ok=True)
        path.touch()

    def open_pipe(self, sought: str | None = None) -> int:
        """A descriptor for a command's output. The caller closes it once the command has it."""
        self._recent = b""
        self.has_found = False
        self._sought = re.compile(sought, re.MULTILINE) if sought is not None else None
        output, given = os.pipe()
        with suppress(AttributeError, OSError):
            fcntl.fcntl(given, fcntl.F_SETPIPE_SZ, 2**20)
        # A thread, so that a service never waits for the runner while it is being measured.
        reader = threading.Thread(target=self._read, args=(output,), daemon=True)
        reader.start()
        self._readers.append(reader)
        return given

    def settle(self) -> None:
        """Wait for the last output of commands that have ended."""
        for reader in self._readers:
            reader.join(1)

    def tail(self) -> str:
        lines = self._text(self._recent).strip().splitlines()[len(self._recent) >= _TAIL_BYTES :]
        return "\n".join(line[:400] for line in lines[-_TAIL_LINES:])

    def flush(self) -> None:
        """Write lines that have been held long enough. A flood waits, since masking takes CPU from the service."""
        began = monotonic()
        while self._held and self._held[0][0] <= began - _HOLD_SECONDS and monotonic() - began < _FLUSH_SECONDS:
            self._write_lines(self._held.popleft()[1])

    def close(self) -> None:
        while self._held:
            self._write_lines(self._held.popleft()[1])
        if self._taken > MAX_LOG_BYTES:
            note = f"[The log passed {MAX_LOG_BYTES // 2**20} MiB. Its last lines follow.]\n"
            self._unfinished_line = note.encode() + self._recent.partition(b"\n")[2]
        self._write(self._unfinished_line)

    def _write_lines(self, data: bytes) -> None:
        """Only whole lines, so that no secret is cut in two."""
        data = self._unfinished_line + data
        end = data.rfind(b"\n") + 1
        key = data.rfind(b"-----BEGIN ", 0, end)
        if key > data.rfind(b"-----END ", 0, end):
            end = data.rfind(b"\n", 0, key) + 1
        if len(data) - end > _LONGEST_LINE:
            end = len(data)
        self._write(data[:end])
        self._unfinished_line = data[end:]

    def _write(self, data: bytes) -> None:
        if data:
            with self._path.open("a", encoding="utf-8") as file:
                file.write(self._text(data))

    def _text(self, data: bytes) -> str:
        return self._masker.clean(_COLOURS.sub("", data.decode(errors="replace")))

    def _read(self, output: int) -> None:
        while data := os.read(output, _TAIL_BYTES):
            if self._taken <= MAX_LOG_BYTES:
                self._held.append((monotonic(), data))
            self._taken += len(data)
            recent = self._recent + data
            self._recent = recent[-_TAIL_BYTES:]
            if self._sought and not self.has_found:
                self.has_found = bool(self._sought.search(_COLOURS.sub("", recent.decode(errors="replace"))))
            if len(data) < 4096:
                sleep(0.02)  # Waking for every line of an access log would take CPU from the service.
        os.close(output)
