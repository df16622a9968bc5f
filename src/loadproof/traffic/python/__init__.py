"""Journeys that are written in Python. They run in the workers, on the same clients and recorder as any other."""
