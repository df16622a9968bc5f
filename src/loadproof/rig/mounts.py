"""The runner's handle on the mounter: folders of the scratch folder that are small disks of their own."""

import errno
import json
import os
import subprocess
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from loadproof.rig.journal import Journal
from loadproof.rig.processes import identify
from loadproof.rig.service import Service
from loadproof.rig.undoing import End


class Space(NamedTuple):
    used: int
    free: int


class Mounts:
    """Every method but `reach` may block, and raise OSError."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        self._roots: dict[Path, Path] = {}

    def add(self, folder: Path, size: int, services: Iterable[Service]) -> None:
        """Every service gets to see it, or two that share the folder would each have their own."""
        if self._process is None:
            self._start(services)
        assert self._process
        if folder in self._roots:
            return
        hidden = sorted(each for each in self._roots if each.is_relative_to(folder))
        for each in (folder, *hidden):
            answer = self._ask({"folder": str(each), "size": size, "is_new": True})
            self._roots[each] = Path(f"/proc/{self._process.pid}/fd/{answer['root']}")

    def resize(self, folder: Path, size: int) -> None:
        """The kernel refuses, with EINVAL, a size under what is in use."""
        self._ask({"folder": str(folder), "size": size, "is_new": False})

    def space(self, folder: Path) -> Space:
        status = os.statvfs(self._roots[folder])
        return Space((status.f_blocks - status.f_bfree) * status.f_frsize, status.f_bavail * status.f_frsize)

    def reach(self, path: Path) -> Path:
        for folder in sorted(self._roots, reverse=True):
            if path.is_relative_to(folder):
                return self._roots[folder] / path.relative_to(folder)
        return path

    def _start(self, services: Iterable[Service]) -> None:
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-m", "loadproof.rig.mounter"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        if mounter := identify(process.pid):
            self._journal.note(End(mounter))
        try:
            namespaces = tuple(self._ask(None)["namespaces"])
        finally:
            threading.Thread(target=self._reap, args=(process,), daemon=True).start()
        for service in services:
            for fittings in (service.fittings, service.setup_fittings):
                fittings.append(lambda invocation: replace(invocation, mounter=mounter, namespaces=namespaces))

    def _ask(self, order: object) -> Any:
        assert self._process and self._process.stdin and self._process.stdout
        line = b""
        with self._turn, suppress(BrokenPipeError, ValueError):
            if order:
                os.write(self._process.stdin.fileno(), json.dumps(order).encode() + b"\n")
            line = self._process.stdout.readline()
        answer = json.loads(line) if line else {"number": errno.ESRCH, "error": "the process that held it has ended"}
        if "error" in answer:
            raise OSError(answer["number"], answer["error"])
        return answer

    def _reap(self, process: "subprocess.Popen[bytes]") -> None:
        """The journal ends it."""
        process.wait()
        with self._turn, process:
            pass
