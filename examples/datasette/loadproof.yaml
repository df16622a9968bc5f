# Datasette with 100,000 orders, behind nginx. Needs datasette and nginx on PATH.
name: datasette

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
  customer: {file: customers.csv, order: random}

journeys:
  look-up:
    weight: 3
    steps:
      - name: order
        get: /shop/orders/{{id}}.json?_shape=array
        expect:
          status: 200
          json:
            $[0].id: "{{id}}"
  history:
    steps:
      - name: search
        get: /shop/orders.json
        query: {email: "{{customer.email}}", _shape: array, _size: 20}
        expect:
          json:
            $[*].email: "{{customer.email}}"   # every match
        save:
          first: $[0].id
      - think: [100ms, 300ms]
      - name: detail
        get: /shop/orders/{{first}}.json?_shape=array
        expect:
          json:
            $[0].email: "{{customer.email}}"

load: {rate: 30/s, warmup: 2s, duration: 20s}

require:
  - p95 < 500ms
  - p50(step=order) < 200ms
  - rss_peak(service=app) < 500MiB
abort_if:
  - errors > 50% for 3s
