"""The written reasons for a plan's exceptions."""

from collections.abc import Iterator, Mapping

from loadproof.plan.tree import Flaw, Keys

_SWITCHES = ("true", "false", "yes", "no", "on", "off", "0", "1")


def check_given(keys: Keys, reasons: Mapping[str, str]) -> Iterator[Flaw]:
    for name, reason in reasons.items():
        if not reason.strip():
            yield Flaw((*keys, name), "the reason is empty. Say why; the report prints it.")


def check_worded(keys: Keys, reasons: Mapping[str, str]) -> Iterator[Flaw]:
    """For exceptions to the acceptance grade, which asks for a reason in writing."""
    for name, reason in reasons.items():
        if reason.strip().lower() in _SWITCHES:
            yield Flaw((*keys, name), f'"{reason}" is no reason. Say why, in words, or remove the entry.')
