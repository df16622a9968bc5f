"""Where a run was made: versions, hardware and the project's revision."""

import os
import platform
import re
import subprocess
from contextlib import suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

import psutil

from loadproof.experiment.shape import cores
from loadproof.language.units import show


def describe_environment(folder: Path, seed: int) -> dict[str, str]:
    facts = {
        "started": datetime.now().astimezone().isoformat(timespec="seconds"),
        "loadproof": version("loadproof"),
        "python": f"{platform.python_implementation()} {platform.python_version()}",
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "processor": _processor(),
        "cores": str(cores()),
        "memory": show(psutil.virtual_memory().total, "bytes"),
        "load average": f"{os.getloadavg()[0]:.2f}",
        "revision": _revision(folder),
        "seed": str(seed),
    }
    return {name: text for name, text in facts.items() if text}


def _processor() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return ""


def _revision(folder: Path) -> str:
    try:
        return subprocess.run(
            ["git", "describe", "--always", "--dirty", "--abbrev=12", "--exclude=*"],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=5,
            env=os.environ | {"GIT_OPTIONAL_LOCKS": "0"},
        ).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
