"""A saved model loads anywhere, has the same bytes after every run, and serves after a fork."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skops.io
import xgboost
from lightgbm import LGBMClassifier
from repos import loans, run_stages
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.svm import SVC

from steelyard import DataError, load_model, load_release
from steelyard._utils.threads import limit
from steelyard.modeling import inference
from steelyard.modeling.models import ModelSpec
from steelyard.settings import Settings

FIXTURES = Path(__file__).parents[1] / "fixtures"
FORKING_SERVER = """
import os, signal, sys
import pandas as pd
import steelyard

rows = pd.read_csv(sys.argv[1])
event = rows.to_dict("records")[0]
for path in sys.argv[2:]:
    model = steelyard.load_model(path, trust=True)
    expected = model.predict_table(rows).table, model.predict_row(event)
    if not (worker := os.fork()):
        signal.alarm(30)
        same = model.predict_table(rows).table.equals(expected[0]) and model.predict_row(event) == expected[1]
        reloaded = steelyard.load_model(path, trust=True)
        os._exit(0 if same and reloaded.predict_row(event) == expected[1] else 1)
    assert os.waitpid(worker, 0)[1] == 0, path
"""


def with_towns(rows, seed=0):
    return loans(rows, seed).assign(
        town=np.random.default_rng(seed).integers(40, size=rows).astype(str) + "t"
    )


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loans")
    with_towns(1200).to_csv(folder / "loans.csv", index=False)
    return load_release(run_stages(folder, validation_size=0.2, enforce=False))


def trained(release, name, threads):
    data = release.matrices(name)
    with limit(threads):
        estimator = ModelSpec.of(name).fit(data.train, Settings().changed(trees=1), data.validation)
    return data.calibrate(estimator)


def fitted(release, estimator):
    data = release.matrices()
    return data.calibrate(estimator.fit(data.train.X, data.train.y))


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
def test_a_boosters_file_has_the_same_bytes_for_any_number_of_threads(release, tmp_path, name):
    for threads in (1, 3):
        model = trained(release, name, threads)
        assert model.save(tmp_path / f"{threads}.skops")
    assert (tmp_path / "1.skops").read_bytes() == (tmp_path / "3.skops").read_bytes()
    loaded = load_model(tmp_path / "3.skops")
    assert loaded.predict_proba(release.test).tolist() == model.predict_proba(release.test).tolist()
    assert 3 not in (loaded.estimator.get_params().get(key) for key in ("n_jobs", "thread_count"))
    assert 3 in (model.estimator.get_params().get(key) for key in ("n_jobs", "thread_count"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_server_can_load_and_warm_up_before_it_forks(release, tmp_path):
    nested = VotingClassifier([("a", LGBMClassifier(n_estimators=5, n_jobs=3, verbose=-1))], voting="soft")
    models = {
        "nested": fitted(release, nested),
        "boosting": fitted(release, HistGradientBoostingClassifier(max_iter=5)),
        **{name: trained(release, name, 3) for name in ("lightgbm", "xgboost", "catboost")},
    }
    for name, model in models.items():
        model.save(tmp_path / name)
    with_towns(2000, 1).to_csv(tmp_path / "new.csv", index=False)
    stored = ["lightgbm", "catboost"]
    if int(xgboost.__version__.partition(".")[0]) >= 3:  # it cannot read what a later version of it wrote
        stored.append("xgboost")
    paths = [tmp_path / name for name in models] + [FIXTURES / f"model-0.3.0-{name}.skops" for name in stored]
    command = [sys.executable, "-c", FORKING_SERVER, tmp_path / "new.csv", *paths]
    done = subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "3"}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_batch_that_threads_share_gives_the_same_result(release, tmp_path, monkeypatch):
    trained(release, "lightgbm", 1).save(tmp_path / "model.skops")
    model = load_model(tmp_path / "model.skops")
    whole = model.predict_proba(release.test)
    monkeypatch.setattr(inference, "CHUNK_ROWS", 7)
    assert model.predict_proba(release.test).tolist() == whole.tolist()


@pytest.mark.parametrize("classes", [2, 3])
def test_an_svm_on_a_category_of_many_levels_loads_without_trust(tmp_path, classes):
    table = with_towns(500)
    if classes == 3:
        table.loc[table["age"] > 62, "label"] = "closed"
    table.to_csv(tmp_path / "loans.csv", index=False)
    release = load_release(run_stages(tmp_path, validation_size=0.2, enforce=False))
    data = release.matrices("svm")
    model = data.calibrate(SVC().fit(data.train.X, data.train.y))
    assert model.save(tmp_path / "model.skops")
    loaded = load_model(tmp_path / "model.skops")
    assert loaded.predict_proba(release.test).tolist() == model.predict_proba(release.test).tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 99}, "format 99.*Upgrade Steelyard to 9.1.0"),
        ({"reading": {"dialect": "new"}}, "Steelyard 9.1.0, and needs that version.*dialect"),
    ],
)
def test_a_model_of_a_later_version_names_that_version(release, tmp_path, change, message):
    path = tmp_path / "model.skops"
    trained(release, "logistic", 1).save(path)
    stored = skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    facts = json.loads(stored["facts"]) | {"steelyard": "9.1.0"} | change
    skops.io.dump(stored | {"facts": json.dumps(facts)}, path)
    with pytest.raises(DataError, match=message):
        load_model(path)
