# Each target sets up what it needs in .venv. Only Python 3.11+ and make are assumed.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint bench bytecode schema constraints clean

demo: .venv/.installed
	$(BIN)/loadproof demo

test: .venv/.installed-dev .venv/httpbin/.installed bytecode
	$(BIN)/python -m pytest $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-bench .venv/locust/.installed bytecode
	PATH="$$PATH:$(CURDIR)/.venv/locust/bin" $(BIN)/python -m bench $(ARGS)

# As pip does for an installed package. Under PYTHONDONTWRITEBYTECODE, each start would compile the source again.
bytecode: | $(BIN)/python
	$(BIN)/python -m compileall -q src

schema: .venv/.installed
	$(BIN)/loadproof schema > docs/plan.schema.json

# Pins the newest versions that pyproject.toml admits. Run it with Python 3.11.
# The last numpy for that has no wheel for 3.15, where its pin would call for a compiler.
constraints:
	$(PYTHON) -m venv --clear .venv/newest
	.venv/newest/bin/python -m pip install --quiet --editable '.[dev,bench]'
	.venv/newest/bin/python -m pip freeze --exclude-editable | sed '/^numpy==/s/$$/; python_version < "3.15"/' > constraints.txt
	rm -rf .venv/newest

clean:
	rm -rf .venv .loadproof dist

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11+ is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable .
	@touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.installed

.venv/.installed-bench: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python $(INSTALL) --editable '.[bench]'
	@touch $@ .venv/.installed

# Locust patches the standard library and plugs into pytest, so it gets an environment of its own.
.venv/locust/.installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/locust
	.venv/locust/bin/python -m pip install --quiet --disable-pip-version-check locust==2.48.0
	@touch $@

# httpbin pins a greenlet that Playwright cannot use, so it gets one too.
.venv/httpbin/.installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/httpbin
	.venv/httpbin/bin/python -m pip install --quiet --disable-pip-version-check httpbin==0.10.4 flasgger==0.9.7.1 gunicorn
	@touch $@
