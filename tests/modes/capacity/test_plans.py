import pytest

from loadproof import PlanError, read_plan
from loadproof.modes.capacity.recording import planned_search
from loadproof.runner.reading import Changes, check, document_of

PLAN = """
target: http://127.0.0.1:1
journeys: {main: {steps: [{get: /}]}}
healthy: [p99 < 200ms]
capacity: {}
"""


@pytest.fixture
def read(tmp_path):
    (tmp_path / "p.yaml").write_text(PLAN)
    return lambda *settings: read_plan(tmp_path / "p.yaml", overrides=settings)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ([], (False, 10, 1, 100_000)),
        (["load={rate: 5/s, duration: 1m}"], (False, 10, 1, 100_000)),
        (["load.users=5"], (True, 10, 1, 10_000)),
        (["load.think=1s"], (True, 10, 1, 10_000)),
        (["capacity={min: 50, max: 800 users}"], (True, 50, 50, 800)),
        (["load.users=5", "capacity.max=120/min"], (False, 2, 1, 2)),
    ],
)
def test_the_kind_and_the_range_of_a_search(read, settings, expected):
    plan = check(document_of(read(*settings)), (), Changes()).plan
    planned = planned_search(plan, plan.capacity)
    assert (planned.closed, planned.first, planned.least, planned.most) == expected


def test_a_step_leads_in_for_as_long_as_a_journey_pauses(read):
    plan = read("journeys.main.steps=[{get: /}, {think: [1s, 4s]}, {get: /next}]")
    assert planned_search(plan, plan.capacity).lead_seconds == 5


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["healthy=null"], "highest level at which healthy holds"),
        (["capacity.min=fast"], '"fast" is not a level'),
        (["capacity.min=0"], "out of range"),
        (["capacity={min: 5, max: 90/s}"], "a bare number is users, as in min"),
        (["capacity={min: 50/s, max: 9/s}"], "above max"),
        (["capacity={demand: 50/s, max: 9/s}"], "above max"),
        (["capacity.step_duration=1s"], "2s or more"),
        (["capacity.precision=90%"], "Use 1% to 25%"),
        (["require=[headroom > 2]"], "Declare it"),
        (["require=[capacity > 200]"], "needs a unit"),
        (["require=[capacity == 200/s]"], "known only as a bracket"),
        (["require=[cold_p99 < 1s]"], "only a service that the run starts is cold"),
        (["healthy=[throughput > 100/s]"], "Move this to require"),
        (["healthy=[capacity > 100/s]"], 'no metric is named "capacity"'),
        (["allow=[shop.test]"], "Say how far it may go"),
        (["faults=[{type: command, run: 'true', undo: 'true', at: 5s, duration: 1s}]"], "has no faults"),
        (["data.id={int: [1, 9], order: unique}", "journeys.main.steps=[{get: '/{{id}}'}]"], "unique data again"),
    ],
)
def test_a_mistake_is_named(read, settings, message):
    with pytest.raises(PlanError) as raised:
        read(*settings)
    assert message in str(raised.value)
