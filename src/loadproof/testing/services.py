"""A rig's service, as a test sees it: its address, and the faults on its processes."""

from loadproof.testing.faults import Fault
from loadproof.testing.hosting import Host


class Service:
    """`worker` narrows a fault to one child of the main process; 1 is the oldest."""

    def __init__(self, host: Host, name: str) -> None:
        self._host = host
        self._service = service = host.rig.services[name]
        self.name: str = name
        self.host: str = service.origin.host
        self.port: int = service.port
        self.ports: dict[str, int] = dict(service.ports)
        self.socket: str | None = service.origin.socket or None
        self.url: str = str(service.origin)

    def __repr__(self) -> str:
        return f"<service {self.name} at {self.url}>"

    @property
    def last_output(self) -> str:
        """Its last 20 lines, with secrets masked."""
        return self._service.log.tail()

    def kill(self, *, worker: int | None = None) -> Fault:
        """SIGKILL, to the whole tree. After the block it is started again, and is ready."""
        return self._fault("kill", worker=worker)

    def terminate(self, *, worker: int | None = None) -> Fault:
        """SIGTERM, and SIGKILL 10 s later. The block runs while it shuts down. After that it is ready again."""
        return self._fault("terminate", worker=worker)

    def pause(self, *, worker: int | None = None) -> Fault:
        """SIGSTOP, to the whole tree. Its port goes on accepting connections."""
        return self._fault("pause", worker=worker)

    def unset_env(self, variable: str) -> Fault:
        """It is restarted without the variable, which it may refuse; and after the block, with it."""
        return self._fault("unset_env", variable=variable)

    def restart(self, *, worker: int | None = None) -> None:
        """This needs no block. It returns when the service is ready again, or the worker has been replaced."""
        __tracebackhide__ = True
        with self._fault("restart", worker=worker):
            pass

    def _fault(self, kind: str, **keys: object) -> Fault:
        return Fault(self._host, kind, {"service": self.name, **keys})
