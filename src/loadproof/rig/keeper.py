"""A small process that is the parent of one command, and ends its whole tree.

Killing a process group misses whatever called setsid or forked twice. The keeper is a subreaper, so
those come back to it. It exists before the command does, and acts when its input closes, so there is
no moment at which SIGKILL of the runner could leave the command behind.

It reads one line of JSON (what to run, and in which cgroups and namespaces), and writes one for each of:
started or error, exited, empty. The command's output goes to the keeper's standard error.
"""

import ctypes
import json
import os
import select
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from loadproof.rig.linux import enter_namespace
from loadproof.rig.processes import Identity, descendants, end_all, identify, is_alive, session_of

_SET_CHILD_SUBREAPER = 36


def main() -> None:
    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return
    order = json.loads(line)
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda number, frame: None)
    try:
        command = _start(order)
    except subprocess.SubprocessError:
        _say(error=f"the kernel did not let it into {' and '.join(order['cgroups'])}")
        return
    except (OSError, ValueError) as error:
        _say(error=f"{order['argv'][0]}: {getattr(error, 'strerror', error)}")
        return
    myself = identify(os.getpid())
    assert myself is not None
    leader = identify(command.pid) or Identity(command.pid, myself.started)
    try:
        _say(started=leader)
        _attend(command, signals)
    finally:
        end_all(lambda: descendants(myself) | session_of(leader))
        _reap(command)


def _start(order: dict[str, Any]) -> "subprocess.Popen[bytes]":
    """The command joins its cgroups before it runs, so that nothing it allocates or forks is outside them."""
    with ExitStack() as stack:
        doors = [stack.enter_context(Path(path, "cgroup.procs").open("wb", 0)) for path in order["cgroups"]]
        if order["mounter"]:
            _enter_namespaces(Identity(*order["mounter"]), order["namespaces"])

        def join() -> None:
            for door in doors:
                door.write(b"0")

        return subprocess.Popen(
            order["argv"],
            env=order["env"],
            cwd=order["cwd"],
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            start_new_session=True,
            preexec_fn=join if doors else None,
        )


def _enter_namespaces(mounter: Identity, names: list[str]) -> None:
    with ExitStack() as stack:
        handles = [stack.enter_context(Path(f"/proc/{mounter.pid}/ns/{name}").open("rb")) for name in names]
        if not is_alive(mounter):  # Checked once the handles are held, so they are not a stranger's.
            raise ProcessLookupError(0, "the process that held its mounts has ended")
        for handle in handles:
            enter_namespace(handle.fileno())


def _attend(command: "subprocess.Popen[bytes]", signals: int) -> None:
    """Report exits, until the tree is empty or it is time to end it."""
    while _reap(command):
        readable, _, _ = select.select([sys.stdin, signals], [], [])
        if sys.stdin in readable or set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            return
    _say(empty=True)


def _reap(command: "subprocess.Popen[bytes]") -> bool:
    """Collect children that have ended. False once there are none left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command.pid:
                command.returncode = os.waitstatus_to_exitcode(ended[1])
                _say(exited=command.returncode)
    except ChildProcessError:
        return False
    return True


def _say(**news: object) -> None:
    with suppress(BrokenPipeError):
        os.write(1, json.dumps(news).encode() + b"\n")


if __name__ == "__main__":
    main()
