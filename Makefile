PYTHON ?= python3
BIN := .venv/bin
unexport PYTHONDONTWRITEBYTECODE  # the tests start many interpreters

.PHONY: demo test test-slow test-servers test-long lint constraints

demo: .venv/installed
	$(BIN)/trajecta demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile

test-slow: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "slow and not servers and not long"

test-servers: .venv/installed-dev
	$(BIN)/pytest -n 2 --dist loadfile -m "servers and not long"

test-long: .venv/installed-dev
	$(BIN)/pytest -m long

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --upgrade --python-version 3.15 --all-extras \
		--no-header --no-annotate pyproject.toml -o constraints.txt

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 15) or sys.exit("Python 3.15+ is needed.")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode -p .venv -c constraints.txt -e .
	@touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --compile-bytecode -p .venv -c constraints.txt -e '.[dev]'
	@touch $@ .venv/installed
