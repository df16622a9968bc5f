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
      - name: search
        get: /search?id=7
load:
  rate: 10/s
  soak: 3s
healthy:
  - p50 < 500ms
name: soak
slo:
  objective: 99%
