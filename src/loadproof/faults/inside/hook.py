"""Putting the guest into a service: a copy of it in the scratch folder, at the front of the PYTHONPATH.

A copy, because the service's interpreter must not see loadproof's other packages, and its user may be unable to read
the place where loadproof is installed.
"""

import json
import os
import secrets
import shutil
from dataclasses import replace
from pathlib import Path

from loadproof import guest
from loadproof.faults.inside.switchboard import Switchboard
from loadproof.guest.resident import SETTINGS
from loadproof.rig.commands import BlockedError, Invocation
from loadproof.rig.rig import Rig
from loadproof.rig.service import Service


class Hook:
    """One of a service's fittings. All that needs the guest in that service shares it."""

    def __init__(self, folder: Path, service: Service) -> None:
        self._folder = folder
        self._kinds: set[str] = set()
        self.switchboard = Switchboard(folder / "socket", service)

    def __call__(self, invocation: Invocation) -> Invocation:
        entries = filter(None, [str(self._folder), invocation.env.get("PYTHONPATH")])
        return replace(invocation, env={**invocation.env, "PYTHONPATH": os.pathsep.join(entries)})

    def install(self, kind: str) -> None:
        """`kind` is the guest's module for an activity."""
        if not self._kinds:
            source = Path(guest.__file__).parent
            shutil.copytree(source, self._folder / "_loadproof_guest", ignore=shutil.ignore_patterns("__pycache__"))
            shutil.copyfile(source / "startup.py", self._folder / "sitecustomize.py")
        self._kinds.add(kind)
        settings = {"socket": str(self.switchboard.path), "kinds": sorted(self._kinds)}
        (self._folder / SETTINGS).write_text(json.dumps(settings))
        for path in (self._folder, *self._folder.rglob("*")):
            if not path.is_socket():
                path.chmod(0o755 if path.is_dir() else 0o644)  # Whatever the umask: the service may change its user.


async def hook_into(service: Service, rig: Rig, kind: str) -> Switchboard:
    hook = next((fitting for fitting in service.fittings if isinstance(fitting, Hook)), None)
    advice = "Set TMPDIR to a short and plain path, such as /tmp."
    if os.pathsep in str(rig.scratch):
        raise BlockedError(f'{rig.scratch} cannot go on a PYTHONPATH, since it has a "{os.pathsep}". {advice}')
    try:
        if hook is not None:
            hook.install(kind)
            return hook.switchboard
        hook = Hook(rig.scratch / f".hook-{secrets.token_hex(4)}", service)
        hook.install(kind)
        await hook.switchboard.open()
    except OSError as error:
        raise BlockedError(f"the hook for {service.name} cannot be set up ({error}). {advice}") from None
    service.fittings.append(hook)
    return hook.switchboard
