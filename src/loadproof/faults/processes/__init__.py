"""Faults on the processes of a service. They are found under its keeper, so only the run's own can be hit."""

from loadproof.faults.injection import Injection
from loadproof.faults.processes.ending import Ending
from loadproof.faults.processes.pause import Pause
from loadproof.faults.processes.unset_env import UnsetEnv

INJECTIONS: dict[str, type[Injection]] = {
    "kill": Ending,
    "terminate": Ending,
    "restart": Ending,
    "pause": Pause,
    "unset_env": UnsetEnv,
}
