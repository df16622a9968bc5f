"""The plan's `compare` section."""

from typing import Any

from pydantic import Field

from loadproof.judge.change import FEWEST_RUNS
from loadproof.modes.compare.measure import DEFAULT_METRIC
from loadproof.plan.fields import Section, Text


class Compare(Section):
    """Run a baseline and the plan itself in turn, and tell a regression from noise."""

    baseline: dict[str, Any] = Field(description="Overrides that turn the plan into the build to compare with.")
    metric: Text = Field(DEFAULT_METRIC, description="The one figure that decides, such as p95(step=order).")
    pairs: int = Field(6, ge=FEWEST_RUNS, le=50, description="Of runs. As many again follow if these cannot tell.")
