"""Mistakes in links and faults, the blast radius, and consent. Nothing here starts anything."""

import pytest

PLAN = """\
services:
  app: {run: serve, env: {MODE: live}, limits: {memory: 64MiB}}
  db: {run: serve}
watch: {theirs: 1}
links:
  to-db: db
  api: {to: app, protocol: http}
target: app
journeys: {browse: {steps: [{get: /}]}}
load: {rate: 5/s, duration: 30s}
"""
WHEN = "at: 5s, duration: 5s"


def with_faults(*faults, more=""):
    return PLAN + more + "faults:\n" + "".join(f"  - {{{fault}}}\n" for fault in faults)


@pytest.mark.parametrize(
    ("fault", "key", "message"),
    [
        (f"type: latancy, link: to-db, delay: 1s, {WHEN}", "type", 'Did you mean "latency"?'),
        (f"type: latency, link: to-bd, delay: 1s, {WHEN}", "link", 'Did you mean "to-db"?'),
        (f"type: latency, link: to-db, {WHEN}", "delay", "latency needs this key"),
        (f"type: latency, link: to-db, delay: 300, {WHEN}", "delay", "unit"),
        (f"type: latency, link: api, delay: 1s, path: /a, {WHEN}", "path", "use type: delay"),
        (f"type: status, link: to-db, status: 503, {WHEN}", "type", "needs a link with protocol: http"),
        (f"type: reset, link: to-db, probability: 30, {WHEN}", "probability", "%"),
        (f"type: kill, service: ap, {WHEN}", "service", 'Did you mean "app"?'),
        (f"type: kill, service: theirs, {WHEN}", "service", "faults touch only what the run started"),
        (f"type: restart, service: app, {WHEN}", "duration", "use type: terminate"),
        (f"type: unset_env, service: app, variable: MOD, {WHEN}", "variable", 'Did you mean "MODE"?'),
        (f"type: memory, service: app, {WHEN}", "cap", "memory needs this key"),
        (f"type: memory, service: app, cap: 1GiB, {WHEN}", "cap", "not under the limits of app"),
        (f"type: remove_file, file: /etc/hosts, {WHEN}", "file", "stay inside the scratch folder"),
        (f"type: remove_file, file: a/../../b, {WHEN}", "file", "stay inside the scratch folder"),
        (f"type: command, run: stop-it, {WHEN}", "undo", "Give the command that puts everything back"),
        (f"type: pause, service: app, ramp: {{delay: [1s, 2s]}}, {WHEN}", "ramp", "no strength to raise"),
        (f"type: latency, link: api, ramp: {{delay: [1s]}}, {WHEN}", "ramp.delay", "give 2 to 50 values"),
        ("type: pause, service: app, at: 28s, duration: 5s", "at", "the load ends at 30 s"),
        ("type: pause, service: app, at: 0s, duration: 5s", "at", "zero"),
    ],
)
def test_a_mistake_is_named_once_with_its_line_and_fix(problems, fault, key, message):
    [problem] = problems(with_faults(fault))
    assert problem.startswith(f"p.yaml:12: faults[0].{key}: ")
    assert message in problem


def test_a_criterion_on_a_misspelt_fault_is_refused(problems):
    plan = with_faults(f"name: crash, type: kill, service: app, {WHEN}")
    [problem] = problems(plan, require=["recovery(fault=crsh) < 5s"])
    assert 'Did you mean "crash"?' in problem


def test_two_faults_cannot_have_the_same_processes_at_once(read, problems):
    pause = f"type: pause, service: app, {WHEN}"
    assert "pause has the processes of app" in problems(with_faults(pause, "type: kill, service: app, at: 9s"))[0]
    assert read(with_faults(pause, "type: kill, service: app, at: 10s")).plan.fault_names == ["pause", "kill"]


@pytest.mark.parametrize(
    ("radius", "faults", "message"),
    [
        ("{}", ["type: reset, link: api"] * 5, "blast_radius.faults allows 4 at once"),
        ("{services: 1}", ["type: pause, service: app", "type: reset, link: to-db"], "would hit 2 services"),
        ("{connections: 50%}", ["type: reset, link: api, probability: 40%"] * 2, "would hit 64% of api"),
    ],
)
def test_faults_beyond_the_blast_radius_are_refused_unless_they_take_turns(read, problems, radius, faults, message):
    more = f"blast_radius: {radius}\n"
    [problem] = problems(with_faults(*(f"{fault}, {WHEN}" for fault in faults), more=more))
    assert message in problem
    in_turn = (f"{fault}, at: {2 * number}s, duration: 2s" for number, fault in enumerate(faults, 1))
    assert len(read(with_faults(*in_turn, more=more)).plan.faults) == len(faults)


def far(environment=""):
    plan = with_faults(f"type: reset, link: to-db, {WHEN}", more=f"environment: {environment}\n" * bool(environment))
    return plan.replace("to-db: db", "to-db: db.example.test:5432")


def test_a_link_goes_only_where_the_guard_lets_it(problems):
    assert "--allow db.example.test" in problems(far("staging"))[0]


def test_faults_beyond_this_machine_need_an_environment_and_perhaps_approval(read, problems):
    allow = ["db.example.test"]
    assert "Say where it runs" in problems(far(), allow=allow, approve=True)[0]
    assert read(far("staging"), allow=allow).plan.faults
    for environment in ("qa", "production"):
        assert "pass --approve" in problems(far(environment), allow=allow)[0]
        assert read(far(environment), allow=allow, approve=True).plan.faults
