"""The plan's own metrics, which criteria name as `custom.NAME`."""

from typing import Annotated

from pydantic import Field

from loadproof.language.criteria import SUMMARY
from loadproof.language.units import Unit
from loadproof.plan.fields import Section, matching

MetricName = Annotated[str, matching(r"[A-Za-z_][A-Za-z0-9_]{0,99}", "a metric's name", "Use letters, digits and _.")]


class CustomMetric(Section):
    """A figure that Python journeys record. Text alone is its unit."""

    unit: Unit
    summary: Annotated[str, matching(SUMMARY, "a summary", "Use mean, min, max, sum, count, or one like p95.")] = Field(
        "mean", description="What custom.NAME stands for: mean, min, max, sum, count, or a percentile such as p95."
    )
