"""A plan from an access log or a GoReplay file."""

from loadproof.authoring.from_log.drafting import draft_from_log

__all__ = ["draft_from_log"]
