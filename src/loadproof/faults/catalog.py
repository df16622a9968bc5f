"""The injection that serves each type of fault."""

from loadproof.faults import files, inside, network, processes, resources
from loadproof.faults.command import UsersCommand
from loadproof.faults.injection import Injection

INJECTIONS: dict[str, type[Injection]] = {
    **network.INJECTIONS,
    **processes.INJECTIONS,
    **resources.INJECTIONS,
    **files.INJECTIONS,
    **inside.INJECTIONS,
    "command": UsersCommand,
}
