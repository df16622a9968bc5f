"""`loadproof review`. The engine is imported only when it runs, so that `--help` is quick."""

import sys
from pathlib import Path

import click


@click.command()
@click.argument("plan", type=Path, default=Path("loadproof.yaml"))
@click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change the plan: load.rate=50/s.")
@click.option("--openapi", type=Path, metavar="FILE", help="The API document.  [default: one beside the plan]")
@click.option("--json", "as_json", is_flag=True, help="Print the review as JSON, and nothing else.")
def review(plan: Path, overrides: tuple[str, ...], openapi: Path | None, as_json: bool) -> None:
    """Say whether a plan's verdict would mean something. Nothing is started or sent.

    The default PLAN is loadproof.yaml. Exit codes: 0 AUTHORED, 1 NEEDS_WORK, 2 a mistake in the plan.
    """
    from loadproof.authoring.review import review_plan
    from loadproof.authoring.review.showing import review_text
    from loadproof.cli.output import standard_output

    reviewed = review_plan(plan, overrides=overrides, openapi=openapi)
    with standard_output() as file:
        file.write(reviewed.to_json() if as_json else review_text(reviewed))
    sys.exit(reviewed.exit_code)
