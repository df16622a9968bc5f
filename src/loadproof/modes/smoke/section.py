"""The plan's section for a smoke gate."""

from typing import Annotated

from pydantic import Field

from loadproof.plan.fields import (
    AlsoWrittenAs,
    HeaderName,
    JsonPath,
    OsText,
    Regex,
    Seconds,
    Section,
    SomeSeconds,
    Text,
    short_for,
)


class RevisionSource(Section):
    """How the service tells its revision. Text alone is `get`, and the whole body is then the revision."""

    get: Text = Field(description="A path on the target.")
    path: JsonPath | None = Field(None, alias="json")
    header: HeaderName | None = None
    regex: Regex | None = Field(None, description="Searched in the body, or in the header if one is named.")


class Smoke(Section):
    """Each journey once, in order, and a decision: PROMOTE, HOLD or ROLLBACK."""

    budget: SomeSeconds = Field(180.0, description="For one round: its login, checks and retries.")
    revision: Text | None = Field(None, description="The one that must be running. Give it with --set.")
    revision_from: Annotated[RevisionSource, short_for("get"), AlsoWrittenAs({"type": "string"})] | None = None
    baseline: OsText | None = Field(None, description="A p99, such as 120ms, or a stored run that passed.")
    retry_delay: Seconds = Field(1.0, description="The pause before a failed check is retried.")
    resend: dict[str, bool] = Field({}, description="A step's name, to whether it is safe to send again.")
    every: SomeSeconds | None = Field(None, description="Repeat at this interval, as a synthetic check.")
    rounds: int | None = Field(None, ge=1, le=10**9, description="How many times; by default, until interrupted.")

    @property
    def planned_rounds(self) -> int | None:
        """None is until the run is interrupted."""
        return self.rounds if self.every else 1
