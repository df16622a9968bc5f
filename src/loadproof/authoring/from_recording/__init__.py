"""A plan from a HAR file, curl commands or a Postman collection."""

from loadproof.authoring.from_recording.drafting import draft_from_recording

__all__ = ["draft_from_recording"]
