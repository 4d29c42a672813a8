PYTHON ?= python3
BIN := .venv/bin
# Each worker runs its own API server.
WORKERS ?= 2

.PHONY: install demo test test-quick lint generate benchmarks faults

# pip compiles nothing of an editable install, and each Pulumi command starts two more Pythons.
install: .venv/.installed
	@$(BIN)/python -m compileall -q cli controllers provider sdk

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Truing needs Python 3.11 or later: set PYTHON")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[all]' --group dev
	@touch $@

demo: install
	$(BIN)/truing demo

test: install
	$(BIN)/pytest --numprocesses $(WORKERS) $(ARGS)

test-quick: install
	$(BIN)/pytest --numprocesses $(WORKERS) --quick $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: install
	$(BIN)/python -m codegen

benchmarks: install
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --requirement benchmarks/requirements.txt
	$(BIN)/python -m benchmarks $(ARGS)

# A failure of the first does not keep the second from running.
faults: install
	$(BIN)/python -m tests.faults.campaign $(ARGS); network=$$?; \
	$(BIN)/python -m tests.user_model --workers $(WORKERS) $(MODEL_ARGS) && exit $$network
