PYTHON ?= python3
BIN := .venv/bin
# What differs between systems is in the standard library, so these checks skip the large packages.
OTHER_SYSTEM := $(BIN)/mypy --no-site-packages --no-warn-unused-ignores --disable-error-code valid-type

.PHONY: run test bench install

run: install
	$(BIN)/airswarm run city

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(foreach system,win32 darwin,$(OTHER_SYSTEM) --platform $(system) --cache-dir .mypy_cache/$(system) &&) true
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
