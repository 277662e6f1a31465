PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: install demo test docs lint test-wheel test-lowest test-integrations bench bench-long

$(VENV)/.installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

install: $(VENV)/.installed

demo: install
	$(BIN)/python examples/demo.py

test: install
	$(BIN)/pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal

docs: install
	$(BIN)/mkdocs build --strict

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports .importlinter.toml

test-wheel: install
	bash .ci/test-wheel $(BIN)/python

# The same tests on the lowest versions that pyproject.toml allows. Run this after changing a dependency.
# All else is new, setuptools included, since that is what an old version meets on a user's machine.
$(VENV)-lowest/.installed: pyproject.toml .ci/lowest-versions
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python .ci/lowest-versions >$(@D)/constraints.txt
	$(@D)/bin/pip install --quiet --upgrade --constraint $(@D)/constraints.txt setuptools --editable ".[dev]"
	touch $@

test-lowest: $(VENV)-lowest/.installed
	$(<D)/bin/pytest --quiet --numprocesses auto --maxprocesses 8 --dist worksteal

# The other libraries bring JAX and more, so they get an environment of their own.
$(VENV)-integrations/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet --constraint constraints.txt --editable ".[integrations]"
	touch $@

test-integrations: $(VENV)-integrations/.installed
	$(<D)/bin/pytest --quiet tests_integrations

# Each script rewrites its tables in docs/performance.md.
bench: install
	for script in envs updates solver_speed workflow reports data_files; do \
		$(BIN)/python benchmarks/$$script.py || exit 1; \
	done

# The training races and the slow peers. One of those is SBX.
bench-long: $(VENV)-integrations/.installed
	for script in time_to_score.py "solver_speed.py slow-peers" ris_peers.py sweeps.py memory.py; do \
		$(<D)/bin/python benchmarks/$$script || exit 1; \
	done
