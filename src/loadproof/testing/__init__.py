"""Rigs, links and faults for ordinary pytest tests. A suite's own fixtures can be made of these."""

from loadproof.testing.faults import Fault
from loadproof.testing.fixtures import LinkTo
from loadproof.testing.links import Link
from loadproof.testing.rigs import Rig, open_link, open_rig
from loadproof.testing.services import Service

__all__ = ["Fault", "Link", "LinkTo", "Rig", "Service", "open_link", "open_rig"]
