"""loadproof's own checks that a load's evidence can be trusted."""

from collections.abc import Iterator, Sequence

from loadproof.evidence.result import Gate
from loadproof.evidence.traffic import Hindrance
from loadproof.judge import stalls
from loadproof.judge.latency import Doubt, Ruling
from loadproof.judge.metrics import is_latency
from loadproof.judge.tally import TROUBLED_PHASES, Tally
from loadproof.language.criteria import Criterion, quantile_of
from loadproof.language.text import counted
from loadproof.language.units import show, show_seconds

GATES = ("load-delivered", "generator-kept-up", "enough-samples", "no-hidden-stall", "logged-in", "cleaned-up")

Ruled = Sequence[tuple[Criterion, Ruling]]

# A busy machine delays some sends. When half of them are this late, the load was not the planned one.
_MOST_MEDIAN_LAG_MS = 250.0
_RESIDUE_NAMED = 5
_SHORTAGES: dict[Hindrance, str] = {
    "late": "CPU. Lower the rate, free a core, or raise --workers",
    "descriptors": "file descriptors. Raise the limit (ulimit -n) or --workers",
    "ports": "local ports. Widen net.ipv4.ip_local_port_range, or let the service keep connections alive",
    "memory": "memory for sockets. Lower the load",
}


def load_gates(tally: Tally, ruled: Ruled) -> Iterator[Gate]:
    if tally.has_login and (tally.login_failure or tally.zero is not None):
        yield _logged_in(tally)
    yield _load_delivered(tally)
    if tally.last_ticks:
        yield _generator_kept_up(tally, ruled)
        yield _enough_samples(tally, ruled)
        yield _no_hidden_stall(tally, ruled)
    if tally.tearing_down:
        yield _cleaned_up(tally)


def _doubted(ruled: Ruled, doubt: Doubt) -> str:
    return ", ".join(criterion.text for criterion, ruling in ruled if ruling.doubt == doubt)


def _logged_in(tally: Tally) -> Gate:
    if tally.login_failure:
        return Gate("logged-in", "fail", tally.login_failure)
    return Gate("logged-in", "pass", f"every user logged in, and {counted(tally.relogins, 'login')} had to be renewed")


def _load_delivered(tally: Tally) -> Gate:
    name = "load-delivered"
    if tally.lost:
        return Gate(name, "fail", f"worker {tally.lost[0].worker + 1} was lost: {tally.lost[0].reason}")
    if tally.zero is None:
        return Gate(name, "fail", "no load was sent")
    replay = tally.planned.replay
    sent_of_due = f"{tally.journeys:,} of the {counted(replay.due, 'request')} due were sent" if replay else ""
    if tally.unsent:
        causes = "; ".join(
            f"{cause} ({counted(count, 'time')})" for (_, cause), count in tally.hindrances.most_common(3)
        )
        if all(kind == "raised" for kind, _ in tally.hindrances) and not all(each.name for each in tally.planned.steps):
            return Gate(name, "fail", causes)
        counts = sent_of_due or f"{counted(tally.unsent, 'journey')} unsent, {tally.journeys:,} started"
        return Gate(name, "fail", f"{counts}: {causes}")
    if not tally.ran_in_full:
        if tally.faults.checked and not tally.faults.checked.holds:
            return Gate(name, "fail", "the load was stopped after the baseline")
        if not tally.elapsed:
            return Gate(name, "fail", "no data: the load stopped before the measured time began")
        if tally.stopped and tally.stopped.clock >= tally.duration:
            return Gate(name, "fail", "the load was stopped while its last replies were awaited")
        ran = f"{show_seconds(round(tally.elapsed, 1))} of {show_seconds(tally.duration)}"
        return Gate(name, "fail", f"the load's record ends after {ran}" + f"; {sent_of_due}" * bool(replay))
    if replay:
        return Gate(name, "pass" if tally.journeys == replay.due > 0 else "fail", sent_of_due)
    if not tally.journeys:
        return Gate(name, "fail", "no journey began in the measured time. Run for longer")
    if tally.planned.closed:
        loaded = {stage.phase for stage in tally.planned.stages if stage.first or stage.last}
        loaded -= (
            {"after"} if tally.faults.injected or tally.recovering else set()
        )  # The check of health speaks for that one.
        for phase in tally.phases({}):
            if phase in loaded and not tally.selected({"phase": phase}).count:
                why = "every user was still waiting or thinking. Make it longer, or use a rate instead of users"
                return Gate(name, "fail", f'nothing was sent in the phase "{phase}": {why}')
        users = counted(round(max(stage.last for stage in tally.planned.stages)), "user")
        return Gate(name, "pass", f"{users} ran {counted(tally.journeys, 'journey')} in {show_seconds(tally.duration)}")
    return Gate(name, "pass", f"{tally.journeys:,} of {counted(tally.journeys, 'journey')} started")


def _generator_kept_up(tally: Tally, ruled: Ruled) -> Gate:
    name = "generator-kept-up"
    # A step that follows at once has no lag of its own, and would dilute that of the journeys' starts.
    firsts = [tally.steps({"journey": journey})[0] for journey in tally.planned.journeys]
    lag = tally.requests(firsts, tally.phases({})).send_lag
    cpu = f"the busiest worker used up to {max(tally.cpu_shares, default=0)}% of a core"
    seen = f"send lag p50 {show(lag.quantile(0.5), 'ms')}, p99 {show(lag.quantile(0.99), 'ms')}; {cpu}"
    short_of = [kind for kind, _ in tally.hindrances if kind in _SHORTAGES]
    if (lag.quantile(0.5) or 0.0) > _MOST_MEDIAN_LAG_MS:
        short_of.append("late")
    if short_of:
        return Gate(name, "fail", f"loadproof itself was short of {_SHORTAGES[short_of[0]]} ({seen})")
    if doubted := _doubted(ruled, "lag"):
        return Gate(
            name, "fail", f"loadproof's own lag decides {doubted}: it was short of {_SHORTAGES['late']} ({seen})"
        )
    return Gate(name, "pass", seen)


def _enough_samples(tally: Tally, ruled: Ruled) -> Gate:
    name = "enough-samples"
    if doubted := _doubted(ruled, "samples"):
        return Gate(name, "fail", f"too few requests to judge {doubted}. Run for longer, or at a higher rate")
    claimed = [ruling for criterion, ruling in ruled if quantile_of(criterion.metric)]
    if any(ruling.observed is None and ruling.outcome != "pass" for ruling in claimed):
        return Gate(name, "fail", "a criterion names a percentile that has no samples")
    total = counted(tally.selected({}).count, "request")
    return Gate(name, "pass", f"{total}, enough for each percentile" if claimed else "no criterion names a percentile")


def _no_hidden_stall(tally: Tally, ruled: Ruled) -> Gate:
    name = "no-hidden-stall"
    if doubted := _doubted(ruled, "stall") or _flattered_figure(tally, ruled):
        if tally.planned.closed:
            effect = "Looping users sent nothing meanwhile, which flatters {}. Use a rate instead of users"
        else:
            effect = "It kept journeys from their later steps, which flatters {}. Limit the first step too"
        return Gate(name, "fail", f"there was {stalls.describe(tally)}. {effect.format(doubted)}")
    if stalls.stalls(tally):
        return Gate(name, "pass", f"there was {stalls.describe(tally)}, and it hides nothing from a criterion")
    return Gate(name, "pass", "the service never stalled")


def _flattered_figure(tally: Tally, ruled: Ruled) -> str:
    """With no limit on latency to judge a stall by, the reported p99 must not hide a long one."""
    if not tally.planned.closed or any(is_latency(criterion.metric) for criterion, _ in ruled):
        return ""
    calm = [phase for phase in tally.phases({}) if phase not in TROUBLED_PHASES]
    if not any(each.seconds >= stalls.NOTABLE_SECONDS and each.phase in calm for each in stalls.stalls(tally)):
        return ""
    seen = tally.requests(tally.steps({}), calm).latency.good
    reported, whole = seen.quantile(0.99), (seen + stalls.hidden_waits(tally, tally.steps({}), calm)).quantile(0.99)
    is_hidden = reported and whole and whole > max(2 * reported, stalls.NOTABLE_SECONDS * 1000 / 2)
    return f"the p99 ({show(reported, 'ms')}, against about {show(whole, 'ms')})" if is_hidden else ""


def _cleaned_up(tally: Tally) -> Gate:
    name, result = "cleaned-up", tally.torn_down
    if result is None:
        return Gate(name, "fail", "the teardown did not finish, so what the load created may remain")
    if not result.failed:
        return Gate(name, "pass", f"the teardown made {counted(result.done, 'request')}, and all were good")
    more = f"; and {result.failed - _RESIDUE_NAMED:,} more" if result.failed > _RESIDUE_NAMED else ""
    return Gate(name, "fail", f"not removed: {'; '.join(result.residue[:_RESIDUE_NAMED])}{more}")
