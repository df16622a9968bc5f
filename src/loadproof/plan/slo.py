"""The plan's section for a service level objective."""

from typing import Annotated

from pydantic import AfterValidator, Field

from loadproof.plan.fields import Section, Share, SomeSeconds


def _leaves_a_budget(share: float) -> float:
    if not 0 < share < 1:
        raise ValueError("an objective lies between 0 and 100%, so that it leaves a budget. Write one such as 99.9%.")
    return share


class Slo(Section):
    """What the service promises. The run's errors are set against its error budget."""

    objective: Annotated[Share, AfterValidator(_leaves_a_budget)] = Field(description="The share of good requests.")
    period: SomeSeconds = Field(30 * 86400.0, description="30d by default.")
    latency: SomeSeconds | None = Field(None, description="A slower reply does not count as good.")
