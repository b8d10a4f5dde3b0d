"""New rows are read by what the release recorded, so a row's result never depends on its batch."""

import hashlib
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from repos import loans, run_stages

from steelyard import DataError, load_model, load_release
from steelyard.dvc.graph import ORDER
from steelyard.modeling.models import ModelSpec
from steelyard.releases.manifest import release_id
from steelyard.settings import Settings

FIXTURES = Path(__file__).parents[1] / "fixtures"
HEADER = "amount;fee;grade;member;town\n"
ROWS = ["4.000;5 €;Good;TRUE;Köln", "0;1.200 €;Average;FALSE;Köln", "0,5;7,5;Total;TRUE;Ulm", ";;;;"]


def german(rows=200):
    numbers = np.arange(rows)
    amounts = [f"{value:,.1f}".translate(str.maketrans(",.", ".,")) for value in numbers * 37.5]
    return pd.DataFrame(
        {
            "amount": amounts,
            "fee": [f"{n % 40} €" for n in numbers],
            "grade": np.resize(["Good", "Average", "Poor"], rows),
            "member": np.resize(["TRUE", "FALSE"], rows),
            "town": np.resize(["Köln", "Ulm", "Ulm", "Ulm", "Köln"], rows),
            "label": np.where(numbers % 7, "no", "yes"),
        }
    )


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("german")
    german().to_csv(folder / "loans.csv", sep=";", index=False, encoding="cp1252")
    return load_release(run_stages(folder, encoding="cp1252", normalized=False, enforce=False))


def served(release, text, encoding="cp1252", **options):
    Path("new.csv").write_text(text, encoding=encoding)
    return release.apply("new.csv", **options).table


def test_each_row_alone_gives_what_it_gives_in_a_batch(release, here):
    batch = served(release, HEADER + "\n".join(row.replace("7,5", "7") for row in ROWS))
    assert batch["amount"].tolist()[:3] == [4000, 0, 0.5]
    assert batch["fee"].tolist()[:3] == [5, 1200, 7]
    assert batch["town"].tolist()[:3] == ["Köln", "Köln", "Ulm"]
    assert batch.iloc[3].isna().all()
    for number, row in enumerate(ROWS):
        alone = served(release, HEADER + row.replace("7,5", "7"))
        assert_frame_equal(alone.set_axis([number]), batch.iloc[[number]], check_dtype=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "4.5;5 €;Good;TRUE;Ulm", r"decimal comma: row 1 \('4.5'\)"),
        (HEADER + "4;5 USD;Good;TRUE;Ulm", r"row 1 \('5 USD'\)"),
        (HEADER.replace(";", ",") + "4.000,5,Good,TRUE,Ulm", r"reads two ways: row 1 \('4.000'\)"),
    ],
)
def test_a_number_written_otherwise_than_in_training_is_refused(release, here, text, message):
    with pytest.raises(DataError, match=message):
        served(release, text)


def test_the_encoding_and_header_can_be_overridden(release, here):
    assert served(release, HEADER + ROWS[0], "utf-8-sig")["town"][0] == "Köln"
    with pytest.raises(DataError, match="2 columns and no header"):
        served(release, "1;2", header=False)
    Path("new.csv").write_text(ROWS[0], encoding="utf-8")
    assert release.apply("new.csv", encoding="utf-8", header=False).table.iloc[0].tolist() == [
        4000,
        5,
        "Good",
        "TRUE",
        "Köln",
    ]


def test_flags_from_a_workbook_or_a_frame_get_trainings_spelling(release, here):
    rows = pd.DataFrame(
        {"amount": [1.234, 2], "fee": 5, "grade": "Good", "member": [True, False], "town": "Ulm"}
    )
    rows.to_excel("new.xlsx", index=False)
    for source in ("new.xlsx", rows):
        result = release.apply(source)
        assert result.table["member"].tolist() == ["TRUE", "FALSE"]
        assert result.table["amount"].tolist() == [1.234, 2]
        assert "unseen" not in [finding["kind"] for finding in result.report["findings"]]


def test_an_empty_line_is_a_row_of_one_missing_feature(here):
    loans()[["debt", "label"]].to_csv("loans.csv", index=False)
    release = load_release(run_stages(here, normalized=False, enforce=False))
    assert served(release, "debt\n1\n\n2\n")["debt"].isna().tolist() == [False, True, False]


@pytest.mark.parametrize("normalized", [True, False])
def test_the_model_refuses_rows_in_the_wrong_units(here, normalized):
    loans().to_csv("loans.csv", index=False)
    release = load_release(run_stages(here, ORDER, trees=5, normalized=normalized))
    model, ready = load_model("artifacts/train/model.skops"), release.apply(loans(50, 1)).table
    wrong = loans(50, 1) if normalized else release.transform.normalized(loans(50, 1))
    ready.to_csv("ready.csv", index=False)
    assert (model.predict(ready) == model.predict(pd.read_csv("ready.csv"))).all()
    for rows in (wrong, wrong[:1]):
        with pytest.raises(DataError, match="through its release"):
            model.predict_proba(rows)


def test_format_2_loads_and_reads_as_it_recorded(here):
    release = load_release(FIXTURES / "release-2")  # of german(), saved with semicolons in cp1252
    assert (release.manifest["format"], len(release.unbalanced), len(release.test)) == (2, 150, 50)
    assert served(release, HEADER + ROWS[0]).iloc[0].tolist() == [4000, 5, "Good", "TRUE", "Köln"]


def test_format_1_recorded_no_number_format_and_guesses_none(here):
    release, header = load_release(FIXTURES / "release-1"), "region;age;income;debt\n"
    with pytest.raises(DataError, match="reads two ways"):
        served(release, header + "north;30;50,5;1.000\nnorth;30;40;20,5\n")


def fitted(release, name="logistic"):
    data = release.matrices(name)
    return data.calibrate(ModelSpec.of(name).fit(data.train, Settings().changed(trees=30)))


def shops(rows, seed=0):
    """The first shop has five times the others' fraud, and so has a low income."""
    random = np.random.default_rng(seed)
    shop = random.choice(list("abcdefgh"), rows)
    income = random.normal(50, 10, rows).round(1)
    risk = 0.06 + 0.3 * (shop == "a") + 0.3 * (income < 38) + 0.3 * (income > 68)
    return pd.DataFrame({"income": income, "shop": shop, "label": (random.random(rows) < risk).astype(int)})


@pytest.mark.parametrize("training", ["shops.csv", "shops.parquet"])
def test_outer_spaces_change_nothing_in_a_file_a_frame_or_a_dict(here, training):
    def padded(table):
        return table.assign(shop=table["shop"] + np.resize([" ", "", "  "], len(table)))

    table = padded(shops(600))
    table.to_csv(training, index=False) if training.endswith("csv") else table.to_parquet(training)
    release = load_release(run_stages(here, input=training, validation_size=0.2, enforce=False))
    assert sorted(release.train["shop"].unique()) == list("abcdefgh")
    model = fitted(release)
    expected = model.predict_table(shops(30, 1)).table
    rows = padded(shops(30, 1))
    rows.to_csv("new.csv", index=False)
    rows.to_parquet("new.parquet")
    for source in ("new.csv", "new.parquet", rows, rows.astype({"shop": "category"}), rows.astype(object)):
        assert_frame_equal(model.predict_table(source).table, expected)
    assert_frame_equal(pd.DataFrame(map(model.predict_row, rows.to_dict("records"))), expected)


@pytest.fixture(scope="module")
def shops_release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shops")
    shops(3000).to_csv(folder / "loans.csv", index=False)
    return load_release(run_stages(folder, validation_size=0.2, enforce=False))


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost", "boosting"])
def test_what_training_never_saw_is_scored_as_a_typical_value(shops_release, name):
    model = fitted(shops_release, name)
    rows = shops(500, 1)

    def scores(**changes):
        return model.predict_table(rows.assign(**changes)).table["probability"]

    median = shops_release.transform.unscaled(shops_release.unbalanced)["income"].median()
    assert scores(income=np.nan).tolist() == pytest.approx(scores(income=median).tolist())
    assert scores(shop=None).equals(scores(shop="new"))
    assert 0.65 < scores(shop="new").mean() / scores().mean() < 1.35


@pytest.mark.parametrize("normalized", [True, False])
def test_a_model_converts_the_rows_of_another_release(shops_release, here, normalized):
    model = fitted(shops_release)
    later = shops(400, 1)
    later.loc[::50, "income"] = 150.0
    later.to_csv("loans.csv", index=False)
    release = load_release(run_stages(here, normalized=normalized, enforce=False))
    positions = np.sort(release.lineage.query("status == 'test'")["source_row"].to_numpy(int))
    expected = model.predict_table(later.iloc[positions]).table["probability"].to_numpy()
    sources = [release.test, release.test[release.features], release.apply(later.iloc[positions]).table]
    for rows in (*sources, pd.read_parquet(release.path / "test.parquet")):
        assert model.predict_proba(rows)[:, 1] == pytest.approx(expected)


def test_rows_that_lost_a_column_to_another_releases_scaling_are_refused(shops_release, here):
    shops(400, 1).assign(income=50.0).to_csv("loans.csv", index=False)
    release = load_release(run_stages(here, enforce=False))
    with pytest.raises(DataError, match=r"another release.*'income'"):
        fitted(shops_release).predict(release.test)


def test_scaled_rows_are_not_scaled_again(shops_release):
    for rows in (shops_release.test[:1], shops_release.path / "test.parquet"):
        with pytest.raises(DataError, match="scaled already"):
            shops_release.apply(rows)


def test_a_release_of_a_later_version_opens_or_names_that_version(shops_release, tmp_path):
    def later(**oversample):
        folder = shutil.copytree(shops_release.path, tmp_path / "release", dirs_exist_ok=True)
        profile = json.loads((folder / "profile.json").read_bytes())
        profile["rules"].append({"kind": "spline", "knots": [1, 2]})
        (folder / "profile.json").write_text(json.dumps(profile))
        manifest = json.loads((folder / "manifest.json").read_bytes())
        manifest["steelyard"] = "9.1.0"
        manifest["files"]["profile.json"] = hashlib.sha256((folder / "profile.json").read_bytes()).hexdigest()
        manifest["settings"]["oversample"] |= oversample
        manifest["settings"]["augment"] = {"noise": 1}
        (folder / "manifest.json").write_text(json.dumps(manifest | {"id": release_id(manifest)}))
        return load_release(folder)

    release = later(temperature=2)
    assert release.matrices().train.X.tolist() == shops_release.matrices().train.X.tolist()
    assert len(release.apply(shops(100, 1)).table) == 100
    with pytest.raises(DataError, match=r"(?s)Steelyard 9.1.0, and needs that version.*diffusion"):
        later(method="diffusion").matrices()


def test_a_letter_in_a_numbered_group_or_category_does_not_stop_a_batch(here):
    table = shops(400).assign(account=np.arange(400) // 2, code=np.resize([5411, 5812, 7995], 400))
    table.to_csv("loans.csv", index=False)
    settings = {"group": "account", "categorical": ["code"], "validation_size": 0.2, "enforce": False}
    model = fitted(load_release(run_stages(here, **settings)))
    Path("new.csv").write_text("account,income,shop,code\n7,50,a,5411\nA12,50,a,X1\n,50,a,5411\n")
    served = model.predict_table("new.csv").table
    assert served["account"].fillna("").tolist() == ["7", "A12", ""]
    assert served["unusual"].tolist() == ["", "unseen: code", ""]
    assert (
        served["probability"][0]
        == model.predict_row({"income": 50, "shop": "a", "code": 5411})["probability"]
    )


def test_a_run_of_tiny_raw_values_is_not_taken_for_scaled_rows(shops_release):
    rows = shops(100, 1).assign(income=np.arange(100) / 100)
    assert len(shops_release.apply(rows).table) == 100
