import pytest

from loadproof.authoring.review import review_plan
from loadproof.plan.overrides import merged
from loadproof.plan.parsing import parse_value
from loadproof.plan.writing import plan_text

SOUND = """
services:
  app: {run: ./serve}
data:
  id: {int: [1, 100000]}
journeys:
  browse:
    weight: 3
    steps:
      - {name: order, get: "/orders/{{id}}", expect: {has: $.id}}
  lost:
    steps:
      - {name: missing, get: /orders/0, expect: {status: 404}}
load: {rate: 100/s, warmup: 5s, duration: 20s}
require: [p95 < 200ms]
"""


@pytest.fixture
def plan_with(tmp_path):
    """Writes a plan that draws no remark, with these changes."""

    def write(*changes):
        root = parse_value(SOUND, "sound")[0]
        for change in changes:
            root = merged(root, parse_value(change, "change")[0])
        (path := tmp_path / "loadproof.yaml").write_text(plan_text(root))
        return path

    return write


@pytest.fixture
def reviewed(plan_with):
    return lambda *changes, **options: review_plan(plan_with(*changes), **options)
