"""Drift between releases, in the stages, and in served rows; and single rows against batches."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from repos import Repo, loans, run_stages
from typer.testing import CliRunner

import steelyard
from steelyard import DataError, DriftError, SettingsError, load_model, load_release
from steelyard.cli.app import app
from steelyard.dvc.graph import ORDER

FIXTURES = Path(__file__).parents[1] / "fixtures"


def in_dozens(table):
    return table.assign(age=table["age"] // 12)


def steelyard_command(*words):
    return CliRunner().invoke(app, list(map(str, words)))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    loans(800).to_csv(folder / "loans.csv", index=False)
    steelyard_command("schema", folder / "loans.csv", "-t", "label", "-o", folder / "loans.yaml")
    return run_stages(folder, ORDER, schema="loans.yaml", model="logistic")


@pytest.mark.parametrize("number", [1, 3])
def test_releases_with_and_without_a_stored_profile_serve_as_references(number):
    release = load_release(FIXTURES / f"release-{number}")
    assert steelyard.diff(release, loans(300, 1)).drifted == []
    assert steelyard.diff(release, in_dozens(loans(300, 1)).drop(columns="label")).drifted == ["age"]
    assert steelyard.diff(release, release).drifted == []


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_the_models_of_earlier_versions_predict_as_they_did(version):
    then = json.loads((FIXTURES / f"model-{version}.json").read_bytes())
    served = load_model(FIXTURES / f"model-{version}.skops").predict_table(loans(40, 1))
    assert served.table["probability"].tolist() == pytest.approx(then)
    assert served.report["drift"] is None


def test_the_stored_profile_is_that_of_the_whole_input(made):
    report = steelyard.diff(made, made).report
    assert report["rows"] == {
        "reference": 800,
        "new": 800,
        "judged": 0,
        "unchanged": 800,
        "changed": 0,
        "removed": 0,
    }
    assert max(item["distance"] for item in report["columns"]) < 0.002


def test_two_releases_also_show_settings_and_counts(made, tmp_path):
    in_dozens(loans(400, 1)).to_csv(tmp_path / "loans.csv", index=False)
    page = tmp_path / "drift.html"
    done = steelyard_command("diff", made, run_stages(tmp_path, ratio=0.5), "--json", "--report", page)
    report = json.loads(done.stdout)
    assert (done.exit_code, report["drifted"]) == (5, ["age"])
    assert report["settings"] == [{"name": "oversample.ratio", "reference": 1.0, "new": 0.5}]
    assert {"name": "input rows of class 'bad'", "reference": 100, "new": 50} in report["counts"]
    assert "Histogram of age" in page.read_text(encoding="utf-8")
    assert steelyard_command("diff", made, made).exit_code == 0
    assert steelyard_command("diff", made, made, "-t", "age").exit_code == 2


@pytest.mark.parametrize("reference", ["release", "table"])
def test_drift_stops_the_release_until_it_is_accepted(made, tmp_path, reference):
    in_dozens(loans(800, 1)).to_csv(tmp_path / "loans.csv", index=False)
    given = str(made if reference == "release" else made.parents[1] / "loans.csv")
    with pytest.raises(DriftError, match=r"(?s)'age': the unit.*accept_drift: \[age\]"):
        run_stages(tmp_path, reference=given)
    assert not (tmp_path / "artifacts/release").exists()
    assert json.loads((tmp_path / "artifacts/check/metrics.json").read_bytes())["drifted_columns"] == 1
    assert "Histogram of age" in (tmp_path / "artifacts/check/report.html").read_text(encoding="utf-8")
    with pytest.raises(SettingsError, match="Did you mean 'age'"):
        run_stages(tmp_path, ["release"], reference=given, accept_drift=["agee"])
    release = load_release(run_stages(tmp_path, ["release"], reference=given, accept_drift=["age"]))
    assert release.manifest["drifted"] == ["age"]


def test_the_stages_own_release_is_no_reference(made, tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    with pytest.raises(SettingsError, match="dvc add"):
        run_stages(tmp_path, reference="artifacts/release")


def test_the_manual_s_reference_works_in_a_subfolder_and_for_a_colleague(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "drift.md").read_text(encoding="utf-8")
    recipe = re.search(r"Moving the reference on.*?```sh\n(.*?)```", manual, re.S)[1]
    root = Repo.create(tmp_path)
    repo = replace(root, path=root.path / "credit")
    repo.path.mkdir()
    loans(800).to_csv(repo.path / "loans.csv", index=False)
    repo.run("steelyard", "init", "loans.csv", "-t", "label")
    repo.run("dvc", "remote", "add", "--default", "store", str(tmp_path / "store"))
    repo.repro()
    repo.commit()
    repo.run("sh", "-e", "-c", recipe)
    repo.edit("params.yaml", "reference: null", "reference: reference")
    assert "- ${validate.reference}" in repo.run("dvc", "repro", status=None)
    repo.edit("dvc.yaml", "- ${validate.input}", "- ${validate.input}\n    - ${validate.reference}")
    repo.commit()

    root.run("git", "clone", "-q", ".", str(tmp_path / "clone"))
    colleague = replace(root, path=tmp_path / "clone" / "credit")
    colleague.run("dvc", "pull")
    appended = pd.concat([loans(800), loans(100, 1).assign(region="south")])
    appended.to_csv(colleague.path / "loans.csv", index=False)
    assert "one value took over" in colleague.run("dvc", "repro", status=None)
    assert "region" in colleague.run("dvc", "plots", "show", "--json", "drift")


def test_served_batches_report_drift_if_they_are_large_enough(made, tmp_path):
    release, model = load_release(made), load_model(made.parent / "train")
    for serve in (release.apply, model.predict_table):
        assert serve(loans(200, 1)).report["drift"] == []
        assert [item["column"] for item in serve(in_dozens(loans(200, 1))).report["drift"]] == ["age"]
        assert serve(in_dozens(loans(10, 1))).report["drift"] is None
    in_dozens(loans(200, 1)).to_csv(tmp_path / "new.csv", index=False)
    done = steelyard_command(
        "predict", made.parent / "train", tmp_path / "new.csv", "-o", tmp_path / "out.csv"
    )
    assert (done.exit_code, "'age': the unit seems" in done.stdout) == (0, True)


ODD_CELLS = [
    None,
    np.nan,
    0,
    35,
    35.0,
    35.5,
    -1e9,
    np.inf,
    True,
    "35",
    "",
    "north",
    "North",
    "x",
    np.int64(30),
]


@pytest.mark.parametrize("settings", [None, {}, {"normalized": False}])
def test_one_row_gives_what_a_batch_of_it_gives(made, tmp_path, settings):
    loans().assign(customer_id=np.arange(400) // 3).to_csv(tmp_path / "loans.csv", index=False)
    release = load_release(made if settings is None else run_stages(tmp_path, **settings))
    rows = loans(12, 1).assign(**{"customer_id": 7} if settings is not None else {}).to_dict("records")
    rows += [
        rows[0] | {name: cell}
        for name in ("debt", "age", "region", "opened", "customer_id")
        for cell in ODD_CELLS
    ]
    rows += [{name: rows[0][name] for name in names} for names in (release.features, release.features[1:])]
    for row in rows:
        try:
            expected = release.apply(pd.DataFrame([row])).table.iloc[0:1].to_dict("records")[0]
        except DataError:
            with pytest.raises(DataError):
                release.apply_row(row)
        else:
            expected = {name: np.nan if pd.isna(value) else value for name, value in expected.items()}
            assert repr(release.apply_row(row)) == repr(expected), row


def test_dask_keeps_the_same_of_a_table_and_finds_the_same(tmp_path):
    pytest.importorskip("distributed")
    loans(800).to_parquet(tmp_path / "loans.parquet", row_group_size=150)
    grown = pd.concat([loans(800), in_dozens(loans(60, 1))])
    grown.to_parquet(tmp_path / "grown.parquet", row_group_size=130)
    kept = []
    for engine in ("local", "dask"):
        release = run_stages(tmp_path, input="loans.parquet", engine=engine, workers=1)
        done = steelyard_command("diff", release, tmp_path / "grown.parquet", "--json", "--engine", engine)
        report = json.loads(done.stdout)
        assert (report["drifted"], report["rows"]["judged"]) == (["age"], 60)
        kept.append(
            [
                report["findings"],
                *((release / name).read_bytes() for name in ("profile.json", "rows.parquet")),
            ]
        )
    assert kept[0] == kept[1]


def test_rows_that_waited_for_their_labels_are_judged_once_they_have_them(tmp_path):
    table = loans(1600).assign(opened=(np.datetime64("2020-01-01") + np.arange(1600) // 4).astype(str))
    table.loc[1400:1499, "income"] *= 1000
    for name, rows in (("then", 1500), ("now", 1600)):
        (tmp_path / name).mkdir()
        table[:rows].to_csv(tmp_path / name / "loans.csv", index=False)
    settings = {"time": "opened", "label_delay": "25d"}
    then = run_stages(tmp_path / "then", **settings)
    with pytest.raises(DriftError, match="'income': the unit"):
        run_stages(tmp_path / "now", reference=str(then), **settings)
