from itertools import count

import pytest

from loadproof.evidence import events
from loadproof.evidence.display import Curve, Remarks, Table
from loadproof.evidence.topics.limits import Limited, LimitsUsed, OomKilled, OomWatched
from loadproof.evidence.traffic import HindranceCount
from loadproof.report.charts import curve_chart
from tests.judge.histories import Sample, looping
from tests.modes.capacity.searches import Searched, dues, load_of, queue, queued, steady, usage

EXIT = events.ServiceExited(service="app", how="exited with code 7")
KILL = OomKilled(service="app", count=1)
LATE = [HindranceCount("late", "the generator fell behind its schedule", 500)]


def until(limit, beyond):
    """Quick up to this level. `beyond` gives the load past it."""
    return lambda order: load_of(order, steady(order)) if order.level <= limit else beyond(order)


def slow(order, *more):
    return load_of(order, steady(order, 900), *more)


def spoilt(service, is_chosen):
    """The steps that are chosen, by their order and number, are slow whatever their level."""
    numbers = count(1)
    return lambda order: slow(order) if order.role == "step" and is_chosen(order, next(numbers)) else service(order)


@pytest.mark.parametrize("rate", [7, 33, 190, 1234])
def test_a_known_limit_is_bracketed_and_confirmed(rate):
    found = Searched(queue(rate), healthy=["p95 < 500ms"], step_seconds=10.0)
    low, high = found.bracket
    assert 0.94 * rate <= low <= 1.01 * rate
    assert low < high <= 1.05 * low
    assert (found.verdict, found.metrics["repeats"], found.gates["repeats-agree"].outcome) == ("PASS", 3, "pass")
    assert len(found.steps) <= 15


def test_users_are_found_to_the_user():
    def service(order):
        return load_of(order, looping(int(order.level), 4, lambda due: 15 * order.level), users=order.level)

    found = Searched(service, "capacity >= 13", "capacity <= 13", closed=True)
    assert (found.bracket, found.verdict) == ((13, 14), "PASS")
    [by_users] = [each for each in found.judgement.blocks if isinstance(each, Curve) and each.x_title == "users"]
    assert by_users.marks == (("capacity", 13),)
    assert all(point.y == pytest.approx(15 * point.x, rel=0.02) for point in dict(by_users.lines)["p50"])


def test_fast_refusals_do_not_hold_though_healthy_names_only_latency():
    found = Searched(until(100, lambda order: load_of(order, steady(order)[10:] + steady(order, 1, "bad_status")[:10])))
    assert 95 <= found.bracket[0] <= 100
    assert found.verdict == "PASS"
    assert "errors < 0.1% got" in found.block(Table).rows[-1].notes[0]


def test_a_wrong_reply_fails_even_past_the_limit():
    found = Searched(until(100, lambda order: load_of(order, [*steady(order, 900), Sample(1, 5, "wrong")])))
    assert (found.verdict, found.outcomes["wrong == 0"]) == ("FAIL", "fail")


def test_criteria_are_judged_on_the_bracket():
    low, high = Searched(queue(190)).bracket
    middle = (low + high) / 2
    expected = {
        "capacity > 150/s": "pass",
        f"capacity >= {low}/s": "pass",
        f"capacity > {middle}/s": "unknown",
        f"capacity < {middle}/s": "unknown",
        f"capacity >= {high}/s": "fail",
        "capacity < 250/s": "pass",
        "capacity < 150/s": "fail",
        "headroom > 1.5": "pass",
        "headroom > 2": "fail",
    }
    found = Searched(queue(190), *expected, demand=100.0)
    assert expected.items() <= found.outcomes.items()
    assert found.metrics["headroom"] == pytest.approx(low / 100)


@pytest.mark.parametrize(("demand", "verdict"), [(100.0, "PASS"), (189.0, "PASS"), (250.0, "FAIL")])
def test_the_demand_must_be_met(demand, verdict):
    assert Searched(queue(190), demand=demand).verdict == verdict


def test_other_criteria_are_judged_at_the_capacity_and_do_not_move_it():
    found = Searched(queue(190), "throughput > 150/s", "p50 < 2ms")
    assert (found.outcomes["throughput > 150/s"], found.outcomes["p50 < 2ms"]) == ("pass", "fail")
    assert found.bracket == Searched(queue(190)).bracket


def test_at_max_the_answer_is_at_least_and_proves_no_ceiling():
    found = Searched(queue(190), "capacity > 50/s", "capacity < 500/s", "capacity > 150/s", most=100.0)
    assert (found.bracket, found.ran_out) == ((100, None), "max")
    assert [each.outcome for each in found.judgement.criteria[:3]] == ["pass", "unknown", "unknown"]
    assert found.judgement.criteria[0].reason == "at least 100/s"
    assert max(order.level for order in found.orders) == 100


def test_a_step_that_was_not_delivered_says_nothing_of_the_service():
    service = until(300, lambda order: load_of(order, steady(order, 900), hindrances=LATE))
    found = Searched(service, "capacity > 400/s")
    assert 240 <= found.bracket[0] <= 300
    assert (found.bracket[1], found.ran_out, found.outcomes["capacity > 400/s"]) == (None, "generator", "unknown")
    assert Searched(service).verdict == "PASS"


def test_users_that_saturate_the_generator_say_nothing_of_the_service():
    def service(order):
        samples = looping(int(order.level), 4, lambda due: 100)
        return load_of(order, samples, users=order.level, cpu_share=order.level / 100)

    found = Searched(service, closed=True)
    assert (found.bracket, found.ran_out) == ((80, None), "generator")


def test_a_generator_that_delivers_nothing_is_inconclusive():
    found = Searched(lambda order: load_of(order, steady(order), hindrances=LATE))
    assert (found.verdict, found.bracket) == ("INCONCLUSIVE", (None, None))


def test_nothing_holding_at_min_fails():
    found = Searched(slow, "capacity > 50/s", "p50 < 1s", first=20.0, least=20.0)
    assert (found.verdict, found.bracket) == ("FAIL", (None, 20))
    assert found.outcomes == {"capacity > 50/s": "fail", "p50 < 1s": "unknown", "healthy holds at some level": "fail"}


def test_steps_with_too_few_samples_are_lengthened_only_where_they_decide():
    found = Searched(queue(30), healthy=["p99 < 200ms"], step_seconds=2.0)
    assert (found.verdict, 28 <= found.bracket[0] <= 30.5) == ("PASS", True)
    assert all(step.level * step.seconds >= 100 for step in found.steps if step.level == found.bracket[0])
    assert {step.seconds for step in Searched(queue(190), healthy=["p99 < 200ms"], step_seconds=2.0).steps} == {2}


def test_a_percentile_that_no_step_has_samples_for_gives_no_answer():
    found = Searched(queue(30), healthy=["p99.99 < 200ms"])
    assert (found.verdict, found.bracket[0]) == ("INCONCLUSIVE", None)
    assert "too few to tell" in found.gates["search-settled"].reason


def test_one_stray_step_is_seen_through_and_told():
    found = Searched(spoilt(queue(190), lambda order, number: number == 3))
    assert (found.verdict, 180 <= found.bracket[0] <= 191) == ("PASS", True)
    assert "One step broke at 40/s" in found.gates["repeats-agree"].reason


def test_an_answer_that_does_not_repeat_is_lowered():
    sound = Searched(queue(190))
    found = Searched(spoilt(queue(190), lambda order, number: number == len(sound.steps)))
    assert (found.verdict, found.metrics["repeats"]) == ("PASS", 3)
    assert found.bracket[0] < sound.bracket[0] < found.bracket[1]


def test_a_bracket_that_wavering_steps_left_wide_says_so():
    sound = Searched(queue(190))
    service = spoilt(queue(190), lambda order, number: number == len(sound.steps))
    found = Searched(service, f"capacity > {sound.bracket[0]}/s")
    for said in (found.block(Remarks).remarks[0].detail, found.judgement.criteria[0].reason):
        assert f"both held and broke at {sound.bracket[0]:g}/s. Lengthen" in said
    assert not sound.block(Remarks).remarks[0].detail


@pytest.mark.parametrize("every", [2, 3, 4])
def test_a_service_that_breaks_now_and_then_at_any_level_does_not_pass(every):
    found = Searched(spoilt(queue(190), lambda order, number: number % every == 0))
    assert found.verdict != "PASS"


class Backlogged:
    """A queue of 190 a second that goes on with what its callers have given up, after 1 s."""

    backlog = 0.0

    def __call__(self, order):
        samples = queued(190, dues(order.level, order.seconds), 0.0 if order.is_fresh else self.backlog)
        self.backlog = max(0.0, samples[-1].end - order.seconds - 1)
        return load_of(order, [each if each.ms < 1000 else Sample(each.due, 1000, "timed_out") for each in samples])


@pytest.mark.parametrize("owns_services", [True, False])
def test_a_backlog_does_not_spoil_the_next_step(owns_services):
    found = Searched(Backlogged(), owns_services=owns_services, step_seconds=10.0)
    assert (found.verdict, 180 <= found.bracket[0] <= 191) == ("PASS", True)
    assert "One step broke" not in found.gates["repeats-agree"].reason
    assert sum(order.is_fresh for order in found.orders) == 1 + owns_services


def test_a_service_that_stays_down_and_cannot_be_started_anew_is_inconclusive():
    levels = []

    def service(order):
        levels.append(order.level)
        return load_of(order, steady(order, 1, "good" if max(levels) < 100 else "failed"))

    found = Searched(service, "capacity > 50/s", owns_services=False)
    assert (found.verdict, found.outcomes["capacity > 50/s"]) == ("INCONCLUSIVE", "unknown")
    assert "did not come back after 160/s" in found.reason


def test_a_death_past_the_limit_is_a_limit_found_and_the_next_rig_is_warmed_at_a_level_that_held():
    found = Searched(until(100, lambda order: load_of(order, steady(order), EXIT)), warmup_seconds=300.0)
    assert (found.verdict, found.ran_out, 95 <= found.bracket[0] <= 100) == ("PASS", "exit", True)
    assert [finding.kind for finding in found.judgement.findings] == ["dies-under-load"]
    assert {order.level for order in found.orders if order.warmup == 300} == {10}
    assert sum(order.warmup == 300 for order in found.orders) == sum(order.is_fresh for order in found.orders) > 1


def test_a_death_within_the_capacity_fails():
    numbers = count(1)
    found = Searched(lambda order: queue(190)(order) + [EXIT] * (next(numbers) == 4))
    assert (found.verdict, found.outcomes["no service exits"]) == ("FAIL", "fail")


@pytest.mark.parametrize(
    ("cpu", "rss", "more", "ran_out"),
    [
        (0.97, 2**20, [], "cpu"),
        (0.2, 2**20, [], "other"),
        (0.48, 2**20, [Limited(service="app", cpus=0.5)], "cpu"),
        (
            0.3,
            2**20,
            [Limited(service="app", cpus=0.5), LimitsUsed(service="app", periods=9, throttled_periods=5)],
            "cpu",
        ),
        (0.48, 2**20, [Limited(service="app", cpus=2)], "other"),
        (0.97, 2**26, [Limited(service="app", memory_bytes=2**26)], "memory"),
        (0.2, 2**20, [KILL], "memory"),
    ],
)
def test_what_ran_out_first_is_named(cpu, rss, more, ran_out):
    found = Searched(until(100, lambda order: slow(order, *usage(order, cpu, rss), *more)), precision=0.25)
    assert found.ran_out == ran_out


def test_a_cold_start_is_measured_apart():
    found = Searched(
        lambda order: slow(order) if order.role == "cold" else queue(190)(order), "cold_p95 < 500ms", demand=100.0
    )
    assert (found.orders[0].level, found.orders[0].warmup, found.metrics["cold_p50"]) == (100, 0, pytest.approx(900))
    assert (found.outcomes["cold_p95 < 500ms"], found.bracket) == ("fail", Searched(queue(190)).bracket)
    assert "not healthy" in found.block(Remarks).remarks[-1].detail


def test_unique_data_gets_a_rig_for_each_step():
    assert all(order.is_fresh for order in Searched(queue(190), rig_for_each_step=True).orders)


def test_a_search_that_was_cut_short_at_any_point_is_never_decided():
    for loads in range(1, len(Searched(queue(190)).orders)):
        found = Searched(queue(190), "capacity > 50/s", "capacity > 900/s", stop_after=loads)
        assert found.verdict == "INCONCLUSIVE"


def test_the_curve_and_the_table_show_the_steps():
    found = Searched(queue(190))
    assert len(found.block(Table).rows) == len(found.steps)
    points = dict(found.block(Curve).lines)["p99"]
    assert [point.is_trouble for point in points] == sorted(point.is_trouble for point in points)
    assert points[-1].is_trouble
    assert (points[0].x, points[-1].x) == (10, pytest.approx(190, rel=0.03))


@pytest.mark.parametrize(("most", "is_explained"), [(5000.0, True), (100.0, False)])
def test_the_curves_legend_explains_its_red_points(most, is_explained):
    [plot] = curve_chart(Searched(queue(190), most=most).block(Curve)).plots
    assert [trace.label for trace in plot.traces] == ["broke"] * is_explained + ["p50", "p95", "p99"]


def wrong_past_the_limit(order):
    return load_of(order, [*steady(order, 900), Sample(1, 5, "wrong")])


@pytest.mark.parametrize(("stated", "verdict"), [("wrong == 0", "FAIL"), ("wrong < 5%", "PASS")])
def test_a_stated_limit_on_wrong_replies_holds_at_every_level(stated, verdict):
    found = Searched(until(100, wrong_past_the_limit), stated)
    assert (found.verdict, found.outcomes[stated]) == (verdict, verdict.lower())


@pytest.mark.parametrize(("stated", "death"), [("exits == 0", EXIT), ("oom_kills == 0", KILL)])
@pytest.mark.parametrize("section", ["require", "healthy"])
def test_stating_that_nothing_may_die_does_not_excuse_a_death_within_the_capacity(stated, death, section):
    def service(order):
        return [*queue(190)(order), OomWatched(services=["app"]), *[death] * (order.role == "cold")]

    found = Searched(service, stated) if section == "require" else Searched(service, healthy=["p95 < 200ms", stated])
    assert (found.verdict, found.outcomes[stated]) == ("FAIL", "fail")


def test_a_kill_that_keeps_the_service_from_starting_fails_as_in_any_load():
    def service(order):
        planned = queue(190)(order)[0]
        starting = events.ServiceStarting(service="app", doing="starting")
        return [planned, Limited(service="app", memory_bytes=2**22), starting, KILL, events.Blocked(reason="it died")]

    assert Searched(service, stop_after=1).outcomes["no out-of-memory kill"] == "fail"


@pytest.mark.parametrize(("charged", "ran_out"), [(2**24, "cpu"), (2**26, "memory")])
def test_pages_that_workers_share_do_not_put_the_blame_on_memory(charged, ran_out):
    limits = [Limited(service="app", memory_bytes=2**26), LimitsUsed(service="app", memory_peak_bytes=charged)]
    found = Searched(until(100, lambda order: slow(order, *usage(order, 0.97, 2**27), *limits)), precision=0.25)
    assert found.ran_out == ran_out


def test_the_limits_are_shown_with_the_throttling_and_the_kills_of_each_step():
    def service(order):
        is_over = order.level > 100
        used = LimitsUsed(service="app", periods=10, throttled_periods=8 * is_over)
        limits = [Limited(service="app", memory_bytes=2**26, cpus=0.5), OomWatched(services=["app"]), used]
        return load_of(order, steady(order), *limits, *[KILL] * is_over)

    found = Searched(service, precision=0.25)
    remarks, table = {each.label: each.text for each in found.block(Remarks).remarks}, found.block(Table)
    assert remarks["limits"] == "app has 64 MiB and 0.5 CPUs"
    assert table.columns[-2:] == ("throttled", "OOM kills")
    assert (table.rows[0].cells[-2:], table.rows[-1].cells[-2:]) == (("0%", "0"), ("80%", "1"))
    assert "throttled" not in Searched(queue(190)).block(Table).columns
