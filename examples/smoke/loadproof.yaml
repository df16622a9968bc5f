# A smoke gate to copy: 11 checks of a small service, which needs only Python.
#
#   loadproof run examples/smoke/loadproof.yaml --set smoke.revision=4f2a9c1
#
# For a deployment, replace services with its URL as the target, and allow its host.
name: smoke

services:
  app:
    run: ["{{run.python}}", notes.py, "{{run.scratch}}"]
    env: {REVISION: 4f2a9c1d7e0b8a6355c4d2e1f09b7a8c6d5e4f3a}
    ready: /health/live

smoke:
  budget: 3m
  revision_from: {get: /version, json: $.commit}
  resend: {create: true}   # a second note does no harm

data:
  mark: {uuid: true}

journeys:
  alive:
    steps:
      - name: live
        get: /health/live
        expect:
          json: {$.status: ok}

  # Deep health. Each is a journey of its own, so that one failure does not hide the others.
  database:
    steps:
      - name: database answers
        get: /health/database
        expect:
          json: {$.status: ok}
          numbers: {$.query_ms: "< 500"}
  pool:
    steps:
      - name: pool use under 80%
        get: /health/pool
        expect:
          numbers: {$.used_share: "< 0.8", $.size: "> 0"}
  cache:
    steps:
      - name: cache under 100 ms
        get: /health/cache
        expect:
          numbers: {$.round_trip_ms: "< 100"}
  disk:
    steps:
      - name: disk over 10% free
        get: /health/disk
        expect:
          numbers: {$.free_share: "> 0.1"}

  # What users come for.
  write-and-read:
    steps:
      - name: create
        post: /notes
        json: {text: "smoke {{mark}}"}
        expect: {status: 201}
        save: {note: $.id}
      - name: read back
        get: /notes/{{note}}
        expect:
          json: {$.text: "smoke {{mark}}"}
      - name: read from the cache
        get: /notes/{{note}}
        expect:
          json: {$.text: "smoke {{mark}}"}
      - name: list
        get: /notes
        expect:
          numbers: {$.count: ">= 1"}

  # What must be refused.
  bad-input:
    steps:
      - name: refuse an empty note
        post: /notes
        json: {}
        expect: {status: 422, has: $.error}
  not-found:
    steps:
      - name: refuse an unknown note
        get: /notes/0
        expect: {status: 404, has: $.error}

teardown:
  - delete: /notes/{{note}}
