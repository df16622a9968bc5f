"""Copied as `sitecustomize` to the front of a service's PYTHONPATH, beside the package and its settings.

It takes its own folder off `sys.path`, starts the guest, and gives way to any other `sitecustomize`. The variable stays
as it is, so that Python processes which the service starts get the guest too.

Any interpreter may come across this file, so it keeps to syntax that even Python 2 can read.
"""

import os
import sys


def _start():  # type: ignore[no-untyped-def]  # noqa: ANN202
    folder = os.path.dirname(__file__)  # noqa: PTH120
    try:
        if sys.version_info[:2] >= _OLDEST:
            __import__("_loadproof_guest.resident").resident.start(folder)
    except Exception as error:  # The service must start all the same.
        sys.stderr.write("loadproof's hook did not start: " + repr(error) + "\n")
    sys.path[:] = [entry for entry in sys.path if entry != folder]

    myself = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if getattr(error, "name", "sitecustomize") != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", myself)  # The import that is running this file looks for it.


_OLDEST = (3, 9)

if __name__ == "sitecustomize":
    _start()  # type: ignore[no-untyped-call]
