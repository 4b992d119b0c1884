PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml infra/install.sh infra/install-horovod.sh
	infra/install.sh $(PYTHON)
	touch $@

demo: install
	$(BIN)/qe-spark demo

test: lint
	infra/install-test-tools.sh
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
