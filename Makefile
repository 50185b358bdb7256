PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),.venv/Scripts,.venv/bin)
LOWEST := .venv/lowest
PARALLEL := -n 2 --dist loadfile --no-loadscope-reorder
# Without bytecode, each of the many processes that the tests start compiles all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-lowest lint bench

run: .venv/.run ## the demo, or: make run ARGS="photos/ model.n_topics=3"
	$(BIN)/objdisco $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest $(PARALLEL) $(ARGS)

test-lowest: .venv/.uv ## with the lowest version of each dependency that pyproject.toml allows, on Python 3.11
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(LOWEST)
	$(BIN)/uv pip compile --quiet --python $(LOWEST) --resolution lowest-direct --no-deps --extra dask --extra heic \
		pyproject.toml --output-file $(LOWEST)/versions.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/versions.txt --editable ".[test]"
	$(LOWEST)/$(notdir $(BIN))/python -m pytest $(PARALLEL) --ignore tests/test_installing.py $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench ## needs OBJDISCO_DATA
	$(BIN)/python tests/benchmarks/side_by_side.py $(ARGS)

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.uv: | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet uv
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
