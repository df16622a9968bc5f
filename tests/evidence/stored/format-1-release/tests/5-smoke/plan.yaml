services:
  app:
    setup: python3 shop.py setup
    run: python3 shop.py
    env:
      DATABASE: '{{run.scratch}}/shop.db'
    limits:
      memory: 256MiB
      cpus: 1
databases:
  shop:
    sqlite: '{{run.scratch}}/shop.db'
journeys:
  main:
    steps:
      - name: order
        get: /order?id=7
        expect:
          contains: answer
load:
  rate: 10/s
  duration: 1s
healthy:
  - p50 < 500ms
name: smoke
smoke: {}
