BIN := .venv/bin

.PHONY: test lint format generate demo bench twins venv

test: lint  ## Lint, types and every test that this machine can run. ARGS go to pytest.
	$(BIN)/python -m lab.suite $(ARGS)

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: venv
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

generate demo bench twins: venv
	$(BIN)/python -m lab.$@ $(ARGS)

venv:
	@lab/venv
