ifeq ($(OS),Windows_NT)
PYTHON ?= py
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif

.PHONY: demo test lint bench slow windows schema pins

demo: .venv/has-plot
	$(BIN)/enose demo

test: .venv/has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile

lint: .venv/has-test .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-bench
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -s -o python_files='bench_*.py' tests/benchmarks -k '$(ONLY)'

slow: .venv/has-test
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -s -m slow -k '$(ONLY)'

windows: .venv/has-release
	bash .ci/windows

schema: .venv/has-test
	$(BIN)/python -c 'import json, edge.link.messages as m; print(json.dumps(m.schema(), indent=1))' > docs/messages.schema.json

pins: .venv/has-release
	echo pip | $(BIN)/uv pip compile pyproject.toml - --extra pi --extra ni --extra postgres --universal \
		--python-version 3.11 --generate-hashes --no-header --no-annotate --quiet -o deploy/pins.txt

.venv/has-%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
