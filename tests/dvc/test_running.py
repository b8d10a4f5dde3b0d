"""The stages without DVC."""

import json
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from repos import contents, loans, run_stages
from typer.testing import CliRunner

from steelyard import DataError, FidelityError, SettingsError, load_release
from steelyard._utils.yaml import dump_yaml
from steelyard.cli.app import app
from steelyard.dvc.graph import ORDER, STAGES, RepoLayout, dvc_file
from steelyard.dvc.params import read_params
from steelyard.settings import SECTION_OF

RULES = """\
import pandera.pandas as pa

Loans = pa.DataFrameSchema(checks=pa.Check(lambda t: (t["age"] % 2 == 0) | (t["age"] > 45), name="even"))
"""
MISS = {"restore": False, "variance_tolerance": 0.001}


@pytest.fixture
def folder(tmp_path):
    loans().to_csv(tmp_path / "loans.csv", index=False)
    return tmp_path


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"overlap": "after", "method": "smote", "enforce": False},
        {"method": "none", "overlap": "off"},
        {"method": "auto"},
        {"undersample": 0.3, "ratio": 0.8, "seed": 3, "enforce": False},
        {"time": "opened", "numeric": "age"},
        {"test_table": "test.csv"},
        {"schema": "rules.py:Loans", "set_aside": 0.4, "enforce": False},
    ],
    ids=str,
)
def test_the_stages_give_the_rows_of_the_command(folder, changes, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    loans(60, 1).to_csv(folder / "test.csv", index=False)
    (folder / "rules.py").write_text(RULES)
    release = load_release(run_stages(folder, **changes))
    command = (
        "balance loans.csv -t label -o out.parquet --test-size 0.25 --normalized --lineage lineage.parquet"
    )
    with chdir(folder):
        result = CliRunner().invoke(app, [*command.split(), *(f"-S{k}={v}" for k, v in changes.items())])
    assert result.exit_code == 0, result.output
    for table, name in ((release.train, "out"), (release.test, "out.test")):
        assert_frame_equal(
            table, pd.read_parquet(folder / f"{name}.parquet").drop(columns="loan_id"), check_exact=True
        )
    assert_frame_equal(release.lineage, pd.read_parquet(folder / "lineage.parquet"))


def test_a_release_has_the_same_bytes_whatever_the_threads_and_paths(folder):
    other = folder / "other"
    other.mkdir()
    first = contents(run_stages(folder, threads=1))
    assert contents(run_stages(other, threads=3, input=str(folder / "loans.csv"))) == first
    assert contents(run_stages(other, seed=1, input=str(folder / "loans.csv"))) != first


def test_a_failed_validation_leaves_its_failures(folder):
    loans().astype({"age": object}).replace({"age": {30: "thirty"}}).to_csv(folder / "loans.csv", index=False)
    with pytest.raises(DataError, match=r"failures\.csv"):
        run_stages(folder, integer="age")
    failures, rows = (
        pd.read_csv(folder / "artifacts/validate/failures.csv"),
        loans().query("age == 30").index + 1,
    )
    assert failures["row"].tolist() == list(rows)
    assert "thirty" in (folder / "artifacts/validate/failures.html").read_text()

    with pytest.raises(SettingsError, match="validate, which failed"):
        run_stages(folder, ["split"], integer="age")

    release = load_release(run_stages(folder, integer="age", set_aside=0.1))
    assert not (folder / "artifacts/validate/failures.csv").exists()
    assert pd.read_csv(folder / "artifacts/validate/set-aside.csv")["input_row"].tolist() == list(rows)
    assert release.manifest["rows"]["set_aside"] == len(rows)


def test_a_miss_is_recorded_by_check_and_refused_by_release(folder):
    with pytest.raises(FidelityError, match=r"class 'bad': its variance went from(.|\n)*restore: true"):
        run_stages(folder, **MISS)
    metrics = json.loads((folder / "artifacts/check/metrics.json").read_text())
    assert (metrics["verdict"], metrics["tolerance_used"] > 1) == ("fail", True)
    assert not (folder / "artifacts/release").exists()
    assert not load_release(run_stages(folder, ["release"], **MISS, enforce=False)).passed


@pytest.mark.parametrize(
    ("stage", "changes"), [("oversample", {"restore": False}), ("clean", MISS), ("clean", {"k": 3})]
)
def test_release_refuses_a_verdict_on_something_else(folder, stage, changes):
    run_stages(folder, ORDER[:-2])
    with pytest.raises(SettingsError, match=r"was made with .*, which is now"):
        run_stages(folder, [stage, "release"], **changes)


def test_train_refuses_a_stale_release(folder):
    run_stages(folder)
    with pytest.raises(SettingsError, match=r"with oversample\.ratio 1\.0, which is now 0\.5"):
        run_stages(folder, ["train"], ratio=0.5)
    loans(seed=1).to_csv(folder / "loans.csv", index=False)
    with pytest.raises(SettingsError, match="The release is of another table"):
        run_stages(folder, [*ORDER[:-2], "train"])


def test_train_calibrates_with_the_method_that_auto_chose(folder, monkeypatch):
    loans().assign(label=lambda t: t["label"] == "bad").to_csv(folder / "loans.csv", index=False)
    changes = {"method": "auto", "grid": {"method": ["kernel"]}, "counts": {True: 200}, "trees": 5}
    run_stages(folder, **changes)
    monkeypatch.setattr("steelyard.selection.auto.choose", lambda *_: pytest.fail("it chose again"))
    run_stages(folder, ["train"], **changes)
    assert json.loads((folder / "artifacts/train/scores.json").read_text())["balanced"]["roc_auc"] > 0.6


def test_a_stage_ignores_the_settings_of_later_stages(folder):
    others = {"seed": 1, "set_aside": 0.1, "test_size": 0.4, "overlap": "off", "ratio": 0.5, "folds": 3}
    others |= {"enforce": False, "variance_tolerance": 0.5, "normalized": False, "model": "logistic"}
    run_stages(folder)
    before = contents(folder / "artifacts")
    for name in ORDER[:-1]:
        params = {key for earlier in ORDER[: ORDER.index(name) + 1] for key in STAGES[earlier].params.split()}
        unread = {k: v for k, v in others.items() if not params & {k, SECTION_OF[k], f"{SECTION_OF[k]}.{k}"}}
        run_stages(folder, [name], **unread)
        assert contents(folder / "artifacts") == before, name


def test_rows_of_numbers_alone_keep_their_place_in_apply(folder):
    rows = loans()[["income", "age", "label"]]
    rows.to_csv(folder / "loans.csv", index=False)
    release = load_release(run_stages(folder))
    unlabelled = rows.iloc[release.lineage.query("status == 'test'")["source_row"], :2]
    assert_frame_equal(release.apply(unlabelled).table, release.test.iloc[:, :2].set_axis(unlabelled.index))


def test_release_validates_the_balanced_table_again(folder):
    (folder / "schema.yaml").write_text("unique: [income, opened]\ncolumns: {income: {}, opened: {}}\n")
    with pytest.raises(DataError, match="The balanced table has"):
        run_stages(folder, schema="schema.yaml", method="duplicate", restore=False, enforce=False)
    assert (folder / "artifacts/check").exists()
    assert not (folder / "artifacts/release").exists()


@pytest.mark.parametrize(
    ("names", "changes", "message"),
    [
        (ORDER, {"version": "0.0.1"}, "is for Steelyard 0.0.1.*reruns every stage"),
        (ORDER, {"input": None}, "validate.input"),
        (ORDER, {"engine": "dask", "method": "svm-smote"}, "cannot run on the dask engine"),
        (["clean"], {}, "which is missing. Run `dvc repro`"),
    ],
)
def test_refusals(folder, names, changes, message):
    with pytest.raises(SettingsError, match=message):
        run_stages(folder, names, **changes)


@pytest.mark.parametrize(
    ("changes", "line"),
    [
        ({"test_table": "my test.csv"}, 'deps of split:\n    - "my test.csv"'),
        ({"schema": "rules.py:Loans"}, "deps of validate, oversample, release:\n    - rules.py"),
        ({"schema": "json.decoder:Loans"}, "decoder.py"),
        (
            {"method": "auto", "variance_tolerance": 0.2},
            "params of oversample:\n    - check.variance_tolerance",
        ),
    ],
)
def test_what_dvc_does_not_track_is_refused_with_the_line_to_add(folder, changes, line):
    (folder / "dvc.yaml").write_text(dump_yaml(dvc_file(RepoLayout(), ORDER)))
    with pytest.raises(SettingsError) as refusal:
        run_stages(folder, **changes)
    assert line in str(refusal.value)


def test_params_of_the_users_own_stages_are_not_settings(tmp_path):
    stages = dvc_file(RepoLayout(), ORDER[:-1])
    stages["stages"]["fit"] = {"cmd": "fit ${epochs}", "params": ["train.rate", "seed"]}
    (tmp_path / "dvc.yaml").write_text(dump_yaml(stages))
    params = Path(tmp_path, "params.yaml")
    params.write_text("seed: 4\nepochs: 3\ntrain: {rate: 0.1}\n")
    assert read_params(params).seed == 4
    params.write_text("epochs: 3\noversampel: {}\n")
    with pytest.raises(SettingsError, match=r"^[^\n]*no setting 'oversampel'. Did you mean 'oversample'\?$"):
        read_params(params)


def test_the_dask_engine_releases_folders_of_the_same_rows(folder, monkeypatch):
    (folder / "parts").mkdir()
    for start in (0, 150, 300):
        loans()[start : start + 150].to_parquet(folder / "parts" / f"{start}.parquet", index=False)
    local = load_release(run_stages(folder, input="parts"))
    tables = local.train, local.test, local.lineage, local.unbalanced
    release = load_release(run_stages(folder, ORDER, input="parts", engine="dask", workers=1, trees=5))
    assert (release.path / "train.parquet").is_dir()
    for one, other in zip(
        tables, (release.train, release.test, release.lineage, release.unbalanced), strict=True
    ):
        assert_frame_equal(one, other, rtol=1e-9)
    held_out = release.lineage.query("status == 'test'")["source_row"]
    assert_frame_equal(release.apply(loans().iloc[held_out]).table.reset_index(drop=True), release.test)

    monkeypatch.setattr("steelyard.blocks.engines._client", lambda *_: pytest.fail("a cluster started"))
    run_stages(folder, ["train"], input="parts", engine="dask", trees=5)
    run_stages(folder, ["clean"], input="parts", engine="dask", overlap="off")
