"""The memory of a replay, for a small log and for a large one. No URL is in either of them twice."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from bench.generators import LOADPROOF
from bench.measuring import measure
from bench.server import Nginx
from bench.table import Line

_SMALL_MEGABYTES = 20  # Enough to fill the buffer in which requests are put in order.
_LOGGED_A_SECOND = 1000
_SPEED = 20
_REST = (
    '200 612 "https://shop.example/catalogue/winter?sort=price" "Mozilla/5.0 (Windows NT 10.0; Win64; x64) '
    'AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0.0.0 Safari/537.36"'
)


def replay_lines(server: Nginx, core: int, folder: Path) -> Iterator[Line]:
    small = None
    for megabytes in (_SMALL_MEGABYTES, int(os.environ.get("BENCH_LOG_MB", "1000"))):
        log = folder / "access.log"
        plan = {"target": server.url, "load": {"replay": log.name, "speed": _SPEED}}
        (folder / "replay.json").write_text(json.dumps(plan))
        before = server.requests()
        try:
            logged = _write_log(log, megabytes * 10**6)
            measured = measure([LOADPROOF, "run", "replay.json", "--workers", "1"], core, folder, memory=True)
        finally:
            log.unlink(missing_ok=True)
        arrived, peak = server.requests() - before - 1, measured.peak_bytes / 1e6
        case = f"Replay of a {megabytes:,} MB log"
        reading = measured.seconds - logged / _LOGGED_A_SECOND / _SPEED
        figure = f"{arrived:,} of {logged:,} requests arrived, at {_LOGGED_A_SECOND * _SPEED:,}/s"
        yield Line(case, f"{figure}; {reading:.0f} s to read it and report", "all arrive", arrived == logged)
        if small is None:
            small = peak
            yield Line(f"{case}, memory of all processes", f"{peak:.0f} MB", "under 200 MB", peak < 200)
        else:
            figure = f"{peak:.0f} MB ({peak / small - 1:+.1%})"
            yield Line(f"{case}, memory of all processes", figure, "within 10%", peak < small * 1.1)


def _write_log(path: Path, size: int) -> int:
    """In nginx's combined format. Gives the number of lines."""
    lines = 0
    with path.open("w") as file:
        for second in count(1_740_000_000):
            if file.tell() >= size:
                break
            time = f"{datetime.fromtimestamp(second, UTC):%d/%b/%Y:%H:%M:%S %z}"
            for number in range(lines, lines + _LOGGED_A_SECOND):
                target = f"/orders/{number}" if number % 4 else f"/search?q=item{number}&page=2"
                file.write(f'203.0.113.{number % 250} - - [{time}] "GET {target} HTTP/1.1" {_REST}\n')
            lines += _LOGGED_A_SECOND
    return lines
