import pytest

from loadproof.language.problems import PlanError
from tests.authoring.from_recording.recordings import drafted, paths, steps

BASH = r"""curl 'https://shop.test/notes?tag=a%20b' \
  -H 'content-type: application/json' \
  -H 'origin: https://shop.test' \
  -b 'sid=abcdef123456' \
  --data-raw $'{"text":"it\'s 100% \\"\u00e9\\" & \ud83d\ude00"}' \
  --compressed ;
"""
CHROMIUM_CMD = r"""curl ^"https://shop.test/notes?tag=a^%^20b^" ^
  -H ^"content-type: application/json^" ^
  -b ^"sid=abcdef123456^" ^
  --data-raw ^"^{^\^"text^\^":^\^"it's 100^% ^\^\^\^"^é^\^\^\^" ^& 😀^\^"^}^" &
"""
OLDER_CMD = r"""curl.exe "https://shop.test/notes?tag=a"^%"20b" -X POST ^
  -H "Content-Type: application/json" -H "Cookie: sid=abcdef123456" ^
  --data-raw "{""text"":""it's 100% \\""é\\"" & 😀""}"
"""
DOCS = r"""Here's how to add one:

```console
$ curl -sSXPOST --max-time 5 -o out.json "shop.test/notes" --url-query 'tag=a b' \
>   --cookie sid=abcdef123456 --json @- <<'END' | jq .
{"text": "it's 100% \"é\" & 😀"}
END
{"id": 1}
```
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [BASH, CHROMIUM_CMD, OLDER_CMD, DOCS], ids=["bash", "cmd", "older cmd", "docs"])
def test_each_way_of_writing_a_command_gives_the_same_step(tmp_path, text, ending):
    [step] = steps(drafted(tmp_path, "curl", text.replace("\n", ending)))
    assert step.pop("headers")["Cookie"] == "sid={{env.COOKIE_SID}}"
    body = {"text": 'it\'s 100% "é" & 😀'}
    assert step == {"name": "post notes", "post": "/notes", "query": {"tag": "a b"}, "json": body}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-d a=1 -d b=x+y", {"post": "/", "form": {"a": "1", "b": "x y"}}),
        ("-G -d a=1 --data-urlencode 'b=x&y'", {"get": "/", "query": {"a": "1", "b": "x&y"}}),
        ("-I", {"head": "/"}),
        ("-F a=1 -F 'b=\"x;y\"'", {"post": "/", "multipart": {"a": "1", "b": "x;y"}}),
        (
            "-H 'Content-Type: text/plain' -d {{x}}",
            {"post": "/", "headers": {"Content-Type": "text/plain"}, "body": '{{"{{"}}x}}'},
        ),
        (
            "-u ann:secret",
            {"get": "/", "auth": {"basic": {"user": "{{env.BASIC_USER}}", "password": "{{env.BASIC_PASSWORD}}"}}},
        ),
        ('-H "Authorization: Bearer ${MY_KEY}" # note', {"get": "/", "auth": {"bearer": "{{env.MY_KEY}}"}}),
        ("-H \u2018X-Plan: gold\u2019 2>&1 > out.txt", {"get": "/", "headers": {"X-Plan": "gold"}}),
    ],
)
def test_options_mean_what_they_do_to_curl(tmp_path, options, expected):
    [step] = steps(drafted(tmp_path, "curl", f"curl http://shop.test {options}"))
    del step["name"]
    assert step == expected


def test_a_script_passes_values_on(tmp_path):
    script = """#!/bin/sh
    export API=https://shop.test/v1
    TOKEN=$(curl -s $API/login -d user=ann -d password=hunter2 | jq -r .data.token)
    ID="$(curl -s "$API/notes" -H "Authorization: Bearer $TOKEN" --json '{}' | jq -r '.id')"
    curl $API/notes/$ID -H "Authorization: Bearer $TOKEN" && curl -X DELETE $API/notes/$ID --oauth2-bearer $TOKEN
    curl https://elsewhere.test/
    """
    draft = drafted(tmp_path, "curl", script)
    assert draft.sections["login"][0]["save"] == {"token": "$.data.token"}
    assert draft.sections["http"] == {"auth": {"bearer": "{{token}}"}}
    assert paths(draft) == ["post /v1/notes", "get /v1/notes/{{id}}", "delete /v1/notes/{{id}}"]
    assert draft.skipped == {"requests to other hosts": 1}


def test_nothing_is_run_and_only_files_beside_the_commands_are_read(tmp_path):
    folder = tmp_path / "inner"
    folder.mkdir()
    for path in (tmp_path / "outer.json", folder / ".hidden", folder / "order.json"):
        path.write_text(f'{{"from": "{path.name}"}}')
    sent = [f"curl shop.test --json @{name}" for name in ("order.json", "../outer.json", ".hidden")]
    draft = drafted(folder, "curl", "\n".join([*sent, f'curl shop.test -H "X-A: $(touch {tmp_path}/ran)"']))
    assert steps(draft)[0]["json"] == {"from": "order.json"}
    assert [content[:7] for content in draft.files.values()] == [b"Replace", b"Replace"]
    assert steps(draft)[3]["headers"] == {"X-A": "{{env.OUTPUT_OF_TOUCH}}"}
    assert not (tmp_path / "ran").exists()


def test_an_open_quote_is_refused_with_its_line(tmp_path):
    with pytest.raises(PlanError, match="recording:2: a quote in this command is never closed"):
        drafted(tmp_path, "curl", "curl shop.test\ncurl shop.test -d 'a=1")
