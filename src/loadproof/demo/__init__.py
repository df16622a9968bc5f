"""A small shop to try loadproof on. It uses the standard library alone."""
