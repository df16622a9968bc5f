# Copy this to .github/workflows/. The job fails on any verdict but PASS.
name: load test
on: pull_request
permissions:
  contents: read

jobs:
  loadproof:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # Install your service here too.
      - name: Install loadproof
        env:
          REPOSITORY: ${{ vars.LOADPROOF_REPOSITORY }}   # the git URL of loadproof, with @REVISION to pin it
        run: pip install "git+$REPOSITORY"

      - name: Run the plan
        run: loadproof run loadproof.yaml --out loadproof-runs

      - name: Show the verdict
        if: always()
        run: cat loadproof-runs/*/report.md >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: loadproof
          path: loadproof-runs
