"""Run the cases, print a Markdown table of figures and targets, and exit with 1 if one is missed."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from bench import generators
from bench.links import LinkBench
from bench.measuring import measure
from bench.replay import replay_lines
from bench.server import Nginx, nginx
from bench.table import Line, ratio_line

SECONDS = 10


class Speed(NamedTuple):
    per_cpu_second: float
    per_second: float


class Bench:
    def __init__(self, server: Nginx, cores: Sequence[int], folder: Path, repeats: int) -> None:
        self._server = server
        self._cores = cores
        self._core = cores[0]
        self._folder = folder
        self._repeats = repeats
        self._url = server.url + "/"
        self._k6: Speed | None = None

    def plain(self) -> Iterator[Line]:
        traced = self._server.url + "/traced"
        ours, wrk, k6, locust, ours_traced = self._speeds(
            generators.loadproof_load(self._url, SECONDS),
            generators.wrk(self._url, SECONDS),
            generators.k6(self._folder, self._url, SECONDS, checked=False),
            generators.locust(self._folder, self._server.url, SECONDS),
            generators.loadproof_load(traced, SECONDS),
        )
        self._k6 = k6
        speeds = {"`loadproof load`": ours, "wrk": wrk, "k6": k6, "Locust": locust}
        for name, speed in (speeds | {"`loadproof load`, no two reply heads alike": ours_traced}).items():
            yield Line(name, f"{speed.per_cpu_second:,.0f} requests per CPU-second")
        yield ratio_line("`loadproof load` against k6", ours.per_cpu_second / k6.per_cpu_second, 6)
        yield ratio_line("`loadproof load` against wrk", ours.per_cpu_second / wrk.per_cpu_second, 0.5)

    def checked(self) -> Iterator[Line]:
        load = {"users": generators.USERS, "duration": f"{SECONDS}s"}
        ours, k6 = self._speeds(
            generators.loadproof_plan(self._folder, self._server.url, load),
            generators.k6(self._folder, self._server.url, SECONDS, checked=True),
        )
        for name, speed in (("loadproof", ours), ("k6", k6)):
            yield Line(f"Templated path and JSON check, {name}", f"{speed.per_cpu_second:,.0f} requests per CPU-second")
        yield ratio_line("Templated path and JSON check against k6", ours.per_cpu_second / k6.per_cpu_second, 6)

    def python(self) -> Iterator[Line]:
        load = {"users": generators.USERS, "duration": f"{SECONDS}s"}
        ours, k6 = self._speeds(
            generators.loadproof_python(self._folder, self._server.url, load),
            generators.k6(self._folder, self._server.url, SECONDS, checked=True),
        )
        for name, speed in (("A Python journey", ours), ("k6 beside it", k6)):
            yield Line(f"{name}, with the same path and check", f"{speed.per_cpu_second:,.0f} requests per CPU-second")
        yield ratio_line("A Python journey against k6", ours.per_cpu_second / k6.per_cpu_second, 5)

    def open(self) -> Iterator[Line]:
        k6 = self._k6 or self._speeds(generators.k6(self._folder, self._url, SECONDS, checked=False))[0]
        rate = round(2.5 * k6.per_second) + 1
        runs = [self._metrics("--rate", f"{rate}/s") for _ in range(self._repeats)]
        unsent, lag = max(run["unsent"] for run in runs), median(run["send_lag"] for run in runs)
        whole = all(run["good"] == rate * SECONDS for run in runs)
        figure = f"{rate:,}/s, {unsent} unsent, send lag p99 {lag:.2f} ms"
        yield Line("Open load at 2.5 times k6's flat-out rate", figure, "nothing unsent", whole and not unsent)

    def latency(self) -> Iterator[Line]:
        p50 = median(self._metrics("--rate", "1000/s")["p50"] for _ in range(self._repeats))
        yield Line("Reported p50 at 1,000/s", f"{p50:.3f} ms", "under 0.3 ms", p50 < 0.3)

    def memory(self) -> Iterator[Line]:
        short, long = (self._megabytes(generators.loadproof_load(self._url, s)) for s in (SECONDS, 10 * SECONDS))
        yield Line("Memory, all processes", f"{short:.0f} MB", "under 200 MB", short < 200)
        figure = f"{long:.0f} MB ({long / short - 1:+.1%})"
        yield Line("Memory at ten times the requests", figure, "within 10%", long < short * 1.1)
        before = self._server.requests()
        load = {"users": generators.USERS, "duration": f"{3 * SECONDS}s"}
        distinct = self._megabytes(generators.loadproof_plan(self._folder, self._server.url, load, unique=True))
        figure = f"{distinct:.0f} MB after {self._server.requests() - before - 1:,} URLs"
        yield Line("Memory when no URL repeats", figure, "within 10%", distinct < short * 1.1)
        load = {"users": 10_000, "think": "1s", "duration": f"{SECONDS}s"}
        many = self._megabytes(generators.loadproof_plan(self._folder, self._server.url, load))
        yield Line("Memory with 10,000 users", f"{many:.0f} MB", "under 400 MB", many < 400)

    def replay(self) -> Iterator[Line]:
        return replay_lines(self._server, self._core, self._folder)

    def start(self) -> Iterator[Line]:
        commands = ([generators.LOADPROOF, "--help"], [sys.executable, "-c", "pass"])
        rounds = [[measure(command, self._core, self._folder).seconds for command in commands] for _ in range(20)]
        ours, bare = map(median, zip(*rounds, strict=True))
        figure = f"{ours / bare:.1f} times ({ours * 1000:.0f} ms against {bare * 1000:.0f} ms)"
        yield Line("`loadproof --help` against `python -c pass`", figure, "within 10 times", ours < 10 * bare)

    def histogram(self) -> Iterator[Line]:
        from bench.histograms import microseconds_a_sample  # Only this case needs hdrhistogram.

        ours, theirs = microseconds_a_sample()
        yield Line("Recording one request's times", f"{ours:.2f} µs, against {theirs:.2f} µs with hdrhistogram")

    def links(self) -> Iterator[Line]:
        return LinkBench(self._server, self._cores, self._folder, self._repeats).lines()

    def _speeds(self, *commands: Sequence[str]) -> list[Speed]:
        """The tools take turns, so that a change in the machine's mood falls on all of them."""
        rounds = [[self._speed(command) for command in commands] for _ in range(self._repeats)]
        return [Speed(*map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]

    def _speed(self, command: Sequence[str]) -> Speed:
        before = self._server.requests()
        measured = measure(command, self._core, self._folder)
        requests = self._server.requests() - before - 1
        return Speed(requests / measured.cpu_seconds, requests / SECONDS)

    def _metrics(self, *shape: str) -> dict[str, float]:
        command = [*generators.loadproof_load(self._url, SECONDS, *shape), "--json"]
        metrics: dict[str, float] = json.loads(measure(command, self._core, self._folder).output)["metrics"]
        return metrics

    def _megabytes(self, command: Sequence[str]) -> float:
        return measure(command, self._core, self._folder, memory=True).peak_bytes / 1e6


class Case(NamedTuple):
    lines: Callable[[Bench], Iterator[Line]]
    programs: tuple[str, ...] = ()  # Besides nginx.


CASES = {
    "plain": Case(Bench.plain, ("k6", "wrk", "locust")),
    "checked": Case(Bench.checked, ("k6",)),
    "python": Case(Bench.python, ("k6",)),
    "open": Case(Bench.open, ("k6",)),
    "latency": Case(Bench.latency),
    "memory": Case(Bench.memory),
    "replay": Case(Bench.replay),
    "start": Case(Bench.start),
    "histogram": Case(Bench.histogram),
    "links": Case(Bench.links, ("wrk", "haproxy")),
}
_VERSION_FLAGS = {"nginx": "-v", "k6": "version", "wrk": "--version", "locust": "--version", "haproxy": "-v"}


def _versions(programs: Sequence[str]) -> str:
    commands = ([name, _VERSION_FLAGS[name]] for name in programs)
    outputs = (subprocess.run(each, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) for each in commands)
    return "; ".join(re.split(r"\n| from | \[| - ", output.stdout)[0] for output in outputs)


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case named {', '.join(unknown)}")
    os.environ["PATH"] += os.pathsep + "/usr/sbin"
    cases = [CASES[name] for name in arguments.cases or CASES]
    programs = list(dict.fromkeys(["nginx", *(name for case in cases for name in case.programs)]))
    if missing := [name for name in programs if not shutil.which(name)]:
        parser.error(f"{', '.join(missing)} must be on PATH. See docs/performance.md.")
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        parser.error("it needs two cores: one for the generator, and one for nginx.")
    os.sched_setaffinity(0, {cores[-1]})
    print(_versions(programs), "\n\n| Case | Measured | Target | |\n|---|---|---|---|", sep="")
    missed = False
    with tempfile.TemporaryDirectory() as scratch, nginx(cores[-1], Path(scratch)) as server:
        bench = Bench(server, cores, Path(scratch), arguments.repeats)
        for line in (line for case in cases for line in case.lines(bench)):
            state = {True: "met", False: "MISSED", None: ""}[line.met]
            print(f"| {line.case} | {line.measured} | {line.target} | {state} |", flush=True)
            missed = missed or line.met is False
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
