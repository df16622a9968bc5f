services:
  app:
    run: python3 app5.py
journeys:
  j:
    steps:
      - name: one
        get: /
        expect:
          status: 200
          contains: ok
load:
  stages:
    - rate: 20/s
      duration: 2s
    - rate: 40/s
      duration: 1s
      overload: true
    - rate: 20/s
      duration: 1s
name: o
