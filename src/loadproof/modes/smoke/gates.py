"""Whether a smoke gate's evidence can be trusted. A gate that does not pass gives HOLD."""

from collections.abc import Iterator

from loadproof.evidence.result import Gate
from loadproof.judge.gates import Ruled, load_gates
from loadproof.language.text import counted
from loadproof.language.units import show_seconds
from loadproof.modes.smoke.totals import Totals

SMOKE_GATES = ("right-revision", "within-budget", "no-flaky-check")
_AS_IN_A_LOAD = ("enough-samples", "cleaned-up")


def smoke_gates(totals: Totals, ruled: Ruled) -> Iterator[Gate]:
    smoke = totals.smoke
    if not totals.rounds:
        yield Gate("load-delivered", "fail", "no check was made")
        return
    if smoke.has_login:
        yield _gate("logged-in", totals.said("login"), "every user logged in")
    longest = f"{show_seconds(totals.longest_seconds)} of {show_seconds(smoke.budget_seconds)}"
    yield _gate("within-budget", totals.said("budget"), f"a round took up to {longest}")
    yield _gate("load-delivered", totals.said("hindrance"), f"nothing hindered {counted(totals.rounds, 'round')}")
    if smoke.revision is not None:
        yield _gate("right-revision", totals.said("revision"), f"it was {smoke.revision} before and after the checks")
    flaky = totals.said("flaky")
    yield _gate("no-flaky-check", flaky and f"both failed and passed: {flaky}", "no check both failed and passed")
    yield from (gate for gate in load_gates(totals.sent, ruled) if gate.name in _AS_IN_A_LOAD)


def _gate(name: str, trouble: str, otherwise: str) -> Gate:
    return Gate(name, "fail", trouble) if trouble else Gate(name, "pass", otherwise)
