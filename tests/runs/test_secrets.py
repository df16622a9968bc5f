import base64
from urllib.parse import quote

from tests.running import plan_for


def leaks(ran, secrets):
    texts = ran.stored_text() | {"stdout": ran.out, "stderr": ran.err}
    return [(secret, str(place)) for secret in secrets for place, text in texts.items() if secret in text]


def test_no_secret_is_stored_or_shown_though_the_service_echoes_and_logs_them_all(loadproof, server):
    loadproof.env["WORD"] = word = "from/the environment&1"
    steps = [
        {"get": "/visit"},
        {
            "post": "/echo?status=500&w={{env.WORD}}&k={{key}}",
            "headers": {"X-Api-Key": "literal-key-123"},
            "auth": {"basic": {"user": "someone", "password": "{{env.WORD}}"}},
            "json": {"w": "{{env.WORD}}"},
        },
    ]
    login = [{"post": "/login", "form": {"name": "ann", "password": "open-sesame"}, "save": {"key": "$.key"}}]
    plan = plan_for("app", *steps, login=login)
    plan["services"]["app"] = plan["services"]["app"] | {
        "setup": "echo {{env.WORD}}",
        "env": {"DB": "pg://u:in-a-url-9@db/x"},
    }
    ran = loadproof.run(plan).ended(1)
    log = (ran.folder / "logs/app.log").read_text()
    assert "welcome ann with ***\n" in log
    assert "k=***" in log
    assert "k=***" in ran.result["errors"][0]["sample"]
    encoded = base64.b64encode(f"someone:{word}".encode()).decode()
    known = [word, quote(word, safe=""), encoded[12:], "literal-key-123", "open-sesame", "in-a-url-9", "visit-number-"]
    assert leaks(ran, known) == []


def test_credentials_on_the_command_line_are_sent_and_not_stored(loadproof, server):
    url = f"http://someone:url-password@127.0.0.1:{server.port}/echo?status=500&token=query-token"
    ran = loadproof(
        "load", url, "--duration", "0.1s", "-H", "Cookie: id=cookie-value", "--set", "http.headers.X-Token=set-value"
    )
    headers = server.state()["seen"][0]["headers"]
    assert base64.b64decode(headers["authorization"].split()[1]) == b"someone:url-password"
    assert (headers["cookie"], headers["x-token"]) == ("id=cookie-value", "set-value")
    assert leaks(ran.ended(1), ["url-password", "query-token", "cookie-value", "set-value"]) == []


def test_a_secret_is_masked_in_a_failed_start_and_in_a_plan_error(loadproof):
    loadproof.env["WORD"] = "from-the-environment"
    blocked = loadproof.run(plan_for("app", "/", services={"app": {"run": "echo bad key {{env.WORD}}; exit 1"}})).ended(
        4
    )
    assert "bad key ***" in blocked.out
    assert leaks(blocked, ["from-the-environment"]) == []
    assert leaks(loadproof.run(plan_for("{{env.WORD}}", "/")).ended(2), ["from-the-environment"]) == []


def test_credentials_in_data_and_tokens_that_a_journey_saves_are_masked(loadproof):
    loadproof.write("name,api_key\n" + "".join(f"user{n},fromfile{n:04}\n" for n in range(400)), "keys.csv")
    steps = [
        {"get": "/orders/918273645", "save": {"token": "$.id"}},
        {"get": "/echo?status=500&a={{row.api_key}}&b={{token}}&c={{password}}"},
    ]
    data = {"row": {"file": "keys.csv"}, "password": {"choice": ["chosen-one"]}}
    ran = loadproof.run(plan_for("app", *steps, data=data, load={"rate": "400/s", "duration": "1s"})).ended(1)
    assert (ran.folder / "logs/app.log").read_text().count("&a=***&b=***&c=***") == 400
    assert leaks(ran, ["fromfile", "chosen-one"]) == []
