"""The web process of a Procfile."""

import re
from pathlib import Path

from loadproof.authoring.project.commands import on_loopback
from loadproof.authoring.project.files import text_of
from loadproof.authoring.project.findings import Notes, Start


def procfile_start(folder: Path, notes: Notes) -> Start | None:
    processes = dict(re.findall(r"(?m)^[ \t]*([\w-]+)[ \t]*:[ \t]*(\S.*)", text_of(folder / "Procfile")))
    for name in sorted(processes.keys() - {"web"}):
        notes.skipped[f'the Procfile\'s "{name}" is not the web process. Add it under services if it is needed'] += 1
    if "web" not in processes:
        return None
    notes.found.append("Procfile: a web process")
    run, is_bound = on_loopback(processes["web"])
    return Start(run, "Procfile", is_bound=is_bound)
