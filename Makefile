PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test bench install

run: install
	$(BIN)/airswarm run city

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n auto --dist loadfile --durations 15

bench: install
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/mapping_speed.py kriging
	$(BIN)/python benchmarks/paillier.py
	$(BIN)/python benchmarks/updates.py
	$(BIN)/python benchmarks/frameworks.py
	$(if $(AIRSWARM_DATA),$(BIN)/python benchmarks/reading.py)

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
