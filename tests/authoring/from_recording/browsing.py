"""Real servers on loopback, and a real browser that records its visit to one."""

import os
import socket
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.running import ROOT, need

PROJECT = ROOT / "examples/django-admin"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def gunicorn(application, folder, env=None, python=sys.executable):
    """The socket listens before the server starts, so the first request simply waits."""
    folder.mkdir(exist_ok=True)
    env = (env or os.environ) | {"XDG_RUNTIME_DIR": str(folder)}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        words = ["-b", f"fd://{listener.fileno()}", "--threads", "4", "--log-level", "critical", application]
        command = [python, "-m", "gunicorn", *words]
        with subprocess.Popen(command, cwd=folder, env=env, pass_fds=[listener.fileno()]) as process:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                process.terminate()


@contextmanager
def django_admin(folder, password):
    folder.mkdir()
    env = os.environ | {
        "DJANGO_SETTINGS_MODULE": "settings",
        "PYTHONPATH": str(PROJECT),
        "PYTHONDONTWRITEBYTECODE": "1",
        "DATABASE": str(folder / "site.db"),
        "ADMIN_PASSWORD": password,
    }
    setup = "import django; django.setup(); django.core.management.call_command('migrate', verbosity=0)"
    subprocess.run(
        [sys.executable, "-c", f"import django.core.management; {setup}; import make_users"], env=env, check=True
    )
    with gunicorn("django.core.wsgi:get_wsgi_application()", folder, env) as url:
        yield url


@contextmanager
def recording(path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=need("chromium"), args=QUIET)
        context = browser.new_context(record_har_path=path)
        yield context.new_page()
        context.close()
        browser.close()


def edit_a_user(page, url, password):
    def click(selector):
        with page.expect_navigation(wait_until="load"):
            page.click(selector)

    page.goto(f"{url}/admin/")
    page.fill("[name=username]", "alice")
    page.fill("[name=password]", password)
    click("[type=submit]")
    click("a[href='/admin/auth/user/']")
    page.fill("#searchbar", "bob")
    click("#changelist-search [type=submit]")
    click("#result_list a:text-is('bob')")
    page.fill("[name=first_name]", "Robert {{x}}")
    page.fill("[name=email]", "robert.smith@mail.test")
    click("[name=_save]")
