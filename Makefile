PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST := $(BIN)/pytest --quiet
TOOLS := $(CURDIR)/.venv/tools
PROGRAMS := caddy docker-compose postgresql seaweedfs
SLOW := browser dagster deploy ray remote slow torch

.PHONY: install demo test $(SLOW:%=test-%) lint docs constraints

# Python may be told not to keep bytecode, which would cost each command half a second.
install: .venv/.installed
	$(BIN)/python -m compileall -q corpus_platform

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) '.[dev]'
	touch $@

.venv/.installed-extras: .venv/.installed-dev
	$(INSTALL) '.[dev,crawl,deploy,neural,ray,trainers]'
	touch $@

# The servers and tools that the slow tests run.
.venv/.installed-tools: Makefile | .venv/.installed
	micromamba create --quiet --yes --prefix $(TOOLS) --channel conda-forge $(PROGRAMS)
	touch $@

demo: install
	$(BIN)/corpus build examples/demo/recipe.yaml

test: install .venv/.installed-dev
	$(PYTEST) --numprocesses 2 -m "not (browser or dagster or deploy or ray or remote or slow or torch)"

# These need `micromamba` on the PATH, and test-browser `chromium` too.
$(SLOW:%=test-%): test-%: install .venv/.installed-extras .venv/.installed-tools
	PATH="$$PATH:$(TOOLS)/bin" $(PYTEST) -m $*

lint: .venv/.installed-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

docs: install
	$(BIN)/python -m corpus_platform.recipe.reference docs

# Pin what is installed now.
constraints:
	$(BIN)/python -m pip list --format freeze --exclude-editable --exclude pip --exclude setuptools \
		| sed 's/+.*//' > constraints.txt
