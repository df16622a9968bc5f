name: sound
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
      - name: create
        post: /things
        save:
          thing: $.id
      - name: moved
        get: /redirect?to=/me
teardown:
  - delete: /things/{{thing}}
load:
  rate: 10/s
  warmup: 0.5s
  duration: 1.5s
require:
  - p50 < 1s
