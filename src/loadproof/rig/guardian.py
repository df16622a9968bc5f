"""The process that undoes a run's journal when its pipe closes: because the run is over, or the runner is dead."""

import signal
import sys
from pathlib import Path

from loadproof.rig.journal import clear


def main() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda number, frame: None)  # Not SIG_IGN, which an undo command would inherit.
    sys.stdin.buffer.read()
    clear(Path(sys.argv[1]))


if __name__ == "__main__":
    main()
