"""Which runs need the plan to name its environment, and the user to pass --approve."""

from collections.abc import Iterator
from pathlib import Path

from loadproof.experiment.preflight import link_upstreams
from loadproof.language.guard import permits
from loadproof.plan.sections import SharedSections
from loadproof.plan.tree import Flaw

_PRODUCTION = ("production", "prod")
_FIT_FOR_FAULTS = ("local", "staging", "canary")


def check_consent(plan: SharedSections, folder: Path, is_approved: bool) -> Iterator[Flaw]:
    environment = (plan.environment or "").lower()
    far = _faults_beyond_this_machine(plan, folder)
    if environment in _PRODUCTION and not is_approved:
        yield Flaw(("environment",), "this would load production. If that is intended, pass --approve.")
    elif far and not environment:
        message = 'this can reach beyond this machine. Say where it runs, such as "environment: staging".'
        yield Flaw(("faults", far[0]), message, ("environment",))
    elif far and environment not in _FIT_FOR_FAULTS and not is_approved:
        message = (
            f"faults would reach {plan.environment}, which is not {', '.join(_FIT_FOR_FAULTS[:-1])} or "
            f"{_FIT_FOR_FAULTS[-1]}. If that is intended, pass --approve."
        )
        yield Flaw(("environment",), message)


def _faults_beyond_this_machine(plan: SharedSections, folder: Path) -> list[int]:
    """What a command does cannot be known, so it counts whenever the plan allows another host."""
    far_links = {name for name, origin in link_upstreams(plan, folder).items() if not permits(origin, ())}
    return [
        index
        for index, fault in enumerate(plan.faults)
        if fault.link in far_links or (fault.type == "command" and plan.allow)
    ]
