"""What is sent again, and what never is."""

from loadproof.evidence.topics.leaks import NotReplayed
from loadproof.experiment.collectors.leaks.replay import inputs_vary, replay_of
from loadproof.experiment.sources import compile_sources
from loadproof.modes.catalog import Plan
from loadproof.traffic.data import make_draw

SEED = 7


def plan_of(journeys, **more):
    journeys = {name: {"steps": steps} for name, steps in journeys.items()}
    load = {"rate": "100/s", "duration": "10s"}
    return Plan.model_validate({"target": "http://127.0.0.1:1", "journeys": journeys, "load": load} | more)


def replayed(plan, folder):
    return replay_of(plan, 5, folder, SEED, 1)


def labels(replay):
    return [step.label for journey in replay.plan.journeys.values() for step in journey.steps if step.methods]


def test_only_the_reads_before_the_first_write_are_sent_at_their_own_rate(tmp_path):
    journeys = {"a": [{"get": "/a"}, {"post": "/b"}, {"think": "1s"}, {"get": "/c"}], "b": [{"delete": "/d"}]}
    replay = replayed(plan_of(journeys, teardown=[{"post": "/reset"}]), tmp_path)
    assert (labels(replay), replay.left_out) == (["GET /a"], ["POST /b", "GET /c", "DELETE /d"])
    assert (replay.plan.load.rate, replay.plan.teardown) == (50, ())
    assert replay.plan.journeys["a"].steps[-1].think == (1, 1)


def test_what_a_reply_gave_and_unique_data_are_not_sent_again(tmp_path):
    journeys = {"a": [{"get": "/a", "save": {"token": "$.token"}}, {"get": "/{{token}}"}], "b": [{"get": "/{{once}}"}]}
    plan = plan_of(journeys, data={"once": {"int": [1, 9], "order": "unique"}})
    assert labels(replayed(plan, tmp_path)) == ["GET /a"]
    assert inputs_vary(plan_of({"a": journeys["a"]}))
    assert not inputs_vary(plan_of({"a": journeys["a"][:1]}))


def test_writes_are_sent_again_only_if_the_plan_says_so_and_nothing_would_be_left_behind(tmp_path):
    writes = {"a": [{"post": "/a", "save": {"id": "$.id"}}]}
    assert "replay: all" in replayed(plan_of(writes), tmp_path).next
    assert labels(replayed(plan_of(writes, leaks={"replay": "all"}), tmp_path)) == ["POST /a"]
    tidy = plan_of(writes, leaks={"replay": "all"}, teardown=[{"delete": "/a/{{id}}"}])
    assert "teardown" in replayed(tidy, tmp_path).reason


def test_a_shared_environment_gets_a_replay_only_from_a_leaks_section(tmp_path):
    reads = {"a": [{"get": "/a"}]}
    assert isinstance(replayed(plan_of(reads, environment="staging"), tmp_path), NotReplayed)
    assert labels(replayed(plan_of(reads, environment="staging", leaks={}), tmp_path)) == ["GET /a"]
    assert isinstance(replayed(plan_of(reads, leaks={"replay": "none"}), tmp_path), NotReplayed)


def test_the_inputs_are_the_first_few_that_the_load_drew(tmp_path):
    (tmp_path / "people.csv").write_text("name\n" + "".join(f"n{number}\n" for number in range(50)))
    data = {"id": {"int": [1, 10**9]}, "key": {"uuid": True}, "who": {"file": "people.csv"}}
    plan = plan_of({"a": [{"get": "/{{id}}/{{key}}/{{who.name}}"}]}, data=data)
    few = replayed(plan, tmp_path).plan.data
    assert [path.name for path in tmp_path.iterdir()] == ["people.csv"]
    for name, spec in compile_sources(plan, tmp_path, tmp_path):
        draw = make_draw(name, spec, SEED, 0, 1)
        assert few[name].choice == (draw(), draw(), draw())


def test_each_user_keeps_the_account_of_the_login(tmp_path):
    data = {"account": {"int": [1, 500], "order": "unique"}}
    plan = plan_of({"a": [{"get": "/{{account}}"}]}, data=data, login=[{"post": "/login/{{account}}"}])
    assert replayed(plan, tmp_path).plan.data == plan.data
