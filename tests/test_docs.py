"""The docs' examples are checked or run, and the docs name everything that a user can write."""

import json
import re
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import trustme
from ruamel.yaml import YAML

from loadproof.cli import main
from loadproof.judge.metrics import JOURNEY_METRICS, METRICS
from loadproof.modes.catalog import MODES, plan_schema
from loadproof.plan.fault_types import FAULT_TYPES
from loadproof.plan.overrides import merged
from loadproof.plan.parsing import parse_value
from loadproof.plan.tree import Document
from loadproof.runner.reading import Changes, check
from tests.running import ROOT

PAGES = [ROOT / "README.md", ROOT / "ARCHITECTURE.md", *sorted(ROOT.glob("docs/*.md"))]
DOCS = "".join(page.read_text() for page in PAGES)
SCHEMA = json.loads((ROOT / "docs/plan.schema.json").read_text())
REST_OF_A_PLAN = """
target: http://127.0.0.1:1
journeys: {browse: {steps: [{name: order, get: /}]}}
load: {rate: 1/s, duration: 1s}
"""


def blocks(language, text=DOCS):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


TUTORIAL = blocks("yaml", (ROOT / "docs/tutorial.md").read_text())


@pytest.mark.parametrize("text", blocks("yaml"), ids=lambda text: text.split()[0])
def test_a_plan_in_the_docs_has_no_problems_and_fits_the_schema(text, tmp_path, monkeypatch):
    for name in re.findall(r"\{\{env\.(\w+)", text):
        monkeypatch.setenv(name, "some-value")
    (tmp_path / "customers.csv").write_text("email,password\na,b\n")
    (tmp_path / "nginx.conf").write_text("listen {{services.nginx.port}};")
    (tmp_path / "photo.png").write_text("x")
    (tmp_path / "journeys.py").write_text(blocks("python", (ROOT / "docs/python-journeys.md").read_text())[0])
    (tmp_path / "access.log").write_text('127.0.0.1 - - [01/Mar/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5\n')
    trustme.CA().cert_pem.write_to_path(tmp_path / "ca.pem")
    rest = TUTORIAL[0] if text in TUTORIAL else REST_OF_A_PLAN
    root = merged(parse_value(rest, "rest")[0], parse_value(text, "docs")[0])
    assert check(Document(root, "docs", tmp_path), (), Changes()).runs[0].plan.load
    jsonschema.validate(YAML(typ="safe", pure=True).load(text), SCHEMA)


def test_the_readmes_plan_passes(loadproof):
    loadproof.run(blocks("yaml", PAGES[0].read_text())[0], "--set", "load.duration=3s").ended(0)


def test_the_python_example_runs(loadproof):
    loadproof.write(blocks("yaml", PAGES[0].read_text())[0])
    example = blocks("python", (ROOT / "docs/python.md").read_text())[0]
    output = subprocess.check_output([sys.executable, "-c", example], cwd=loadproof.folder, env=loadproof.env)
    assert output.startswith(b"PASS ")


def test_the_plan_for_people_from_k6_runs_with_steps_and_with_python(loadproof, server):
    page = (ROOT / "docs/from-k6-and-locust.md").read_text()
    (loadproof.folder / "journeys.py").write_text(blocks("python", page)[0])
    short = ("--set", f"target={server.url}", "--set", "load.duration=1s", "--set", "require=null")
    for journey in ("{}", "{steps: null, python: 'journeys.py:browse'}"):
        ran = loadproof.run(blocks("yaml", page)[0], *short, "--set", f"journeys.browse={journey}").ended(0)
        assert ran.part(step="order")["good"] == 200


def test_the_schema_file_is_current():
    assert json.loads(plan_schema()) == SCHEMA, "run: make schema"


def test_the_schema_takes_the_examples_and_refuses_an_unknown_key():
    plans = [*ROOT.glob("examples/*/*.yaml"), ROOT / "src/loadproof/demo/plan.yaml"]
    validator = jsonschema.Draft202012Validator(SCHEMA)
    assert len(plans) >= 5
    assert [error for path in plans for error in validator.iter_errors(YAML(typ="safe", pure=True).load(path))] == []
    assert not validator.is_valid({"journeys": {"a": {"steps": [{"gett": "/"}]}}})


def test_every_key_flag_metric_and_gate_is_in_the_docs():
    keys = {key for section in (SCHEMA, *SCHEMA["$defs"].values()) for key in section["properties"]} - {"$schema"}
    flags = {option.opts[0] for command in main.commands.values() for option in command.params}
    of_modes = {name for mode in MODES.values() for name in (*mode.gates, *mode.finding_kinds)}
    names = keys | flags | of_modes | set(FAULT_TYPES) | (set(METRICS) - set(JOURNEY_METRICS))
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", DOCS, re.DOTALL))
    assert sorted(name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code, re.I)) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())
    assert [link for link in links if not Path(page.parent, link).exists()] == []
