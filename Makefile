# Needs only Python 3.11 or later, git and make. Everything is installed in .venv.
PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: repro test check quick floors bench bench-drift generated

CORE = tests/io tests/validation tests/steps tests/releases/test_release.py tests/dvc/test_running.py \
	tests/api/test_balancer.py tests/modeling/test_scoring.py tests/cli/test_commands.py
QUICK = tests/io tests/validation tests/steps tests/preprocessing tests/statistics tests/checks \
	tests/sampling/test_methods.py tests/sampling/test_overlap.py tests/modeling/test_metrics.py \
	tests/modeling/test_decisions.py tests/api/test_balancer.py tests/releases/test_stored_formats.py \
	tests/cli/test_commands.py tests/test_package.py
BOOSTED = tests/modeling/test_stopping.py tests/modeling/test_own_models.py tests/modeling/test_model_file.py \
	tests/test_every_classifier.py
# LightGBM 4.6 warns of feature names whenever it is given an array.
AT_FLOORS = -q -n auto --dist loadfile -W ignore::DeprecationWarning -W "ignore:X does not have valid feature names"

repro: .venv/.base
	.venv/bin/dvc repro

test: check
	$(MAKE) floors

# Everything but the oldest libraries, and so on any Python. The tests start hundreds of processes, which
# are spared compiling the package.
check: .venv/.dev
	.venv/bin/python -m compileall -q pipeline
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/lint-imports --no-cache
	.venv/bin/mypy --strict pipeline
	.venv/bin/pytest -n auto --dist loadfile $(ARGS)

# Lint, and the fast tests of each layer.
quick: .venv/.dev
	.venv/bin/ruff check .
	.venv/bin/pytest -q -n auto --dist loadfile $(QUICK)

# The core tests with every library at the oldest version that pyproject.toml allows. Needs Python 3.11 or 3.12.
# The boosters' oldest versions must also work beside the newest scikit-learn and pandas.
floors: .venv/floors/.installed .venv/boosters/.installed .venv/.dev
	PATH="$(CURDIR)/.venv/floors/bin:$$PATH" PYTHONPATH=$(CURDIR)/.venv/boosters \
		pytest $(AT_FLOORS) $(CORE) $(BOOSTED)
	PYTHONPATH=$(CURDIR)/.venv/boosters .venv/bin/pytest $(AT_FLOORS) $(BOOSTED)

bench: .venv/.bench
	.venv/bin/python -m benchmarks $(ARGS)

bench-drift: .venv/drift/.installed
	.venv/drift/bin/python -m benchmarks drift $(ARGS)

# Rewrites dvc.yaml, params.yaml, docs/api.md and the table in docs/settings.md from the code.
generated: .venv/.dev
	UPDATE_SNAPSHOTS=1 .venv/bin/pytest -q tests/dvc/test_generated.py

.venv/bin/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check --editable .
	touch $@

# s3fs needs an older botocore than the newest boto3 does. Left to find that out among all the other
# packages, pip searches for over ten minutes.
.venv/.boto: | .venv/bin/pip
	.venv/bin/pip install --quiet --disable-pip-version-check s3fs
	.venv/bin/pip install --quiet --disable-pip-version-check boto3 $$(.venv/bin/pip freeze | grep '^botocore==')
	touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml .venv/.boto
	.venv/bin/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@ .venv/.base

.venv/floors/.installed: pyproject.toml | .venv/bin/pip
	$(PYTHON) -m venv --clear $(@D)
	sed -nE 's/^    "([a-z.-]+)(\[.*\])?>=([0-9.]+).*/\1==\3/p' pyproject.toml > $(@D)/floors.txt
	$(@D)/bin/pip install --quiet --disable-pip-version-check --no-compile --constraint $(@D)/floors.txt \
		--editable ".[dask]" imbalanced-learn openpyxl polars pytest pytest-xdist
	touch $@

.venv/boosters/.installed: pyproject.toml | .venv/bin/pip
	rm -rf $(@D)
	.venv/bin/pip install --quiet --disable-pip-version-check --no-compile --no-deps --target $(@D) \
		$$(sed -nE 's/^(lightgbm|xgboost|catboost) = .*>=([0-9.]+).*/\1==\2/p' pyproject.toml)
	touch $@

.venv/drift/.installed: pyproject.toml | .venv/bin/pip
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet --disable-pip-version-check --editable ".[bench-drift]"
	touch $@
