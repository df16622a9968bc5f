"""A fault as a `with` block: checked as a plan's would be, and held to its proof when the block ends."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from typing import NoReturn, Self

import pytest

from loadproof.experiment.consent import check_consent
from loadproof.faults.injection import Proof
from loadproof.language.problems import PlanError
from loadproof.plan import faults
from loadproof.plan.fault_checks import check_faults
from loadproof.plan.fault_types import FAULT_TYPES
from loadproof.plan.tree import Flaw, Place
from loadproof.plan.validation import type_tree
from loadproof.runner.building import built_document
from loadproof.testing.failing import callers_place, fail, failing_on_mistakes
from loadproof.testing.hosting import Ended, Held, Host

Time = str | timedelta  # With its unit, as in a plan: "200ms".

_ON_NO_CLOCK = "1s"  # For `at` and `duration`, which a plan's fault must have. The block stands for both.


class Fault:
    """On within `with` or `async with`, and undone when that block ends or raises."""

    def __init__(self, host: Host, kind: str, keys: Mapping[str, object], *, may_miss: bool = False) -> None:
        self._host = host
        self._may_miss = may_miss
        self._held: Held | None = None
        self._proof: Proof | None = None
        place = callers_place()
        with failing_on_mistakes():
            self._section = _checked(host, kind, keys, place)
        self._label = f"{place.source}:{place.line}: {kind} on {self._section.link or self._section.service}"
        host.troubles[self] = f'{self._label} was never applied. Write "with" before it, and the calls in that block.'

    @property
    def touched(self) -> bool:
        """After the block: whether it changed anything."""
        return self._known_proof().touched

    @property
    def proof(self) -> str:
        """After the block: what it was seen to do, such as "delayed 1.2 KiB on 3 connections"."""
        return self._known_proof().text

    def __enter__(self) -> Self:
        __tracebackhide__ = True
        held = self._begin()
        try:
            is_on = held.applied.result()
        except BaseException:
            held.release()
            raise
        return self if is_on else self._give_up(held.ended.result())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        ended = self._release().ended
        if not isinstance(error, KeyboardInterrupt):  # Then the rig is about to close, and waits for the undo itself.
            self._judge(ended.result(), error)

    async def __aenter__(self) -> Self:
        __tracebackhide__ = True
        held = self._begin()
        try:
            is_on = await asyncio.wrap_future(held.applied)
        except BaseException:
            held.release()
            raise
        return self if is_on else self._give_up(held.ended.result())

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        ended = self._release().ended
        try:
            await asyncio.wrap_future(ended)
        finally:
            self._judge(ended.result(), error)  # A task that is cancelled again still waits for the undo.

    def _begin(self) -> Held:
        self._host.troubles.pop(self, None)
        if self._held:
            fail(f"{self._label} is on already. For a second one, call its method again.")
        if not (held := self._host.hold(self._section)):
            exit_if_stopped(self._host)
            fail(f"{self._label} cannot begin: its rig is closed. Use it within its test, or its with block.")
        self._held, self._proof = held, None
        return held

    def _release(self) -> Held:
        assert self._held
        held, self._held = self._held, None
        held.release()
        return held

    def _give_up(self, ended: Ended) -> NoReturn:
        self._held = None
        fail(f"{self._label} {ended.trouble}")

    def _judge(self, ended: Ended, error: BaseException | None) -> None:
        """A block that raised is held to its proof too, since `pytest.raises` may be waiting for that error."""
        __tracebackhide__ = True
        self._proof = ended.proof
        exit_if_stopped(self._host)
        if ended.trouble:
            message = f"{self._label} {ended.trouble}"
        elif ended.proof.touched or self._may_miss or isinstance(error, pytest.skip.Exception | pytest.exit.Exception):
            return
        else:
            message = f"{self._label} touched nothing: {self._why_untouched(ended.proof)}"
        if error is None:
            fail(message)
        if not isinstance(error, pytest.fail.Exception):
            raise pytest.fail.Exception(message) from error
        error.add_note(message)  # The test fails anyway, and this may be why.

    def _why_untouched(self, proof: Proof) -> str:
        if not (link := self._section.link):
            return f"{proof.text}."
        text = proof.text.replace(f"{{{{links.{link}.port}}}}", "the link's port")
        return f"{text}. If no traffic is expected, pass may_miss=True."

    def _known_proof(self) -> Proof:
        if self._proof is None:
            fail(f"{self._label} has no proof yet. Read it after the block.")
        return self._proof


def exit_if_stopped(host: Host) -> None:
    if host.was_stopped:
        pytest.exit("loadproof stop ended a rig", pytest.ExitCode.INTERRUPTED)


def _checked(host: Host, kind: str, keys: Mapping[str, object], place: Place) -> faults.Fault:
    values = {"type": kind, "at": _ON_NO_CLOCK} | {key: value for key, value in keys.items() if value is not None}
    if "duration" in FAULT_TYPES[kind].needs:
        values["duration"] = _ON_NO_CLOCK
    document = built_document(values, place, host.checked.folder)
    typed = type_tree(document.root, faults.Fault)
    plan = host.checked.plan.model_copy(update={"faults": (typed.plan,)})
    found = [*check_faults(plan), *check_consent(plan, document.folder, host.is_approved)]
    flaws = typed.with_checks(Flaw(flaw.keys[2:], flaw.message) for flaw in found)
    if flaws:
        own = (flaw._replace(keys=(kind, *(key for key in flaw.keys if key != "type"))) for flaw in flaws)
        raise PlanError(replace(document.locate(flaw), line=place.line) for flaw in own)
    return typed.plan
