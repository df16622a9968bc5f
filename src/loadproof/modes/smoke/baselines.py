"""From `smoke.baseline` to a figure."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from loadproof.evidence.folder import DEFAULT_STORE, latest_names, run_named
from loadproof.evidence.result import Figures
from loadproof.evidence.topics.smoke import Baseline
from loadproof.language.problems import no_such
from loadproof.language.units import parse_figure


class _Stored(Struct):
    id: str
    mode: str
    verdict: str
    metrics: Figures = msgspec.field(default_factory=dict)
    tests: list["_Stored"] = msgspec.field(default_factory=list)


def find_baseline(text: str) -> Baseline:
    """A time, or a run named as for `loadproof report`. Raises ValueError with the cause and the fix."""
    if re.fullmatch(r"[0-9.]+ *[a-z\N{MICRO SIGN}]{1,3}", text.strip()) and not Path(text).exists():
        if not (ms := parse_figure(text, "ms")):
            raise ValueError("this cannot be zero. Give the p99 of a sound build, such as 120ms.")
        return Baseline(ms)
    run = _passed_run(_folder_of(text))
    if not (p99 := run.metrics.get("p99")):
        raise ValueError(f"{run.id} measured no p99. Name a smoke gate or a load, or give a figure such as 120ms.")
    return Baseline(p99, run.id)


def _folder_of(text: str) -> Path:
    if folder := run_named(text, DEFAULT_STORE):
        return folder
    fix = f"Name a run's folder, or its number in {DEFAULT_STORE}; or give a time such as 120ms."
    raise ValueError(f"{no_such('run', text, latest_names(DEFAULT_STORE), 5)} {fix}")


def _passed_run(folder: Path) -> _Stored:
    """Of a run with tests, its one smoke gate."""
    if not (folder / "result.json").exists() and (folder / "run.json").exists():
        raise ValueError(f"{folder.name} was killed, or is still going on, so it is no baseline. Name one that passed.")
    try:
        run = msgspec.json.decode((folder / "result.json").read_bytes(), type=_Stored)
    except (OSError, msgspec.DecodeError) as error:
        raise ValueError(f"{folder} is not a run that can be read ({error}). Name a folder that a run made.") from None
    if run.verdict != "PASS":
        raise ValueError(f"{run.id} ended as {run.verdict}, so it is no baseline. Name one that passed.")
    gates = [test for test in run.tests if test.mode == "smoke"]
    if run.tests and len(gates) != 1:
        raise ValueError(f"{run.id} has several tests, or no smoke gate. Name one folder under {folder / 'tests'}.")
    return gates[0] if gates else run
