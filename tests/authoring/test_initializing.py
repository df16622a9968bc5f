import gzip
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from loadproof.authoring.draft import Draft
from loadproof.authoring.initializing import Request, initialize
from loadproof.authoring.review import review_plan
from loadproof.authoring.starters import STARTERS
from loadproof.authoring.starters.pacing import pace_of, requests_of
from loadproof.cli.authoring import init
from loadproof.language.problems import PlanError
from loadproof.modes.catalog import MODES, mode_of
from loadproof.plan.parsing import read_document
from loadproof.runner.reading import Changes, check
from tests.authoring.project.projects import COMPOSE, FLASK, write

PLAN = Path("loadproof.yaml")
LOCAL = "http://127.0.0.1:9"
DOCUMENT = json.dumps(
    {
        "openapi": "3.0.3",
        "info": {"title": "Shop", "version": "1"},
        "servers": [{"url": "https://shop.invalid/v1"}],
        "paths": {
            f"/things{each}": {"get": {"responses": {"200": {"description": "ok"}}}} for each in "abcdefghijklmn"
        },
    }
)
LOG = "".join(f'::1 - - [10/Oct/2024:13:55:{n:02} +0000] "GET /a/{n}0 HTTP/1.1" 200 5 "-" "x"\n' for n in range(60))
GROUNDS = {
    "empty": ({}, {}),
    "flask": ({"app.py": FLASK}, {}),
    "compose": ({"compose.yaml": COMPOSE}, {}),
    "target": ({}, {"target": "https://localhost:9/base"}),
    "document": ({"app.py": FLASK, "docs/api.json": DOCUMENT}, {}),
    "log": ({"a": LOG}, {"source": Path("a"), "target": LOCAL}),
    "curl": ({"a": "curl https://shop.invalid/a -H 'Authorization: Bearer abc123'"}, {"source": Path("a")}),
}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def values(path=PLAN):
    return YAML(typ="safe", pure=True).load(Path(path))


def everything(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_every_mode_has_a_starter_and_the_help_names_each():
    assert set(MODES) <= set(STARTERS)
    [told] = [option.help for option in init.params if option.name == "mode"]
    assert [name for name in STARTERS if name not in told] == []


@pytest.mark.parametrize("ground", GROUNDS)
@pytest.mark.parametrize("mode", STARTERS)
def test_a_starter_is_a_plan_of_its_mode_that_the_review_accepts(mode, ground, here, monkeypatch):
    files, flags = GROUNDS[ground]
    write(here, files)
    authored = initialize(Request(mode=mode, **flags))
    assert authored.problems == []
    assert review_plan(PLAN).exit_code == 0
    for variable in authored.variables:
        monkeypatch.setenv(variable.name, LOCAL if variable.name.endswith("URL") else "/some-value")
    runs = check(*read_document(PLAN), Changes()).runs
    assert mode_of(runs[-1].plan).name == mode or mode not in MODES
    assert any(run.plan.provisional for run in runs)
    assert not any(run.plan.require or run.plan.allow for run in runs)
    assert "shop.invalid" not in PLAN.read_text()


@pytest.mark.parametrize("ground", GROUNDS)
def test_the_smoke_starter_has_8_to_15_checks_and_the_deep_ones_are_among_them(ground, here):
    files, flags = GROUNDS[ground]
    write(here, files)
    initialize(Request(mode="smoke", **flags))
    journeys = values()["journeys"]
    patterns = {"pool", "cache", "disk", "database", "write-and-read", "bad-input"}
    counted = [journey for name, journey in journeys.items() if journey.get("weight", 1) or name in patterns]
    assert 8 <= sum(len(requests_of(journey)) for journey in counted) <= 15
    limits = [*(journeys[name]["steps"][0]["expect"]["numbers"].popitem()[1] for name in ("pool", "cache", "disk"))]
    assert limits == ["< 0.8", "< 100", "> 0.1"]


def test_an_empty_folder_gives_a_plan_that_aims_nowhere_until_it_is_told(loadproof, server):
    told = json.loads(loadproof("init", "--json", "--mode", "smoke").ended(0).out)
    assert (told["verdict"], told["files"], told["next"]) == ("AUTHORED", ["loadproof.yaml"], "loadproof run")
    assert [(each["name"], each["is_set"]) for each in told["variables"]] == [("TARGET_URL", False)]
    assert "TARGET_URL is not set" in loadproof("run").ended(2).err
    loadproof("init", "--target", server.url, "--output", "aimed.yaml").ended(0)
    assert server.count() == 0


def test_a_host_beyond_loopback_is_written_and_not_allowed():
    authored = initialize(Request(target="https://me:hunter2@staging.invalid/"))
    assert authored.next == "loadproof run --allow staging.invalid"
    assert (values()["target"], "allow" in values()) == ("https://staging.invalid", False)
    assert "hunter2" not in PLAN.read_text() + authored.to_text()


@pytest.mark.parametrize("target", ["", "8000", "ftp://localhost", "http://localhost/?a=1", "http://a:b", "{{x}}"])
def test_a_target_that_is_no_address_is_refused_and_nothing_is_written(target, here):
    with pytest.raises(PlanError, match="--target: "):
        initialize(Request(target=target))
    assert everything(here) == {}


def test_a_packed_document_is_read_and_its_base_path_is_not_doubled(here):
    (here / "a.log").write_bytes(gzip.compress(DOCUMENT.encode()))
    initialize(Request(Path("a.log"), f"{LOCAL}/v1"))
    assert values()["target"] == LOCAL
    assert "get: /v1/thingsa" in PLAN.read_text()


def test_none_of_the_projects_code_is_run(here):
    write(here, {"app.py": f"open('ran', 'w')\n{FLASK}", "setup.py": "open('ran', 'w')"})
    before = everything(here)
    initialize(Request())
    assert everything(here).keys() - before.keys() == {here / PLAN}


@pytest.mark.parametrize("taken", ["new/plan.yaml", ".github/workflows/loadproof.yml", ".github"])
def test_nothing_is_overwritten_and_either_all_files_are_written_or_none(taken, here):
    before = everything(write(here, {taken: "mine"}))
    with pytest.raises(PlanError, match=taken):
        initialize(Request(output=Path("new/plan.yaml"), ci="github"))
    assert everything(here) == before


def test_a_link_that_leads_nowhere_is_not_written_through(here):
    PLAN.symlink_to(here / "elsewhere")
    with pytest.raises(PlanError, match="overwrites nothing"):
        initialize(Request())
    assert not (here / "elsewhere").exists()


def test_side_files_lie_beside_the_plan_and_only_their_own_twins_are_shared(here):
    write(here, {"a": LOG})
    _, side, *_ = initialize(Request(Path("a"), LOCAL, output=Path("in/first.yaml"))).files
    assert side.parts[0] == "in"
    assert initialize(Request(Path("a"), LOCAL, output=Path("in/second.yaml"))).files == [Path("in/second.yaml")]
    side.write_text("mine")
    with pytest.raises(PlanError, match="another folder"):
        initialize(Request(Path("a"), LOCAL, output=Path("in/third.yaml")))
    assert (side.read_text(), Path("in/third.yaml").exists()) == ("mine", False)


def test_a_plan_past_a_limit_is_kept_and_needs_work(here):
    write(here, {"Procfile": "web: ./serve " + "\\ " * 500_000})
    authored = initialize(Request(mode="compare"))
    assert (authored.verdict, authored.exit_code) == ("NEEDS_WORK", 1)
    assert "over the limit" in authored.to_text()


def test_a_github_job_runs_the_plan_from_the_repositorys_root_with_its_secrets(here, monkeypatch):
    write(here, {".git/HEAD": "", "my api/requirements.txt": "flask"})
    monkeypatch.chdir(here / "my api")
    initialize(Request(ci="github"))
    steps = values(here / ".github/workflows/loadproof.yml")["jobs"]["loadproof"]["steps"]
    [run] = [step for step in steps if step.get("name") == "Run the plan"]
    assert shlex.split(run["run"])[:3] == ["loadproof", "run", "my api/loadproof.yaml"]
    assert run["env"] == {"TARGET_URL": "${{ secrets.TARGET_URL }}"}
    assert {"run": "(cd 'my api' && pip install -r requirements.txt)"} in steps


def test_a_github_job_starts_the_containers_of_a_project_below_the_root(here, monkeypatch):
    write(here, {".git/HEAD": "", "api/compose.yaml": "services: {web: {build: ., ports: ['8123:80']}}"})
    monkeypatch.chdir(here / "api")
    initialize(Request(ci="github"))
    steps = values(here / ".github/workflows/loadproof.yml")["jobs"]["loadproof"]["steps"]
    assert {"run": "(cd api && docker compose up -d --wait)"} in steps


def test_a_gitlab_job_goes_beside_a_pipeline_that_exists(here):
    write(here, {".git/HEAD": ""})
    assert initialize(Request(ci="gitlab")).files[-1] == Path(".gitlab-ci.yml")
    authored = initialize(Request(output=Path("second.yaml"), ci="gitlab"))
    assert values(".gitlab/loadproof.yml")["loadproof"]["script"][-1].startswith("loadproof run second.yaml")
    assert "include: [{local: .gitlab/loadproof.yml}]" in "".join(authored.advice)


def test_the_first_load_is_long_enough_for_the_rarest_journey_and_its_pauses():
    step = {"get": "/"}
    journeys = {"often": {"weight": 99, "steps": [step]}, "rare": {"steps": [step, {"think": ["1s", "30s"]}, step]}}
    pace = pace_of(Draft({"journeys": journeys}))
    assert pace.journeys_a_second <= 50
    assert pace.journeys_a_second * (pace.seconds - 30) / 100 >= 10


def test_help_loads_no_engine():
    code = (
        "import sys; from loadproof.cli import main; main(['init', '-h'], standalone_mode=False); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "--from" in loaded
    assert {"pydantic", "ruamel.yaml", "loadproof.authoring"}.isdisjoint(loaded)
