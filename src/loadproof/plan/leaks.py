"""The plan's section for the search for leaks."""

from loadproof.plan.fields import Section


class Leaks(Section):
    """How leaks are looked for."""
