"""What the reports say of a smoke gate, besides its criteria and gates."""

from collections.abc import Iterator, Sequence
from typing import get_args

from loadproof.evidence.display import Block, Code, Headline, Row, Table
from loadproof.evidence.events import Terms
from loadproof.judge.metrics import is_latency, latency
from loadproof.language.criteria import Criterion
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds
from loadproof.modes.smoke.rounds import State, listed
from loadproof.modes.smoke.totals import Totals

_WORDS: dict[State, str] = {"unconfirmed": "failed once", "failed": "failed twice", "unmade": "not done"}


def subject_of(totals: Totals) -> str:
    smoke, planned = totals.smoke, totals.planned
    checks = counted(sum(step.switched_on for step in planned.steps), "check")
    revision = f" at revision {totals.revision}" if totals.revision is not None else ""
    every = f", every {show_seconds(smoke.every_seconds)}" if smoke.every_seconds else ""
    rounds = f" for {counted(totals.rounds, 'round')}" * bool(every)
    baseline = f", beside {smoke.baseline.run}" if smoke.baseline and smoke.baseline.run else ""
    return f"a smoke gate of {checks} against {planned.target}{revision}{every}{rounds}{baseline}"


def blocks_of(totals: Totals) -> Iterator[Block]:
    tally, repeats = totals.sent, totals.smoke.rounds != 1
    if totals.rounds:
        counts = ((_WORDS.get(state, state), totals.count(state)) for state in get_args(State))
        took = ("longest round" if repeats else "took", show_seconds(totals.longest_seconds))
        p99 = ("p99", show(latency("p99", tally.selected({}).latency), "ms"))
        yield Headline((*((word, f"{count:,}") for word, count in counts if count or word == "passed"), p99, took))
        times = {"p50": "p50", "max": "max"} if repeats else {"time": "max"}
        steps = (index for index, step in enumerate(totals.planned.steps) if step.switched_on)
        rows = tuple(_row(totals, index, list(times.values())) for index in steps)
        yield Table("Checks", ("journey", "check", "outcome", *times), rows, text_columns=3)
    if repeats and totals.troubled:
        rows = tuple(Row((f"{each.event.number:,}", *each.decision)) for each in totals.troubled)
        yield Table("The first rounds that went wrong", ("round", "decision", "why"), rows, text_columns=3)
    for event in tally.exits:
        if event.log_tail:
            yield Code(f"The last output of {event.service}, which {event.how}", event.log_tail)
    if tally.torn_down and tally.torn_down.residue:
        yield Code("What the teardown could not remove", "\n".join(tally.torn_down.residue))


def not_tested(totals: Totals, terms: Terms, stated: Sequence[Criterion]) -> Iterator[str]:
    smoke, steps = totals.smoke, totals.planned.steps
    if smoke.revision is None:
        yield "Which revision was running: none was expected. Give one with --set smoke.revision=REVISION."
    if smoke.baseline is None and not any(is_latency(each.metric) for each in stated):
        yield "Latency: there is no baseline. Name a run that passed, or a p99, with --set smoke.baseline=RUN."
    if unchecked := [step.name for step in steps if step.switched_on and not step.checks_body]:
        yield f"The content of replies to {listed(list(dict.fromkeys(unchecked)), 5)}: no expect reads it."
    if off := [step.journey for step in steps if not step.switched_on]:
        yield f"Journeys with no weight: {', '.join(dict.fromkeys(off))}."
    unjudged = " and ".join(["healthy"] * bool(terms.healthy) + ["slo"] * bool(terms.slo))
    yield f"Anything under load{f', such as {unjudged}' * bool(unjudged)}: the checks were made one at a time."


def _row(totals: Totals, index: int, metrics: Sequence[str]) -> Row:
    step = totals.planned.steps[index]
    counts = {_WORDS.get(state, state): totals.states[index, state] for state in get_args(State)}
    outcome = ", ".join(f"{count:,} " * (totals.rounds > 1) + word for word, count in counts.items() if count)
    timings = totals.sent.requests([index], ["baseline"]).latency
    times = ("-" if (ms := latency(metric, timings)) is None else show(ms, "ms") for metric in metrics)
    notes = (
        [f"slow beside the baseline, so it was timed again: {totals.retimed[index]}"] if index in totals.retimed else []
    )
    if index in totals.withheld:
        notes.append("not sent again, since it may have taken effect. If that is safe, say so in smoke.resend")
    return Row((step.journey, step.name, outcome, *times), tuple(notes))
