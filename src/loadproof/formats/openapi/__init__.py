"""OpenAPI 3.0 and 3.1, and Swagger 2.0, read into one model."""

from loadproof.formats.openapi.model import Api, Body, Link, Media, Operation, Parameter, Response, Schema, Scheme
from loadproof.formats.openapi.reading import read_api

__all__ = ["Api", "Body", "Link", "Media", "Operation", "Parameter", "Response", "Schema", "Scheme", "read_api"]
