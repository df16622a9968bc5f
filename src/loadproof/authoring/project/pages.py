"""Which of a project's routes a first plan may ask for."""

import re
from collections.abc import Iterable

from loadproof.authoring.project.findings import Notes, Page

MOST_PAGES = 5
NEEDS_MORE = "a route needs a value, a login or another method than GET"

_PLAIN_PATH = re.compile(r"/(?!/)[\w./~-]*")
_ACTING = re.compile(
    r"(?i)(?<![a-z])(?:log.?out|sign.?out|delete|remove|destroy|drop|purge|reset|clear|flush|shutdown|restart|stop"
    r"|kill|crash|send|sync|seed|init|migrate|cancel|callback|cron|run|trigger)(?![a-z])"
)
_HEALTH = re.compile(r"(?i)/(?:health[z_-]?(?:check)?|live[z]?|ready[z]?|ping|up)/?$")


def chosen_pages(pages: Iterable[Page], notes: Notes) -> tuple[Page, ...]:
    chosen: dict[str, Page] = {}
    for page in pages:
        if not _PLAIN_PATH.fullmatch(page.path):
            notes.routes_skipped[NEEDS_MORE] += 1
        elif _ACTING.search(page.path):
            notes.routes_skipped["a route's name suggests that it changes something"] += 1
        elif len(chosen) < MOST_PAGES:
            chosen.setdefault(page.path, page)
        else:
            notes.routes_skipped[f"a first plan takes {MOST_PAGES} routes"] += 1
    return tuple(chosen.values())


def health_path(pages: Iterable[Page]) -> str | None:
    return next((page.path for page in pages if _HEALTH.search(page.path)), None)
