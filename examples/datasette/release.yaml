# The questions before a release, for Datasette with 100,000 orders. Needs datasette on PATH, and cgroups.
#
#   loadproof run release.yaml                                              about 12 minutes
#   loadproof run release.yaml --only usual --set services.app.env.INDEX=no   names the missing index
#   loadproof run release.yaml --set grade=acceptance --set load.warmup=5m    about 2 hours
name: datasette-release

services:
  app:
    setup: ["{{run.python}}", seed.py, "{{run.scratch}}/shop.db"]
    run: datasette serve {{run.scratch}}/shop.db -h 127.0.0.1 -p $PORT --setting suggest_facets off
    env: {INDEX: "yes"}
    ready: /-/versions.json
    limits: {memory: 512MiB, cpus: 1}
databases:
  shop: {sqlite: "{{run.scratch}}/shop.db", min_rows: 100000}

data:
  id: {int: [1, 100000], order: zipf}
  customer: {file: customers.csv, order: random}

journeys:
  look-up:
    steps:
      - name: order
        get: /shop/orders/{{id}}.json?_shape=array
        expect: {json: {"$[0].id": "{{id}}"}}
  history:
    steps:
      - name: search
        get: /shop/orders.json
        query: {email: "{{customer.email}}", _shape: array, _size: 200}
        expect: {json: {"$[*].email": "{{customer.email}}"}}

load: {rate: 20/s, warmup: 2s, duration: 20s}
healthy:
  - p90 < 500ms
  - errors < 1%
slo: {objective: 99.9%, period: 30d, latency: 1s}

tests:
  usual:
    repeats: 3
    require:
      - rows_scanned < 1000
  crowd:
    load: {users: 1000, think: [30s, 60s], duration: 60s}
  spike:
    load: {duration: 45s, spike: {to: 15x, at: 5s, duration: 3s}}
    require:
      - recovery < 30s
  soak:
    load: {soak: 2m}
    require:
      - fd_leak < 0.01
  capacity:
    capacity: {min: 20/s, max: 1000/s, demand: 20/s}
    require:
      - headroom > 1.5
  index:   # is the build with the index better than one without?
    load: {duration: 5s}
    compare:
      baseline: {services: {app: {env: {INDEX: "no"}}}}
      metric: p50(step=search)
    require:
      - change < 0
