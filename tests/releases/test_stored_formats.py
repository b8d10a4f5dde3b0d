"""What earlier versions stored still opens, and gives the results that it gave then."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from makers import NearestMean, blobs
from pandas.testing import assert_frame_equal
from repos import loans
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from typer.testing import CliRunner

from steelyard import load_model, load_release
from steelyard.cli.app import app
from steelyard.version import VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


def new_loans(with_gaps):
    """The rows whose predictions are stored beside each model. The first ones are unlike training's."""
    rows = loans(40, 1)
    rows.loc[0, "region"] = "east"
    rows.loc[1, "income"] = 95.0
    if with_gaps:
        rows.loc[2, "income"] = np.nan
        rows.loc[3, "region"] = None
    return rows


@pytest.mark.parametrize(
    "name", ["0.3.0-logistic", "0.3.0-lightgbm", "0.3.0-xgboost", "0.3.0-catboost", "0.4.0-lightgbm"]
)
def test_a_stored_model_predicts_as_it_did(name):
    then = json.loads((FIXTURES / f"model-{name}.json").read_bytes())
    model = load_model(FIXTURES / f"model-{name}.skops")
    rows = new_loans(with_gaps=name != "0.3.0-logistic")  # whose schema refused them
    served = model.predict_table(rows).table
    assert served["probability"].tolist() == pytest.approx(then["probability"])
    assert served["prediction"].tolist() == then["prediction"]


@pytest.mark.parametrize("name", ["0.1.0", "0.2.0", "0.3.0", "0.3.0-draws"])
def test_a_pickled_classifier_predicts_as_it_did_and_fits_again(name):
    stored = (FIXTURES / f"classifier-{name}.pickle").read_bytes()
    model, X, probabilities, decisions = pickle.loads(stored)
    assert isinstance(model.estimator, NearestMean)
    assert model.predict_proba(np.array(X)) == pytest.approx(np.array(probabilities))
    assert model.predict(np.array(X)).tolist() == decisions
    table = blobs()
    refitted = clone(model).fit(table.drop(columns="label"), table["label"])
    assert refitted.balancer_.method == model.balancer_.method


@pytest.mark.parametrize("number", [1, 3, 4])
def test_a_stored_release_gives_its_own_test_rows_and_trains_a_model(number, tmp_path):
    release = load_release(FIXTURES / f"release-{number}")
    positions = release.lineage.query("status == 'test'")["source_row"].to_numpy(int)
    raw = loans(160).iloc[np.sort(positions)]
    assert_frame_equal(release.apply(raw).table.reset_index(drop=True), release.test, check_exact=True)

    data = release.matrices()
    model = data.calibrate(LogisticRegression().fit(data.train.X, data.train.y))
    model.save(tmp_path / "model.skops")
    served = load_model(tmp_path / "model.skops").predict_table(raw).table
    assert served["prediction"].tolist() == model.predict(release.test).tolist()


def test_a_pipeline_that_an_earlier_version_set_up_runs_once_its_version_is_raised(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans(1200).to_csv("loans.csv", index=False)
    Path("schemas").mkdir()
    shutil.copy(FIXTURES / "schema-0.3.0.yaml", "schemas/loans.yaml")
    shutil.copy(FIXTURES / "dvc-0.3.0.yaml", "dvc.yaml")
    Path("params.yaml").write_text((FIXTURES / "params-0.3.0.yaml").read_text().replace("0.3.0", VERSION))

    for stage in yaml.safe_load(Path("dvc.yaml").read_text())["stages"].values():
        done = CliRunner().invoke(app, stage["cmd"].split()[1:], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        for entry in (*stage.get("outs", ()), *stage.get("metrics", ()), *stage.get("plots", ())):
            assert Path(entry if isinstance(entry, str) else next(iter(entry))).exists(), entry

    event = {"income": 1e6, "debt": 20, "age": None, "region": "north"}  # which breaks two drafted rules
    assert load_model("artifacts/train").predict_row(event)["unusual"] == "out_of_range: income; gap: age"
