import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loadproof.authoring.project import look_at
from loadproof.authoring.project.commands import on_loopback
from loadproof.authoring.project.findings import Page
from loadproof.language.templates import parse_template
from tests.authoring.project.projects import COMPOSE, EXPRESS, FACTORY, FASTAPI, FLASK, write

PROJECTS = {
    "flask": {"app.py": FLASK, "requirements.txt": "gunicorn==23.0\nflask\n"},
    "procfile": {"Procfile": "web: gunicorn shop:app\nworker: celery -A shop worker\n"},
    "compose": {"compose.yaml": COMPOSE, ".env": "WEB_PORT=8123\n"},
    "node": {"package.json": '{\n"scripts": {"start": "node index.js"}\n}\n', "index.js": EXPRESS},
}
SAVED = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mark": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "blank lines": lambda text: f"\n\n{text.rstrip()}  ".encode(),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", PROJECTS)
def test_files_as_windows_editors_save_them_give_the_same_project(name, saved, tmp_path):
    clean = look_at(write(tmp_path, PROJECTS[name]))
    assert clean.start or clean.published
    assert look_at(write(tmp_path, PROJECTS[name], SAVED[saved])) == clean


@pytest.mark.parametrize(
    ("command", "bound"),
    [
        ("gunicorn shop.wsgi --log-file -", "gunicorn --bind 127.0.0.1:$PORT shop.wsgi --log-file -"),
        ("gunicorn -b0.0.0.0:80 --bind=:81 -b ':82' --reload a:b", "gunicorn --bind 127.0.0.1:$PORT a:b"),
        ("gunicorn 'a:make(x=1; y)' # why", "gunicorn --bind 127.0.0.1:$PORT 'a:make(x=1; y)'"),
        ("uv run uvicorn a:b --host=0.0.0.0 --port ${PORT:-80}", "uv run uvicorn --host 127.0.0.1 --port $PORT a:b"),
        ("flask db upgrade&&flask run -p 80 2>&1", "flask db upgrade && flask run --host 127.0.0.1 --port $PORT 2>&1"),
        ("python manage.py runserver 0.0.0.0:$PORT", "python manage.py runserver --noreload 127.0.0.1:$PORT"),
        ("python3 -m http.server ${PORT} -d site", "python3 -m http.server --bind 127.0.0.1 $PORT -d site"),
        ("bash -c 'migrate && gunicorn -b :80 a:b'", "bash -c 'migrate && gunicorn --bind 127.0.0.1:$PORT a:b'"),
        ("ddtrace-run gunicorn -b :$PORT a:b", "ddtrace-run gunicorn --bind 127.0.0.1:$PORT a:b"),
        ("python -u -m uvicorn a:b --port 80", "python -u -m uvicorn --host 127.0.0.1 --port $PORT a:b"),
        ("bundle exec rails s -p 3000", "bundle exec rails s --binding 127.0.0.1 --port $PORT"),
    ],
)
def test_a_known_server_is_bound_to_loopback_and_the_runs_port(command, bound):
    assert on_loopback(command) == (bound, True)


def test_another_command_is_kept_and_not_taken_for_bound():
    assert on_loopback("./serve --listen 0.0.0.0:$PORT") == ("./serve --listen 127.0.0.1:$PORT", False)
    assert on_loopback("pip install gunicorn; ./serve") == ("pip install gunicorn ; ./serve", False)


def test_a_commands_secrets_become_variables_and_its_braces_stay_text():
    command = "SECRET_KEY=hunter2 DB=postgres://me:pw@db/x TOKEN=$TOKEN serve --api-key k123 --format '{{.x}}'"
    assert on_loopback(command)[0] == (
        "SECRET_KEY={{env.SECRET_KEY}} DB=postgres://me:{{env.URL_PASSWORD}}@db/x TOKEN=$TOKEN "
        """serve --api-key {{env.API_KEY}} --format '{{"{{"}}.x}}'"""
    )


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("sh -c 'TOKEN=hunter2 serve'", """TOKEN=<TOKEN> sh -c 'TOKEN="$TOKEN" serve'"""),
        (
            """sh -c "x 'pg://a:b@c'\"""",
            r"""URL_PASSWORD=<URL_PASSWORD> sh -c "x 'pg://a:'\"\$URL_PASSWORD\"'@c'" """.strip(),
        ),
        ("serve --env=DB_PASSWORD=hunter2", "serve --env=DB_PASSWORD=<DB_PASSWORD>"),
        ("java -Ddb.password=hunter2", "java -Ddb.password=<DB_PASSWORD>"),
        ("SECRET_KEY='$ab cd' serve", "SECRET_KEY=<SECRET_KEY> serve"),
        ("serve 'pg://db/x?password=hunter2&ssl=1'", "serve 'pg://db/x?password=<PASSWORD>&ssl=1'"),
        ("A=pg://me:p@ss@db B=redis://:other@db x", "A=pg://me:<URL_PASSWORD>@db B=redis://:<URL_PASSWORD_2>@db x"),
        ("DSN=https://0123456789abcdef@errors/1 x", "DSN=https://<URL_PASSWORD>@errors/1 x"),
        ("PAY=sk_test_" + "a" * 20 + " x", "PAY=<PAY> x"),
        ('TOKEN="$T" DB=pg://me:$PW@db x --token ${T}', 'TOKEN="$T" DB=pg://me:$PW@db x --token ${T}'),
    ],
)
def test_a_secret_is_found_within_a_word_and_has_a_variable_of_its_own(command, written):
    assert on_loopback(command)[0] == written.replace("<", "{{env.").replace(">", "}}")


def test_only_routes_that_answer_a_bare_get_and_change_nothing_are_taken(tmp_path):
    project = look_at(write(tmp_path, {"app.py": FLASK}))
    assert project.app.pages == (Page("/", {"contains": "is open"}), Page("/health", {"has": "$.status"}))
    assert project.notes.routes_skipped.total() == 4


def test_fastapi_runs_under_uvicorn_and_in_the_projects_own_environment(tmp_path):
    files = {"src/shop/__init__.py": "", "src/shop/main.py": FASTAPI, ".venv/bin/activate": ""}
    project = look_at(write(tmp_path, files))
    assert project.start.run == (
        'export PATH="$PWD/.venv/bin:$PATH"; uvicorn --host 127.0.0.1 --port $PORT --app-dir src shop.main:api'
    )
    assert project.app.pages == (Page("/status", {"has": "$.up"}),)


def test_an_application_among_tests_or_installed_packages_is_not_the_projects(tmp_path):
    files = {"tests/app.py": FLASK, "test_app.py": FLASK, "py/pyvenv.cfg": "", "py/lib/app.py": FACTORY}
    assert look_at(write(tmp_path, files)).app is None


def test_a_node_program_with_a_port_of_its_own_keeps_it(tmp_path):
    project = look_at(write(tmp_path, PROJECTS["node"] | {"Procfile": "web: npm start"}))
    assert (project.start.run, project.start.port, project.start.is_bound) == ("node index.js", 3000, False)
    assert project.app.pages == (Page("/products"),)


def test_next_is_built_first_and_its_telemetry_is_off(tmp_path):
    package = json.dumps({"scripts": {"build": "next build", "start": "next start -p 3000"}})
    start = look_at(write(tmp_path, {"package.json": package})).start
    assert start.run.endswith("next start --hostname 127.0.0.1 --port $PORT")
    assert (start.setup, start.env["NEXT_TELEMETRY_DISABLED"]) == ("npm run build", "1")


@pytest.mark.parametrize(
    ("port", "url"),
    [
        ("8000:80", "http://127.0.0.1:8000"),
        ("127.0.0.1:8443:443/tcp", "https://127.0.0.1:8443"),
        ("'${WEB_PORT:-81}:80'", "http://127.0.0.1:81"),
        ("{target: 80, published: '82'}", "http://127.0.0.1:82"),
        ("'${UNSET}:80'", None),
        ("80", None),
        ("53:53/udp", None),
        ("192.0.2.1:80:80", None),
        ("99999:80", None),
    ],
)
def test_only_a_fixed_port_on_loopback_is_taken_from_compose(port, url, tmp_path):
    text = f"services:\n  web:\n    image: shop\n    ports:\n      - {port}\n"
    assert look_at(write(tmp_path, {"docker-compose.yml": text})).published == url


def test_an_application_that_needs_other_containers_is_reached_in_its_own(tmp_path):
    project = look_at(write(tmp_path, {"app.py": FLASK, "compose.yaml": COMPOSE}))
    assert (project.start, project.published) == (None, "http://127.0.0.1:8080")
    assert "cannot start containers" in project.notes.advice[0]


def test_a_broken_file_is_named_and_the_rest_is_still_used(tmp_path):
    project = look_at(write(tmp_path, {"compose.yaml": "a: [", "package.json": "{", "Procfile": "web: ./serve"}))
    assert project.start.run == "./serve"
    assert sorted(why.split()[0] for why in project.notes.skipped) == ["compose.yaml", "package.json"]


DJANGO = {
    "manage.py": "import django, os\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'shop.settings')\n",
    "shop/settings.py": "ROOT_URLCONF = 'shop.urls'\nALLOWED_HOSTS = ['shop.test']\n",
    "shop/urls.py": "urlpatterns = [path('admin/', admin.site.urls), path('a/', include('shop.urls'))]\n",
}
SOUND = [*PROJECTS.values(), DJANGO, {"main.py": FASTAPI}]
PIECES = st.lists(st.sampled_from([*"{}[]()'\"\\:;#&|$=,/-. \n\0é", "{{", "None", "0", "web: ", "null"]), max_size=5)


@given(files=st.sampled_from(SOUND), data=st.data())
def test_a_damaged_project_gives_a_look_and_never_a_traceback(files, data, tmp_path_factory):
    name = data.draw(st.sampled_from(sorted(files)))
    at = data.draw(st.integers(0, len(files[name])))
    text = files[name][:at] + "".join(data.draw(PIECES)) + files[name][at + data.draw(st.integers(0, 12)) :]
    project = look_at(write(tmp_path_factory.mktemp("project"), files | {name: text}))
    assert project.start is None or project.start.run.strip()
    assert project.start is None or parse_template(project.start.run)
