# Needs only Python 3.11 or later, git and make. Everything is installed in .venv.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro test bench generated

repro: .venv/.base
	.venv/bin/dvc repro

test: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy --strict pipeline
	.venv/bin/pytest -n auto --dist loadfile $(ARGS)

bench: .venv/.bench
	.venv/bin/python -m benchmarks $(ARGS)

# Rewrites dvc.yaml, params.yaml, docs/api.md and the table in docs/settings.md from the code.
generated: .venv/.dev
	UPDATE_SNAPSHOTS=1 .venv/bin/pytest -q tests/dvc/test_generated.py

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@ .venv/.base
