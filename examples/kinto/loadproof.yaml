# The questions before a release, for Kinto with 100,000 records in PostgreSQL. Needs PostgreSQL's server, and:
#
#   pip install 'loadproof[postgres,seed]' 'kinto[postgresql]>=26,<27'
#   export WRITER_PASSWORD=any-password
#
#   loadproof run --only usual --set tests.usual.repeats=1         about 2 minutes
#   loadproof run                                                  about 90 minutes, of which the soak is 60
#   loadproof run --set grade=acceptance --set load.warmup=5m      what a release should pass
#
# The limits need cgroups. Without them, add --set services.kinto.limits=null --set services.postgres.limits=null.
name: kinto

services:
  postgres:
    setup: sh postgres.sh init
    run: sh postgres.sh run
    env:
      PGDATA: "{{run.scratch}}/postgres"
    ready: {command: sh postgres.sh ready}
    limits: {memory: 1GiB, cpus: 1}
  kinto:
    setup: kinto migrate --ini kinto.ini && python make_collection.py
    run: kinto start --ini kinto.ini --port $PORT
    env:
      KINTO_STORAGE_URL: &database postgresql+psycopg2://postgres@127.0.0.1:{{services.postgres.port}}/postgres
      KINTO_PERMISSION_URL: *database
      KINTO_CACHE_URL: *database
      WRITER_PASSWORD: "{{env.WRITER_PASSWORD}}"
    needs: [postgres]
    ready: /v1/__heartbeat__
    limits: {memory: 512MiB, cpus: 1}   # as in production: a capacity holds only for the size that it was measured on
target: kinto

databases:
  storage:
    postgres: *database
    used_by: kinto
    min_rows: 100000   # in every table but these
    small_tables:
      metadata: the versions of the schema
      timestamps: one row for each collection
      user_principals: one row for each member of a group, and this service has no groups
      cache: its entries expire
    seed:   # between Kinto's setup and its start; each table gets min_rows
      tables:
        objects:
          columns:
            id: note-{{row}}   # note-1 to note-100000, which the journeys ask for
            parent_id: /buckets/app/collections/notes
            resource_name: record
            deleted: false
            data:
              choice:
                - {number: "{{row}}", title: "Note {{row}}", state: open}
                - {number: "{{row}}", title: "Note {{row}}", state: done, tags: [work, urgent]}
        access_control_entries:   # Kinto keeps one for each record
          columns:
            object_id: /buckets/app/collections/notes/records/note-{{row}}
            permission: write
            principal: account:writer

http:
  auth: {basic: {user: writer, password: "{{env.WRITER_PASSWORD}}"}}
data:
  note: {int: [1, 100000]}

journeys:
  read:
    weight: 7
    steps:
      - name: record
        get: /v1/buckets/app/collections/notes/records/note-{{note}}
        expect:
          json: {$.data.number: "{{note}}"}
  list:
    weight: 2
    steps:
      - name: newest
        get: /v1/buckets/app/collections/notes/records?_sort=-last_modified&_limit=20
        expect: {contains: last_modified}
  write:
    steps:
      - name: create
        post: /v1/buckets/app/collections/notes/records
        json: {data: {title: "After note {{note}}", state: open}}
        expect: {status: 201}
        save: {id: $.data.id}
      - name: read-back
        get: /v1/buckets/app/collections/notes/records/{{id}}
        expect:
          json: {$.data.title: "After note {{note}}"}

load: {rate: 20/s, warmup: 10s, duration: 60s, timeout: 5s}
healthy:
  - p95 < 250ms
  - errors < 1%

tests:
  usual:
    repeats: 3
    require:
      - p99 < 500ms
      - rows_scanned < 1000   # a scan of the records would visit 100,000
  crowd:
    load:
      think: [30s, 60s]
      stages:   # without the ramp, all would send their first request in the same instant
        - {users: 1000, duration: 1m, ramp: true}
        - {users: 1000, duration: 1m}
  spike:
    load: {spike: {to: 10x, at: 15s, duration: 5s}}
    require:
      - recovery < 30s
  soak:
    load: {soak: 1h}
    require:
      - leak_per_request(service=kinto) < 200B
      - fd_leak(service=kinto) < 0.01
  capacity:
    capacity: {min: 20/s, max: 1000/s, demand: 20/s}
    require:
      - headroom > 1.5
