from tests.running import ROOT

RELEASE = str(ROOT / "tests" / "programs" / "release.py")


def gate(target, *journeys, more=None, **smoke):
    """A plan for a smoke gate. A journey is a list of steps or a single one, and a step may be just a path."""
    lists = (journey if isinstance(journey, list) else [journey] for journey in journeys)
    steps = ([{"get": step} if isinstance(step, str) else step for step in each] for each in lists)
    named = {f"j{number}": {"steps": each} for number, each in enumerate(steps)}
    return {"target": target, "journeys": named, "smoke": {"retry_delay": "10ms", **smoke}} | (more or {})


def decided(ran, decision):
    ran.ended({"PROMOTE": 0, "ROLLBACK": 1, "HOLD": 3}[decision])
    assert ran.result["decision"] == decision
    assert f", {decision} (exit" in ran.out
    return ran
