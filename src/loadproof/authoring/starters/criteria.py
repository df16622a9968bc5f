"""Criteria that nobody has decided on yet."""

from loadproof.authoring.draft import Draft

_GUESSES = (
    "Guesses, not your requirements. They are judged like any other, but cannot pass an acceptance run.\n"
    "Set what your users need, and then rename this key to require."
)


def guess(draft: Draft, *criteria: str) -> None:
    draft.sections["provisional"] = list(dict.fromkeys([*draft.sections.get("provisional", ()), *criteria]))
    draft.comments[("provisional",)] = _GUESSES


def guess_health(draft: Draft) -> None:
    if "healthy" not in draft.sections:
        draft.sections["healthy"] = ["p90 < 500ms", "errors < 1%"]
        draft.comments[("healthy",)] = "What counts as working. These limits are provisional guesses: set your own."
