"""One offline HTML file, with no script."""

from functools import cache
from pathlib import Path

import jinja2

from loadproof.evidence.display import Account
from loadproof.language.text import printable
from loadproof.report import charts, wording

_LONGEST_PLAN = 100_000  # Characters that are shown. The run folder has all of it.


def html_report(account: Account) -> str:
    return _template().render(account=account, longest_plan=_LONGEST_PLAN)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals.update(charts=charts, wording=wording)
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["number"] = "{:,}".format
    return environment.get_template("report.html")
