"""From an OpenAPI or Swagger document to the journeys of a plan."""

from loadproof.authoring.from_document.drafting import draft_from_document

__all__ = ["draft_from_document"]
