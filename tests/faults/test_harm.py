"""Synthetic rows teach a model nothing false about categories, and the verdict does not depend on units."""

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
from makers import blobs, synthetic, with_rules
from sklearn.metrics import roc_auc_score

import steelyard


def cities(seed=0, rows=6000, effect=0.0):
    """Two numbers that tell, and 600 cities whose log odds have the deviation `effect`."""
    random = np.random.default_rng(seed)
    x, z = random.standard_normal((2, rows))
    city = random.integers(600, size=rows)
    log_odds = -3.6 + x + 0.6 * z + effect * random.standard_normal(600)[city]
    label = random.random(rows) < 1 / (1 + np.exp(-log_odds))
    return pd.DataFrame({"x": x, "z": z, "city": [f"c{n}" for n in city], "label": label.astype(int)})


def with_places(table):
    number = table["city"].str[1:].astype(int)
    latitude = np.random.default_rng(1).uniform(25, 49, 600).round(3)
    return table.assign(state=[f"s{n % 20}" for n in number], latitude=latitude[number])


def test_catboost_loses_nothing_to_a_category_of_noise():
    catboost = pytest.importorskip("catboost")
    train = cities(rows=4000)
    test = cities(seed=1, rows=20_000)

    def auc(table):
        model = catboost.CatBoostClassifier(
            80, learning_rate=0.1, cat_features=["city"], verbose=0, allow_writing_files=False, thread_count=1
        )
        model.fit(table.drop(columns="label"), table["label"])
        return roc_auc_score(test["label"], model.predict_proba(test.drop(columns="label"))[:, 1])

    assert auc(steelyard.balance(train, "label").table) > auc(train) - 0.02


def test_a_level_cannot_be_learned_from_the_copies_of_one_rare_row():
    table = cities()
    made = synthetic(steelyard.balance(table, "label"))[0]
    rare_rows = table.groupby("city")["label"].sum()
    synthetic_rows = made["city"].value_counts().reindex(rare_rows.index, fill_value=0)
    assert synthetic_rows[rare_rows == 1].mean() < 1.5 * synthetic_rows[rare_rows == 0].mean()


def test_levels_with_evidence_keep_their_share():
    table = cities()
    risky = (table["label"] == 1) & (np.arange(len(table)) % 3 == 0)
    table.loc[risky, "city"] = "c0"
    table.loc[(table["label"] == 0) & (np.arange(len(table)) % 5 == 0), "city"] = "safe"
    made = synthetic(steelyard.balance(table, "label", overlap="off"))[0]
    real = table[table["label"] == 1]
    assert (made["city"] == "c0").mean() == pytest.approx((real["city"] == "c0").mean(), abs=0.01)
    assert not (made["city"] == "safe").any()


def test_thin_levels_that_tell_keep_most_of_what_they_tell():
    table = cities(effect=4)
    made, base_rows = synthetic(steelyard.balance(table, "label"))
    assert (made["city"] == table["city"].to_numpy()[base_rows]).mean() > 0.8


@pytest.mark.parametrize("dtype", ["str", "category", object])
@pytest.mark.parametrize("learn_rules", [True, False])
def test_tied_columns_move_together(dtype, learn_rules):
    table = with_places(cities()).astype({"city": dtype, "state": dtype})
    result = steelyard.balance(table, "label", learn_rules=learn_rules)
    made, base_rows = synthetic(result)
    borrowed = made[made["city"].to_numpy() != table["city"].to_numpy()[base_rows]]
    place = ["city", "state", "latitude"]
    assert len(borrowed) > len(made) / 2
    assert len(borrowed[place].merge(table[place].drop_duplicates())) == len(borrowed)
    assert result.table.dtypes.equals(table.dtypes)


def test_a_level_goes_only_to_rows_that_could_have_it():
    """Each diagnosis below 100 occurs in one sex only, which is too little to be a rule."""
    table = cities().rename(columns={"city": "diagnosis"})
    number = table["diagnosis"].str[1:].astype(int)
    table["sex"] = np.where((number < 100) | (np.arange(len(table)) % 2 == 0), "f", "m")
    made = synthetic(steelyard.balance(table, "label"))[0]
    assert set(made.loc[made["diagnosis"].str[1:].astype(int) < 100, "sex"]) == {"f"}


def test_borrowed_levels_keep_the_schema():
    table = cities()
    table = table[(table["city"] != "c7") | (table["x"] < 0)]
    rule = pa.Check(lambda rows: (rows["city"] != "c7") | (rows["x"] < 0))
    result = steelyard.balance(table, "label", schema=pa.DataFrameSchema(checks=rule), ratio=1.0)
    assert (result.table.query("city == 'c7'")["x"] < 0).all()


def test_few_levels_and_plain_methods_keep_the_base_rows_categories():
    few = blobs(sizes=(400, 12)).assign(kind=np.random.default_rng(0).choice(list("abcdef"), 412))
    for table, name, settings in ((few, "kind", {}), (cities(), "city", {"restore": False})):
        made, base_rows = synthetic(steelyard.balance(table, "label", enforce=False, **settings))
        assert made[name].tolist() == table[name].iloc[base_rows].tolist()


def schooling(seed):
    """Whole numbers with few values, of which one is the sum of the others."""
    random = np.random.default_rng(seed)
    school = random.integers(8, 19, 900)
    experience = random.integers(0, 12, 900)
    columns = {"school": school, "experience": experience, "age": school + experience + 6}
    return pd.DataFrame(columns).assign(x=random.normal(size=900), label=random.random(900) < 0.15)


def in_other_units(table, seed):
    random = np.random.default_rng(seed)
    numbers = table.drop(columns="label").select_dtypes("number")
    factors = 10.0 ** random.uniform(-4, 4, numbers.shape[1])
    return table.assign(**((numbers + numbers.std() * random.normal(0, 3, numbers.shape[1])) * factors))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("make", [schooling, with_rules])
def test_scaling_and_shifting_change_neither_the_verdict_nor_the_rules(make, seed):
    def outcome(table):
        report = steelyard.balance(table, "label", enforce=False).report
        return report["verdict"], sorted((rule["kind"], sorted(rule["columns"])) for rule in report["rules"])

    verdict, rules = outcome(make(seed))
    assert verdict == "pass"
    assert rules
    assert outcome(in_other_units(make(seed), seed)) == (verdict, rules)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_derived_value_in_other_units_is_exactly_a_real_one(dtype):
    table = in_other_units(schooling(0), 0)
    table = table.astype(dict.fromkeys(table.columns.drop("label"), dtype))
    made = synthetic(steelyard.balance(table, "label"))[0]
    for name in ("school", "experience", "age"):
        assert made[name].isin(table[name]).all()


@pytest.mark.parametrize("rule", ["enn", "tomek"])
def test_classes_of_one_size_are_both_cleaned_whatever_their_names(rule):
    table = blobs(sizes=(300, 60), apart=0.5)

    def lost(names):
        settings = {"method": "smote", "overlap": "after", "restore": False, "enforce": False}
        renamed = table.assign(label=table["label"].map(names))
        classes = steelyard.balance(renamed, "label", rule=rule, **settings).report["classes"]
        return [item["deleted"] + item["discarded"] for item in classes]

    assert min(lost({"c0": 0, "c1": 1})) > 0
    assert min(lost({"c0": 1, "c1": 0})) > 0
