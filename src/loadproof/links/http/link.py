"""A link that also has faults for single requests.

They act next to the service, so the faults of the stream lie between them and the caller, as a network would.
"""

from typing import Any

from loadproof.links.effects import Chance, LinkSpec, Matching
from loadproof.links.fault import Fault
from loadproof.links.http.replies import Replies
from loadproof.links.http.requests import Requests
from loadproof.links.tcp.connection import Connection
from loadproof.links.tcp.link import StreamLink
from loadproof.wire.alarms import Alarms


class HttpLink(StreamLink):
    def __init__(self, spec: LinkSpec, host: str, seed: int, alarms: Alarms) -> None:
        super().__init__(spec, host, seed, alarms)
        self._request_faults: list[Fault[Any]] = []
        self._replies: dict[Connection, Replies] = {}

    def _takes(self, effect: Chance) -> bool:
        return isinstance(effect, Matching) or super()._takes(effect)

    def _refit(self, fault: Fault[Any]) -> None:
        if not isinstance(fault.effect, Matching):
            super()._refit(fault)
            return
        self._request_faults[:] = [each for each in self.faults.values() if isinstance(each.effect, Matching)]
        for replies in list(self._replies.values()):
            replies.retune()

    def _equip(self, connection: Connection) -> None:
        self._replies[connection] = replies = Replies(connection.downstream, self.alarms)
        connection.downstream.add(replies)
        connection.upstream.add(Requests(connection.upstream, replies, self._request_faults))
        connection.stages_at_service = 1

    def _forget(self, connection: Connection) -> None:
        super()._forget(connection)
        del self._replies[connection]
