# loadproof run examples/replay/loadproof.yaml
services:
  app:
    run: ["{{run.python}}", shop.py]
load: {replay: access.log, speed: 5}
require:
  - p95(step="GET /products/{id}") < 500ms
