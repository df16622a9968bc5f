import subprocess

import jsonpath_rfc9535
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from loadproof.language.jsonpath import compile_path
from loadproof.language.shell import render_shell
from loadproof.language.templates import MissingValueError, parse_template, render

texts = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0") | st.sampled_from("'\"`$;\\{} \n*"))


def test_fields_are_looked_up_through_maps_and_lists():
    assert render("{{ a.b.1 }}/{{c}}/{{{d}}}", {"a": {"b": [0, 1.5]}, "c": True, "d": None}) == "1.5/true/{null}"


def test_a_missing_field_is_named():
    with pytest.raises(MissingValueError, match=r"\{\{a.b\}\} has no value"):
        render("{{a.b}}", {"a": "text"})


@pytest.mark.parametrize("text", ["{{a", "{{}}", "{{a + 1}}", "{{a|upper}}", "{{1}}"])
def test_what_is_not_a_look_up_is_refused(text):
    with pytest.raises(ValueError, match="is not a template"):
        parse_template(text)


@given(texts)
def test_a_value_is_never_read_as_a_template(value):
    assert render("<{{value}}>", {"value": "{{other}}" + value, "other": "no"}) == "<{{other}}" + value + ">"


@given(st.text('{}ab "', max_size=12))
def test_any_text_can_be_escaped(text):
    assert render(text.replace("{{", '{{"{{"}}'), {}) == text


@settings(max_examples=60)
@given(texts, st.sampled_from(["", "'", '"']))
def test_a_value_reaches_a_shell_command_as_one_word_in_any_quotes(value, quote):
    script, variables = render_shell(f"printf '[%s]' {quote}a{{{{value}}}}b{quote}", {"value": value})
    printed = subprocess.run(["/bin/sh", "-c", script], env=variables, capture_output=True, check=True).stdout
    assert printed.decode() == f"[a{value}b]"


@given(
    st.recursive(
        st.none() | st.integers() | st.text("ab", max_size=2),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["a", "b", "0"]), inner),
    ),
    st.lists(st.sampled_from([".a", ".b", "[0]", "[1]", "[-1]"]), max_size=3),
)
def test_a_plain_path_finds_what_the_library_finds(document, segments):
    path = "$" + "".join(segments)
    assert compile_path(path)(document) == jsonpath_rfc9535.find(path, document).values()
