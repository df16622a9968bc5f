# What do the users of Django's admin get when PostgreSQL or Redis is slow, cut off or dead, and how soon is it over?
# Needs PostgreSQL's server, redis-server, django-admin and gunicorn; psycopg and redis for Python; and any password
# in ADMIN_PASSWORD.
name: django-postgres-redis

services:
  postgres:
    setup: sh postgres.sh init
    run: sh postgres.sh run
    env:
      PGDATA: "{{run.scratch}}/postgres"
    ready: {command: sh postgres.sh ready}
  redis:
    run: redis-server --bind 127.0.0.1 --port $PORT --dir {{run.scratch}} --save ''
  django:
    setup: django-admin migrate -v 0 && django-admin shell -v 0 < make_users.py
    run: gunicorn -b 127.0.0.1:$PORT --threads 16 --worker-tmp-dir {{run.scratch}} 'django.core.wsgi:get_wsgi_application()'
    env:
      DATABASE_PORT: "{{links.database.port}}"   # the link's port, not the service's: that is all that a fault needs
      REDIS_URL: redis://127.0.0.1:{{links.sessions.port}}
      SESSIONS: cached_db   # try cache: while Redis is down, users then land on the login page, and the run fails
      DJANGO_SETTINGS_MODULE: settings
      PYTHONPATH: "{{run.folder}}"
      PYTHONDONTWRITEBYTECODE: 1
      XDG_RUNTIME_DIR: "{{run.scratch}}"
      ADMIN_PASSWORD: "{{env.ADMIN_PASSWORD}}"
    needs: [postgres, redis]
    ready: /admin/login/
links:
  database: {to: postgres}
  sessions: {to: redis}
target: django

identities:
  alice: {}
  bob: {}
login:
  - get: /admin/login/
    save:
      csrf: {regex: 'name="csrfmiddlewaretoken" value="([^"]+)"'}
  - post: /admin/login/?next=/admin/
    form:
      username: "{{identity.name}}"
      password: "{{env.ADMIN_PASSWORD}}"
      csrfmiddlewaretoken: "{{csrf}}"
    expect: {status: 302}   # a wrong password gets the form again, with a 200

data:
  group: {uuid: true}

journeys:
  browse:
    weight: 4
    steps:
      - name: index
        get: /admin/
        expect: {contains: "<strong>{{identity.name}}</strong>"}   # each sees their own session
  add-group:
    steps:
      - name: form
        get: /admin/auth/group/add/
        save:
          form_csrf: {regex: 'name="csrfmiddlewaretoken" value="([^"]+)"'}
      - name: save
        post: /admin/auth/group/add/
        form: {name: "load {{group}}", csrfmiddlewaretoken: "{{form_csrf}}", _continue: 1}
        expect: {contains: 'value="load {{group}}"'}   # the page that follows reads it back

load: {rate: 10/s, warmup: 3s, duration: 60s, timeout: 5s}

# Each is followed by a quiet stretch, in which health must come back and stay.
faults:
  - {name: slow-database, type: latency, link: database, delay: 100ms, at: 6s, duration: 3s}
  - {name: slow-sessions, type: latency, link: sessions, delay: 300ms, at: 16s, duration: 3s}
  - {name: database-reset, type: reset, link: database, at: 26s, duration: 2s}
  - {name: sessions-down, type: refuse, link: sessions, at: 35s, duration: 2s}
  - {name: database-crash, type: kill, service: postgres, at: 44s, duration: 2s}

healthy:
  - p90 < 500ms
  - errors < 1%
require:
  - errors(fault=slow-database) < 1%   # slow, but nobody is turned away
  - errors(fault=slow-sessions) < 1%
  - recovery(fault=database-reset) < 3s
  - recovery(fault=sessions-down) < 3s
  - recovery(fault=database-crash) < 8s   # PostgreSQL has to start, and replay its log
abort_if:
  - errors > 50% for 15s
