ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: demo test test-slow lint bench bench-publish bench-fine clean

# A setting for some other processor would halve the speed of the peers that use BLAS.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/pytest benchmarks -q

demo: .venv/installed-base
	$(BIN)/lexcore demo --force

test: .venv/installed-test
	$(BIN)/pytest -m "not slow"

test-slow: .venv/installed-test
	$(BIN)/pytest -m slow

lint: .venv/installed-test .venv/installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python docs/api.py --check
	.ci/firmware

bench: .venv/installed-bench
	$(BENCH) -m published --benchmark-quiet

bench-publish: .venv/installed-bench
	$(BENCH) -m published --benchmark-quiet --publish

bench-fine: .venv/installed-bench
	$(BENCH) -m "not slow" --benchmark-autosave --benchmark-compare --benchmark-columns=min,median

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/installed-base: pyproject.toml setup.py $(shell find ext -name '*.pyx' -o -name '*.pxd') | .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable .
	touch $@

# Asked by name, pip finds lexcore installed, so it adds the extra's packages and builds nothing.
.venv/installed-%: .venv/installed-base
	$(BIN)/pip install --quiet "lexcore[$*]"
	touch $@

clean:
	rm -rf .venv .tools build dist *.egg-info
	find lexcore/_ext -name '*.so' -delete -o -name '*.pyd' -delete
