"""A plan judged from its files alone: nothing is started, sent, resolved or imported."""

from loadproof.authoring.review.outcome import Review
from loadproof.authoring.review.reviewing import review_plan

__all__ = ["Review", "review_plan"]
