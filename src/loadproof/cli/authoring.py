"""`loadproof init`. The engine is imported only when it runs, so that `--help` is quick."""

import sys
from pathlib import Path

import click


@click.command()
@click.option("--from", "source", type=Path, metavar="FILE")
@click.option("--target", metavar="URL")
@click.option("--output", type=Path, metavar="PLAN", default=Path("loadproof.yaml"))
def init(source: Path, target: str | None, output: Path) -> None:
    """Write a first plan. Nothing is started, sent or overwritten."""
    from loadproof.authoring.initializing import first

    sys.exit(first(source, target, output))
