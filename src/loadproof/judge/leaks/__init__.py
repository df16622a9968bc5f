"""Telling a leak from a cache, a pool or garbage, or saying why that cannot be told."""
