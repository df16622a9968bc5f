name: demo

services:
  stock:
    run: ["{{run.python}}", -m, loadproof.demo.stock]
  shop:
    setup: ["{{run.python}}", -m, loadproof.demo.seed, "{{run.scratch}}/shop.db"]
    run: ["{{run.python}}", -m, loadproof.demo.shop]
    env:
      SHOP_DATABASE: "{{run.scratch}}/shop.db"
      STOCK_PORT: "{{links.to-stock.port}}"
    needs: [stock]
    ready: /health
links:
  to-stock: {to: stock}
target: shop

identities:
  alice: {vars: {password: alice-demo-password}}
  bob: {vars: {password: bob-demo-password}}
login:
  - post: /login
    json: {name: "{{identity.name}}", password: "{{identity.password}}"}
    save: {token: $.token}
http:
  auth: {bearer: "{{token}}"}

data:
  product: {int: [1, 500], order: zipf}   # a few products get most of the visits
  quantity: {choice: [1, 1, 2, 3]}

journeys:
  browse:
    weight: 3
    steps:
      - name: product
        get: /products/{{product}}
        expect: {json: {$.id: "{{product}}"}}
      - think: [100ms, 300ms]
      - name: history
        get: /orders?product={{product}}
        expect: {json: {"$.orders[0].customer": "{{identity.name}}"}}
  buy:
    steps:
      - name: checkout
        post: /orders
        json: {product: "{{product}}", quantity: "{{quantity}}"}
        expect: {status: 201}
        save: {order: $.id}
      - name: receipt
        get: /orders/{{order}}
        expect: {json: {$.quantity: "{{quantity}}"}}

teardown:
  - delete: /orders/{{order}}   # once for each order that a journey saved

load: {rate: 100/s, arrivals: poisson, warmup: 1s, duration: 16s}

faults:
  - {name: slow-stock, type: latency, link: to-stock, delay: 300ms, jitter: 50ms, at: 3s, duration: 3s}
  - {name: crash, type: kill, service: shop, at: 10s, duration: 1s}

healthy:
  - p95 < 150ms
  - errors < 1%
require:
  - p99(phase=baseline) < 500ms
  - errors(fault=slow-stock) < 1%      # slow, but nobody is turned away
  - recovery < 3s
  - rss_peak(service=shop) < 200MiB
abort_if:
  - errors > 50% for 5s
