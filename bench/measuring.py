"""Running a generator on one core, and taking the CPU and memory of all its processes."""

import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_QUIET = {"K6_NO_USAGE_REPORT": "true", "NO_COLOR": "1"}


@dataclass(frozen=True)
class Measured:
    output: str
    seconds: float
    cpu_seconds: float
    peak_bytes: int  # The sum of resident sizes, so shared pages count once for each process.


def measure(command: Sequence[str], core: int, folder: Path, *, memory: bool = False) -> Measured:
    """Sampling memory takes CPU from the other core, so it is off unless asked for."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdout=output,
            stderr=errors,
            env=os.environ | _QUIET,
            preexec_fn=lambda: os.sched_setaffinity(0, {core}),
        )
        peak = 0
        while not (ended := os.wait4(process.pid, os.WNOHANG if memory else 0))[0]:
            peak = max(peak, _resident_bytes(process.pid))
            time.sleep(0.1)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        output.seek(0)
        errors.seek(0)
        text = output.read()
        if process.returncode:
            raise SystemExit(f"{command} exited with {process.returncode}:\n{errors.read(2000)}\n{text[:2000]}")
        return Measured(text, seconds, ended[2].ru_utime + ended[2].ru_stime, peak)


def _resident_bytes(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        root = psutil.Process(pid)
        for process in (root, *root.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_info().rss
    return total
