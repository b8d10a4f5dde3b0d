import hashlib
import json
import re
import shutil
from contextlib import chdir
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from repos import loans, run_stages
from typer.testing import CliRunner

from steelyard import DataError, SettingsError, load_model, load_release
from steelyard.cli.app import app
from steelyard.releases.manifest import release_id

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "release-1"  # of loans(160), with a drafted schema


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "release")


def rows_of(release, table, *statuses):
    lineage = release.lineage
    return table.iloc[np.sort(lineage.loc[lineage["status"].isin(statuses), "source_row"].to_numpy(int))]


def typed_loans():
    table, numbers = loans(), np.arange(400)
    return table.assign(
        income=table["income"].astype("float32"),
        age=table["age"].astype("int8"),
        region=pd.Categorical(table["region"], ["south", "north", "west"], ordered=True),
        opened=pd.to_datetime(table["opened"]).dt.tz_localize("Europe/Oslo"),
        grade=pd.Categorical(numbers % 3 * 10),
        flag=numbers % 5 == 0,
        visits=pd.array(np.where(numbers % 7 == 0, None, numbers % 11), "Int32"),
        fee=[Decimal(int(n % 13)) / 4 for n in numbers],
        code=np.where(numbers % 9 == 0, "007", "12"),
        constant=3.0,
        empty=np.nan,
        sample_weight=1.0 + numbers % 2,
        label=(table["label"] == "bad").astype(int),
    )


@pytest.mark.parametrize("normalized", [True, False])
@pytest.mark.parametrize("name", ["loans.csv", "loans.parquet"])
def test_applying_to_the_raw_rows_gives_the_releases_own(tmp_path, name, normalized):
    table = typed_loans()
    table.to_csv(tmp_path / name, index=False) if name.endswith("csv") else table.to_parquet(tmp_path / name)
    release = load_release(run_stages(tmp_path, input=name, normalized=normalized, rule="enn", enforce=False))
    everything = release.apply(tmp_path / name).table
    assert release.manifest["rows"]["deleted"] > 0
    assert "loan_id" not in release.train
    assert release.train.dtypes.equals(everything.dtypes)
    for own, statuses in ((release.test, ["test"]), (release.unbalanced, ["real", "deleted"])):
        assert_frame_equal(
            rows_of(release, everything, *statuses).reset_index(drop=True), own, check_exact=True
        )
    if name.endswith("parquet"):
        one = table.iloc[[1]].astype({"region": str, "age": int, "grade": int, "visits": float})
        assert_frame_equal(release.apply(one).table, everything.iloc[[1]], check_exact=True)


def test_format_1_still_loads_and_applies():
    release = load_release(str(FORMAT_1))
    assert (release.passed, release.target, release.features) == (
        True,
        "label",
        ["income", "debt", "age", "region"],
    )
    assert release.train["label"].value_counts().nunique() == 1
    assert len(release.unbalanced) == 120
    result = release.apply(rows_of(release, loans(160), "test"))
    assert_frame_equal(result.table.reset_index(drop=True), release.test, check_exact=True)
    for name, sha256 in release.manifest["files"].items():
        assert hashlib.sha256((FORMAT_1 / name).read_bytes()).hexdigest() == sha256


def test_new_rows_need_only_the_features_and_novelty_is_reported_not_changed():
    release = load_release(FORMAT_1)
    rows = pd.DataFrame(
        {"extra": 1, "REGION": ["north", "east"], "age": [75, 30], "debt": [None, 20], "income": 50},
        index=[7, 7],
    )
    result = release.apply(rows)
    assert list(result.table.columns) == release.features
    assert result.table.dtypes.equals(release.train.dtypes[release.features])
    assert result.table.index.tolist() == [7, 7]
    ages = rows_of(release, loans(160), "real", "deleted")["age"]
    assert result.table["age"].iloc[0] == (75 - ages.min()) / (ages.max() - ages.min()) > 1
    assert result.table["region"].tolist() == ["north", "east"]
    found = [(f["column"], f["kind"], f["rows"], f["values"]) for f in result.report["findings"]]
    assert found == [("age", "out_of_range", [1], [75]), ("region", "unseen", [2], ["east"])]
    assert result.report["ignored"] == ["extra"]
    with pytest.raises(DataError, match="'east'"):
        release.apply(rows, schema=FORMAT_1 / "schema.yaml")


def test_a_value_that_trainings_type_cannot_hold_is_kept_and_reported(tmp_path):
    typed_loans().to_parquet(tmp_path / "loans.parquet")
    release = load_release(run_stages(tmp_path, input="loans.parquet", normalized=False, enforce=False))
    result = release.apply(
        typed_loans().head(2).assign(age=[300, 30], region=["east", None], flag=[True, None])
    )
    assert result.table["age"].tolist() == [300, 30]
    assert result.table["region"].cat.categories.tolist() == ["south", "north", "west", "east"]
    assert result.table["flag"].isna().tolist() == [False, True]
    assert "'age' is int64" in result.report["notes"][0]
    assert {(f["column"], f["kind"]) for f in result.report["findings"]} >= {
        ("region", "gap"),
        ("flag", "gap"),
    }


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop(columns="age"), "'age', which training has, is missing"),
        (lambda rows: rows.assign(income="much"), "column 'income'.*'much'"),
        (lambda rows: rows.assign(debt=np.inf), "column 'debt'.*finite"),
        (lambda rows: rows.assign(age=-1), "column 'age'.*row 1"),
        (lambda rows: rows.assign(region=None), "column 'region': must not be empty"),
        (lambda rows: rows.head(0), "no rows"),
    ],
)
def test_invalid_rows_are_refused(change, message):
    with pytest.raises(DataError, match=message):
        load_release(FORMAT_1).apply(change(loans(3)))


def rewrite(folder, sealed, **changes):
    manifest = json.loads((folder / "manifest.json").read_text()) | changes
    (folder / "manifest.json").write_text(
        json.dumps(manifest | ({"id": release_id(manifest)} if sealed else {}))
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda f: (f / "train.parquet").write_bytes(b"PAR1"), "'train.parquet' does not match"),
        (lambda f: (f / "schema.yaml").write_text("columns: {}"), "'schema.yaml' does not match"),
        (lambda f: (f / "test.parquet").unlink(), "lacks 'test.parquet'"),
        (lambda f: (f / "manifest.json").unlink(), "not a release, or an incomplete one"),
        (lambda f: (f / "manifest.json").write_text('{"format"'), "not JSON"),
        (lambda f: (f / "manifest.json").write_text("[]"), "names no format"),
        (lambda f: rewrite(f, False, verdict="fail"), "manifest.json was changed"),
        (lambda f: rewrite(f, False, format=99), "format 99.*Upgrade Steelyard"),
        (lambda f: rewrite(f, True, files={}), "lacks 'train.parquet'"),
        (lambda f: rewrite(f, True, files={"../other": ""}), "outside the folder"),
        (lambda f: rewrite(f, True, files={str(f.parent / "other"): ""}), "outside the folder"),
    ],
)
def test_a_damaged_release_is_a_clear_error(copy, damage, message):
    damage(copy)
    with pytest.raises(DataError, match=message):
        load_release(copy)


def test_a_missing_release_is_a_usage_error(tmp_path):
    with pytest.raises(SettingsError, match="dvc pull"):
        load_release(tmp_path / "release")


def test_the_manuals_examples(tmp_path, hypothyroid, monkeypatch):
    shutil.copytree(hypothyroid.parent, tmp_path / "data")
    run_stages(tmp_path, input="data/hypothyroid.csv")
    monkeypatch.chdir(tmp_path)
    manual, names = (hypothyroid.parents[1] / "docs" / "release.md").read_text(), {}
    exec("".join(re.findall(r"```py\n(.*?)```", manual, re.DOTALL)), names)
    assert list(names["X"]) == names["release"].features
    assert len(load_model("model.skops").predict_table(hypothyroid).table) == 3163


def test_the_command(copy, snapshot):
    def run(*options):
        with chdir(copy.parent):
            return CliRunner().invoke(app, ["apply", "release", "new.csv", *options], catch_exceptions=False)

    (copy.parent / "new.csv").write_text("region;age;income;debt;note\neast;75;50,5;;x\nnorth;30;40;20;y\n")
    snapshot("apply", run("-o", "out.parquet").output)
    expected = load_release(copy).apply(copy.parent / "new.csv").table
    assert_frame_equal(pd.read_parquet(copy.parent / "out.parquet"), expected)
    assert run("-o", "out.parquet").exit_code == 2
    assert json.loads(run("-o", "out.parquet", "--force", "--json").stdout)["rows"] == 2
    assert run("-o", "release/test.parquet", "--force").exit_code == 2
    assert run("-o", "strict.csv", "--schema", "release/schema.yaml").exit_code == 3
    assert not (copy.parent / "strict.csv").exists()
