"""A path, a frame and a dict give one result, however their values are written."""

import json
import pickle
import re
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import Booster, LGBMClassifier
from repos import run_stages
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from steelyard import DataError, load_release

SCHEMA = """
columns:
  amount: {dtype: float64, nullable: true, in_range: [0, 100000]}
  items: {dtype: int64, ge: 1}
  country: {dtype: str, nullable: true, str_matches: '[A-Z]', notin: [XX], str_length: [2, 3]}
  paid: {dtype: 'datetime64[ns]', nullable: true, ge: 2020-01-01}
"""
ODD_VALUES = {
    "payment_id": [None, " P1 ", 17],
    "customer_id": [None, "12", "C9", 12.0, np.int32(12)],
    "paid": [
        *(None, "2024-05-01", "2024-05-01T10:00:00Z", "2024-05-01 10:00:00.25+02:00", "2024-13-01", "soon"),
        *(datetime(2024, 5, 1, 10), datetime(2024, 5, 1, tzinfo=UTC), date(2024, 5, 1)),
        *(np.datetime64("2019-05-01T10:00:00"), pd.NaT),
    ],
    "amount": [
        *(None, np.nan, 7, -5.5, 1e9, np.float32(0.1), Decimal("12.5"), np.inf),
        *("12.5", "1.000", " 3 ", "1e3", "1,5", "", "NA", "much", True),
    ],
    "items": [None, 2.0, 2.5, 0, "3", 10**12, pd.NA],
    "shop": [" web ", "new", "", " ", None, 7, 7.0, "7", "ko\u0308ln", True],
    "country": ["DE ", "FRA", "de", "XX", "D", None],
    "code": [5411.0, "5411", " 5411", 1, "A12", 2.5, None],
    "member": [1, 0, "true", "maybe", None, np.True_],
    "label": [None, "fraud ", "unknown"],
    "extra": [1, "text"],
}


def payments(rows, seed=0):
    random = np.random.default_rng(seed)
    amount = random.lognormal(3, 1, rows).round(2)
    shop = random.choice(["web", "phone", "köln", "007"], rows)
    fraud = random.random(rows) < 1 / (1 + np.exp(5 - np.log(amount) - (shop == "phone")))
    return pd.DataFrame(
        {
            "payment_id": [f"P{seed}-{number}" for number in range(rows)],
            "customer_id": random.integers(rows // 2, size=rows),
            "paid": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(rows) * 3601, "s"),
            "shop": shop,
            "amount": amount,
            "items": random.integers(1, 30, rows),
            "country": np.where(random.random(rows) < 0.1, None, random.choice(["DE", "FR"], rows)),
            "code": random.choice([5411, 5812, 7995], rows),
            "member": random.random(rows) < 0.3,
            "label": np.where(fraud, "fraud", "fine"),
        }
    )


def released(folder, name, **settings):
    if name.endswith("csv"):
        payments(600).to_csv(folder / name, index=False)
    else:
        payments(600).to_parquet(folder / name)
    (folder / "schema.yaml").write_text(SCHEMA)
    roles = {"id": ["payment_id"], "group": "customer_id", "categorical": ["code"]}
    return load_release(
        run_stages(folder, input=name, validation_size=0.2, enforce=False, **roles, **settings)
    )


@pytest.fixture(scope="module", params=["text", "typed", "ruled"])
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("payments")
    if request.param == "text":
        return released(folder, "payments.csv")
    if request.param == "typed":
        return released(folder, "payments.parquet", normalized=False)
    return released(folder, "payments.parquet", schema="schema.yaml")


@pytest.fixture(scope="module")
def plain_release(tmp_path_factory):
    return released(tmp_path_factory.mktemp("payments"), "payments.csv")


def fitted(release, estimator, threshold="cost:amount/5", **options):
    data = release.matrices(estimator)
    return data.calibrate(estimator.fit(data.train.X, data.train.y, **options), threshold)


def outcome(serve, row):
    """A result in which all missing values are None, or else the refusal."""
    try:
        result = serve(row)
    except DataError:
        return "refused"
    if not isinstance(result, dict):
        result = result.table.to_dict("records")[0]
    return [(name, None if pd.isna(value) else value) for name, value in result.items()]


def odd_rows():
    ordinary = payments(10, 1).to_dict("records")
    for name, values in ODD_VALUES.items():
        for number, value in enumerate(values):
            yield ordinary[number % 10] | {name: value}
    yield {name.upper(): value for name, value in reversed(ordinary[0].items())}
    for name in ("payment_id", "paid", "label", "amount"):
        yield {key: value for key, value in ordinary[0].items() if key != name}


def test_a_dict_gets_the_result_of_a_table(release):
    model = fitted(release, LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1))
    for row in odd_rows():
        table = pd.DataFrame([row])
        assert outcome(model.predict_row, row) == outcome(model.predict_table, table), row
        assert outcome(release.apply_row, row) == outcome(release.apply, table), row


class Cautious(LGBMClassifier):
    def predict_proba(self, X, **options):
        return super().predict_proba(X, **options) / 2 + 0.25


@pytest.mark.parametrize("threshold", ["balanced", "tuned", "cost:amount/5"])
@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1),
        Cautious(n_estimators=10, n_jobs=1, verbose=-1),
        XGBClassifier(n_estimators=10, n_jobs=1, enable_categorical=True),
        CatBoostClassifier(iterations=10, thread_count=1, verbose=False, allow_writing_files=False),
        LogisticRegression(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_each_model_scores_an_event_as_in_a_batch(plain_release, estimator, threshold):
    texts = {"cat_features": ["shop", "country", "code", "member"]}
    model = fitted(plain_release, estimator, threshold, **texts if "Cat" in type(estimator).__name__ else {})
    rows = payments(60, 2)
    rows.loc[:2, "shop"] = ["new", None, " web"]
    rows.loc[3:4, "amount"] = [np.nan, 1e7]
    batch = model.predict_table(rows).table
    single = pd.DataFrame(map(model.predict_row, rows.to_dict("records")))
    pd.testing.assert_frame_equal(single, batch, check_dtype=False, rtol=1e-9)
    assert batch["unusual"][:5].tolist() == [
        "unseen: shop",
        "gap: shop",
        "",
        "gap: amount",
        "out_of_range: amount",
    ]
    assert batch["prediction"].nunique() == 2
    assert pickle.loads(pickle.dumps(model)).predict_row(rows.iloc[0].to_dict()) == single.iloc[0].to_dict()


def test_a_cost_by_row_flags_what_is_expected_to_cost_more_than_an_alarm(plain_release):
    model = fitted(plain_release, LogisticRegression())
    rows = payments(300, 3)
    served = model.predict_table(rows).table
    worth_it = served["probability"] * rows["amount"] > (1 - served["probability"]) * 5
    assert 0 < worth_it.sum() < len(rows)
    assert (served["prediction"] == "fraud").equals(worth_it)
    assert model.predict(plain_release.apply(rows).table).tolist() == served["prediction"].tolist()


def test_three_classes_get_a_probability_each(tmp_path):
    table = payments(600)
    table.loc[table["items"] > 26, "label"] = "review"
    table.to_csv(tmp_path / "loans.csv", index=False)
    release = load_release(run_stages(tmp_path, validation_size=0.2, enforce=False))
    model = fitted(release, LGBMClassifier(n_estimators=10, n_jobs=1, verbose=-1), "tuned")
    single = pd.DataFrame(map(model.predict_row, table[:30].to_dict("records")))
    pd.testing.assert_frame_equal(single, model.predict_table(table[:30]).table, check_dtype=False)
    assert single.filter(like="probability_").sum(axis=1).tolist() == pytest.approx([1] * 30)


def test_an_event_may_carry_anything_beside_its_features(plain_release):
    model = fitted(plain_release, LogisticRegression())
    row = payments(10, 1).to_dict("records")[0]
    assert model.predict_row(row | {"basket": [{"sku": 1}], "paid": "noon"}) == model.predict_row(row)
    with pytest.raises(DataError, match="'shop' is a list"):
        model.predict_row(row | {"shop": ["web"]})
    with pytest.raises(DataError, match="dict of column names"):
        model.predict_row([1, 2])


@pytest.mark.parametrize("threshold", ["tuned", "cost:TSH/5"])
def test_the_manuals_formulas_give_the_served_probability_and_decision(
    hypothyroid, tmp_path, monkeypatch, threshold
):
    table = pd.read_csv(hypothyroid)
    table.loc[::100, "TT4"] = 99_999_999
    (tmp_path / "data").mkdir()
    table.to_csv(tmp_path / "data" / "hypothyroid.csv", index=False)
    release = load_release(
        run_stages(tmp_path, input="data/hypothyroid.csv", validation_size=0.2, enforce=False)
    )
    monkeypatch.chdir(tmp_path)
    Path("artifacts/train").mkdir()
    estimator = LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1)
    fitted(release, estimator, threshold).save("artifacts/train/model.skops")
    manual = {}
    page = (hypothyroid.parents[1] / "docs" / "serving.md").read_text(encoding="utf-8")
    exec("".join(re.findall(r"```py\n(.*?)```", page, re.DOTALL)), manual)

    facts = json.loads(Path("facts.json").read_text())
    booster = Booster(model_file="booster.txt")
    assert any(column.get("bulk") for column in facts["columns"])
    rows = table[::15].reset_index(drop=True)
    rows.loc[::3, "on_thyroxine"] = "perhaps"
    rows.loc[::4, "query_hypothyroid"] = None
    for event in rows.astype(object).where(rows.notna(), None).to_dict("records"):
        raw_score = booster.predict([manual["booster_input"](event, facts)], raw_score=True)[0]
        probability = manual["served_probability"](raw_score, facts)
        served = manual["model"].predict_row(event)
        assert probability == pytest.approx(served["probability"], rel=1e-9)
        if cost := facts["decider"]["row_cost"]:
            amount = cost["typical"] if event["TSH"] is None else event["TSH"]
            is_positive = probability * amount > (1 - probability) * cost["alarm"]
        else:
            is_positive = probability >= facts["decider"]["cut"]
        assert is_positive == (served["prediction"] == "hypothyroid")
