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
tests:
  soak:
    journeys:
      main:
        steps:
          - name: search
            get: /search?id=7
    load:
      soak: 3s
    slo:
      objective: 99%
  capacity:
    capacity:
      min: 10/s
      max: 20/s
      step_duration: 2s
      repeats: 1
  growth:
    growth:
      sizes:
        - 10
        - 100
    services:
      app:
        env:
          SIZE: '{{run.size}}'
  compare:
    compare:
      baseline: {}
      pairs: 2
  smoke:
    smoke: {}
name: release
