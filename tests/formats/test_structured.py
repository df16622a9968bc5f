import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from loadproof import PlanError
from loadproof.formats import structured
from loadproof.formats.structured import parse_structured, read_structured

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text("abc {}:#é\n"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("abc"), inner, max_size=3),
)


def refusal(text):
    with pytest.raises(PlanError) as caught:
        parse_structured(text, "api.yaml")
    return str(caught.value)


def test_scalars_follow_yaml_1_2_and_keys_are_text():
    text = "200: [no, 2024-01-01, 007, '1', 1, 1.5, 1e3, true, ~, 12:30, !!str 5, !!python/name:os.system x]"
    expected = ["no", "2024-01-01", "007", "1", 1, 1.5, 1000.0, True, None, "12:30", "5", "x"]
    assert parse_structured(text, "") == {"200": expected}


def test_aliases_and_merges_are_expanded():
    assert parse_structured("a: &a {x: 1, y: 2}\nb: {y: 3, <<: *a}", "")["b"] == {"x": 1, "y": 3}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ['{\r\n\t"a": "é"\r\n}', "# note\r\n---\r\na: é\r\n", "{a: é,}"])
def test_files_read_the_same_however_they_are_saved(tmp_path, text, encoding):
    (tmp_path / "api").write_bytes(text.encode(encoding))
    assert read_structured(tmp_path / "api") == {"a": "é"}


def test_an_alias_bomb_is_refused_at_its_line():
    lines = ["a0: &a0 [x, x, x]", *(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(30))]
    assert refusal("\n".join(lines)).startswith("api.yaml:7: with its aliases expanded, the file is over the limit")


@pytest.mark.parametrize(
    "text",
    [
        "[" * 200 + "]" * 200,
        "[" * 100_000,
        "a: " + "[" * 100_000,
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)),
    ],
    ids=["json", "endless json", "yaml", "aliases"],
)
def test_a_deep_file_is_refused(text):
    assert "deeper than the limit of 100 levels" in refusal(text)


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "api").open("wb") as file:
        file.truncate(structured.MAX_BYTES + 1)
    with pytest.raises(PlanError, match="limit of 32 MiB"):
        read_structured(tmp_path / "api")


def test_a_mistake_names_its_line():
    assert refusal('{\n"a": 1\n"b": 2}').startswith("api.yaml:3: this is not JSON")
    assert refusal("a: 1\nb: c: d").startswith("api.yaml:2: this is not YAML")
    assert refusal("a: &a [*a]").startswith("api.yaml:1: no finished anchor")


@given(VALUES)
def test_what_was_written_is_read_back(value):
    assert parse_structured(json.dumps({"a": value}), "") == parse_structured(yaml.safe_dump({"a": value}), "")


@given(st.text("ab:-[]{},&*<!?|>'\"\\#%1.e \t\n\x00u") | st.text())
def test_any_text_gives_values_or_a_clear_error(text):
    with suppress(PlanError):
        json.dumps(parse_structured(text, ""))
