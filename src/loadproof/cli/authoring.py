"""`loadproof init`. The engine is imported only when it runs, so that `--help` is quick."""

import sys
from pathlib import Path
from typing import Any

import click


@click.command()
@click.option(
    "--from",
    "source",
    type=Path,
    metavar="FILE",
    help="An OpenAPI or Swagger document, HAR file, curl commands, Postman collection, access log or GoReplay file.",
)
@click.option("--target", metavar="URL", help="A running service. By default, the plan starts the project's own.")
@click.option(
    "--mode",
    default="load",
    metavar="MODE",
    help="load (the default), capacity, growth, compare, smoke, faults or release.",
)
@click.option("--output", type=Path, default=Path("loadproof.yaml"), metavar="PLAN", help="[default: loadproof.yaml]")
@click.option("--ci", type=click.Choice(["github", "gitlab"]), help="Also write a CI job that runs the plan.")
@click.option("--json", "as_json", is_flag=True, help="Print what was done as JSON, and nothing else.")
def init(as_json: bool, **flags: Any) -> None:
    """Write a first plan, from the project in this folder or from a file.

    Nothing is started, sent or overwritten. Exit codes: 0 AUTHORED, 1 NEEDS_WORK, 2 nothing was written.
    """
    from loadproof.authoring.initializing import Request, initialize
    from loadproof.cli.output import standard_output

    authored = initialize(Request(**flags))
    with standard_output() as file:
        file.write(authored.to_json() if as_json else authored.to_text())
    sys.exit(authored.exit_code)
