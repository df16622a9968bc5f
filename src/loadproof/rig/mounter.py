"""A small process that holds a private mount namespace, and mounts and sizes a tmpfs in it when told to.

The mounts last as long as some process is in the namespace, so nothing has to be unmounted. It answers its start, and
then each line of JSON (folder, size, is_new), with one line: an error, or the descriptor that it holds on the tmpfs.
"""

import json
import os
import sys
from pathlib import Path

from loadproof.rig.linux import NEW_MOUNTS, NEW_USERS, mount, unshare

_NO_SETUID_OR_DEVICES = 0x2 | 0x4
_REMOUNT = 0x20
_SEND_NO_MOUNTS_OUT = 0x4000 | 0x80000  # MS_REC and MS_SLAVE.


def main() -> None:
    try:
        _say(namespaces=_leave_the_hosts_mounts())
    except OSError as error:
        _say(error=error.strerror, number=error.errno)
        return
    roots: dict[str, int] = {}
    for order in map(json.loads, sys.stdin.buffer):
        folder, size = order["folder"], f"size={order['size']}"
        try:
            if order["is_new"]:
                Path(folder).mkdir(parents=True, exist_ok=True)
                mount("tmpfs", folder, _NO_SETUID_OR_DEVICES, f"{size},mode=755")
                roots[folder] = os.open(folder, os.O_PATH)
            else:  # By descriptor, since the path may lead to another file system by now.
                mount("tmpfs", f"/proc/self/fd/{roots[folder]}", _REMOUNT | _NO_SETUID_OR_DEVICES, size)
        except OSError as error:
            _say(error=error.strerror, number=error.errno)
        else:
            _say(root=roots[folder])


def _leave_the_hosts_mounts() -> list[str]:
    """The namespaces that a service must enter, in order. Without privilege, it takes a user namespace too."""
    user, group = os.geteuid(), os.getegid()
    try:
        unshare(NEW_MOUNTS)
        namespaces = ["mnt"]
    except PermissionError:
        unshare(NEW_USERS | NEW_MOUNTS)
        namespaces = ["user", "mnt"]
        for file, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
            Path("/proc/self", file).write_text(text)
    mount("none", "/", _SEND_NO_MOUNTS_OUT)
    return namespaces


def _say(**answer: object) -> None:
    os.write(1, json.dumps(answer).encode() + b"\n")


if __name__ == "__main__":
    main()
