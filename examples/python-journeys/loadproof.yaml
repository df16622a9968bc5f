# loadproof run examples/python-journeys/loadproof.yaml
services:
  app:
    run: ["{{run.python}}", exports.py, "{{run.scratch}}/exports.db"]
data:
  rows: {int: [1, 1000]}
metrics:
  backlog: {unit: count, summary: max}
journeys:
  export:
    python: journeys.py:export
  export-in-yaml:
    steps:
      - name: ask
        post: /exports
        json: {rows: "{{rows}}"}
        save: {id: $.id}
      - name: exported
        get: /exports/{{id}}
        expect: {json: {$.state: done}}
        poll: {every: 50ms, timeout: 5s}
load: {rate: 20/s, duration: 5s}
require:
  - max(step=exported) < 3s
  - custom.backlog < 50
