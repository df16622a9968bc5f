# Django's admin with two users, who log in through its CSRF-protected form.
# Needs django-admin and gunicorn on PATH, and any password in ADMIN_PASSWORD.
name: django-admin

services:
  django:
    setup: django-admin migrate -v 0 && django-admin shell -v 0 < make_users.py
    run: gunicorn -b 127.0.0.1:$PORT --threads 4 --worker-tmp-dir {{run.scratch}} 'django.core.wsgi:get_wsgi_application()'
    env:
      DJANGO_SETTINGS_MODULE: settings
      PYTHONPATH: "{{run.folder}}"
      PYTHONDONTWRITEBYTECODE: 1
      XDG_RUNTIME_DIR: "{{run.scratch}}"
      DATABASE: "{{run.scratch}}/site.db"
      ADMIN_PASSWORD: "{{env.ADMIN_PASSWORD}}"
    ready: /admin/login/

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
    weight: 2
    steps:
      - name: index
        get: /admin/
        expect: {contains: "<strong>{{identity.name}}</strong>"}   # each sees their own session
      - think: 200ms
      - name: users
        get: /admin/auth/user/
        expect: {contains: [alice, bob]}
  add-group:
    steps:
      - name: form
        get: /admin/auth/group/add/
        save:
          form_csrf: {regex: 'name="csrfmiddlewaretoken" value="([^"]+)"'}
      - name: save
        post: /admin/auth/group/add/
        form: {name: "load {{group}}", csrfmiddlewaretoken: "{{form_csrf}}"}
        expect: {contains: [added successfully, "load {{group}}"]}

load: {users: 4, think: [200ms, 500ms], warmup: 2s, duration: 20s}

require:
  - p90 < 1s
