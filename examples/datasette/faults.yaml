# Datasette freezes, and later dies, behind nginx. Needs datasette and nginx on PATH.
name: datasette-faults

services:
  app:
    setup: ["{{run.python}}", seed.py, "{{run.scratch}}/shop.db"]
    run: datasette serve {{run.scratch}}/shop.db -h 127.0.0.1 -p $PORT --setting suggest_facets off
    ready: /-/versions.json
  nginx:
    files: [nginx.conf]
    run: nginx -p {{run.scratch}} -c nginx.conf -e stderr
    needs: [app]
    ready: /-/versions.json
target: nginx

data:
  id: {int: [1, 100000], order: zipf}

journeys:
  look-up:
    steps:
      - name: order
        get: /shop/orders/{{id}}.json?_shape=array
        expect:
          status: 200
          json:
            $[0].id: "{{id}}"

load: {rate: 30/s, warmup: 2s, duration: 28s, timeout: 10s}

faults:
  - {name: freeze, type: pause, service: app, at: 5s, duration: 2s}   # its port stays open, so nginx waits
  - {name: crash, type: kill, service: app, at: 15s, duration: 2s}    # nginx answers 502 until it is started again

healthy:
  - p95 < 500ms
  - errors < 1%
require:
  - errors(fault=freeze) < 1%   # everyone waits, but nobody is turned away
  - recovery(fault=freeze) < 4s
  - recovery(fault=crash) < 8s
abort_if:
  - errors > 50% for 12s
