name: broken
services:
  app:
    run: python server.py
login:
  - post: /login
    form:
      name: ann
      password: '***'
journeys:
  main:
    steps:
      - name: stalls
        get: /stall?at=0.8&for=0.4
      - name: fails
        get: /status?is=503
load:
  rate: 10/s
  warmup: 0.5s
  duration: 1.5s
require:
  - p50 < 1s
abort_if:
  - errors > 10%
