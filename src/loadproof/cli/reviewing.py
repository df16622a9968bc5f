"""`loadproof review`. The engine is imported only when it runs, so that `--help` is quick."""
