"""Entities are found from the rows, whatever their column is called, and stay on one side."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from makers import blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import steelyard
from steelyard.api.balance import start_run
from steelyard.blocks.table import Table
from steelyard.preprocessing.relations import Relations
from steelyard.steps.run import Run

SPELLINGS = {
    "counted": lambda who: who + 1,
    "card": lambda who: np.random.default_rng(1).integers(10**15, 10**16, who.max() + 1)[who],
    "text": lambda who: [f"p{number}" for number in who],
    "category": lambda who: pd.Categorical([f"p{number}" for number in who]),
    "gaps": lambda who: np.where(np.arange(len(who)) % 50 == 0, np.nan, who),
}


def visits(seed=0, people=300, rare=0.15, flipped=0.0):
    """Rows of people whose label is pure chance. The column `who` is the only trace of them."""
    random = np.random.default_rng(seed)
    who = random.permutation(np.repeat(np.arange(people), random.integers(1, 10, people)))
    label = (random.random(people) < rare)[who] ^ (random.random(len(who)) < flipped)
    return pd.DataFrame({"who": who, "x": random.normal(size=len(who)), "label": label})


def run_of(table, **settings):
    return start_run(table, target="label", **{"test_size": 0.25} | settings)


def entities(table, **settings):
    return Relations(run_of(table, **settings).data).entities


def straddling(values, held):
    values = pd.Series(values)
    return set(values[held].dropna()) & set(values[~held])


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("seed", range(3))
def test_an_entity_under_any_name_stays_on_one_side_and_stays_a_feature(spelling, seed):
    table = visits(seed)
    table["who"] = SPELLINGS[spelling](table["who"].to_numpy())
    run = run_of(table, validation_size=0.15)
    assert not straddling(table["who"], run.split.held_out)
    assert not straddling(table["who"], run.split.validation)
    assert run.split.held_out.mean() == pytest.approx(0.25, abs=0.03)
    assert "who" in run.transform.features
    for fold in Relations(run.data).splitter().folds(5, np.random.default_rng(0)):
        assert not straddling(table["who"], fold.test)


@pytest.mark.parametrize(("people", "rare", "flipped"), [(60, 0.2, 0), (2000, 0.02, 0), (300, 0.3, 0.08)])
def test_few_people_rare_labels_and_noisy_labels(people, rare, flipped):
    for seed in range(5):
        assert entities(visits(seed, people, rare, flipped)) == ["who"]


def test_chance_labels_give_chance_scores():
    table = visits(people=600, rare=0.3)
    result = steelyard.balance(table, "label", test_size=0.25, enforce=False, method="duplicate")
    forest = RandomForestClassifier(30, random_state=0).fit(result.table[["who", "x"]], result.table["label"])
    assert roc_auc_score(result.test["label"], forest.predict_proba(result.test[["who", "x"]])[:, 1]) < 0.62
    assert any("'who' seem to be about one subject" in note for note in result.report["notes"])


@pytest.mark.parametrize("evidence", ["name", "profile", "waves"])
def test_an_entity_whose_label_varies(evidence):
    table = visits(flipped=0.5)
    random = np.random.default_rng(0)
    assert entities(table) == []
    if evidence == "name":
        assert entities(table.rename(columns={"who": "Subject"})) == ["Subject"]
        return
    if evidence == "profile":
        table["sex"] = random.choice(["f", "m"], 300)[table["who"]]
        table["born"] = random.integers(1940, 2000, 300)[table["who"]]
    else:
        table["visit"] = table.groupby("who").cumcount()
    assert entities(table) == ["who"]


@pytest.mark.parametrize("seed", range(10))
def test_ordinary_features_are_no_entities(seed):
    random = np.random.default_rng(seed)
    size = int(random.choice([200, 1000, 5000]))
    age = random.normal(50, 15, size).round()
    city = random.integers(size // 10, size=size)
    risk = (age - 65) / (0.01 if seed % 2 else 8) + random.normal(0, 0.7, size)[city]
    table = pd.DataFrame(
        {
            "age": age,
            "age_squared": age**2,
            "decade": age // 10,
            "retired": age > 66,
            "city": [f"c{number}" for number in city],
            "income": random.lognormal(5, 0.5, size).round(),
            "label": risk + random.logistic(size=size) > 0,
        }
    )
    assert entities(table) == []


def test_the_setting_overrules_the_rows():
    table = visits().assign(ward=lambda rows: rows.index % 8)
    assert straddling(table["who"], run_of(table, entity=[]).split.held_out)
    run = run_of(table, entity="ward")
    assert not straddling(table["ward"], run.split.held_out)
    assert "ward" in run.transform.features
    with pytest.raises(steelyard.SettingsError, match="no column 'wart'"):
        entities(table, entity="wart")


def test_a_placeholder_is_no_one():
    table = visits()
    guests = blobs(0, (1500, 200), 1).rename(columns={"x0": "x"})
    table = pd.concat([table, guests.assign(who=-1, label=guests["label"] == "c1")], ignore_index=True)
    held = run_of(table).split.held_out
    assert straddling(table["who"], held) == {-1}


def test_crossed_entities_do_not_join_all_rows():
    table = visits().assign(patient=lambda rows: np.random.default_rng(0).integers(200, size=len(rows)))
    assert len(entities(table)) == 1
    assert run_of(table).split.held_out.mean() == pytest.approx(0.25, abs=0.03)


def test_a_split_by_time_says_what_it_does_not_keep_together():
    table = visits().rename(columns={"who": "patient_id"}).assign(day=lambda rows: rows.index)
    run = run_of(table, time="day")
    notes = " ".join([*run.data.notes, *run.split.notes])
    assert "one side" not in notes
    assert "does not keep the rows of 'patient_id' together" in notes


def test_a_test_table_that_shares_an_entity_is_named():
    table = visits()
    (note,) = run_of(table[300:], test_table=table[:300]).split.notes
    assert "of the test table's rows share 'who'" in note


def test_a_column_named_as_id_links_its_rows_even_with_few_values():
    table = visits(people=50, flipped=0.5)
    assert not straddling(table["who"], run_of(table, id="who").split.held_out)


def test_blocks_give_the_split_of_the_whole_table():
    run = run_of(visits().assign(who=lambda rows: "p" + rows["who"].astype(str)))
    frame = run.data.table.first
    blocks = Table.of(frame[:400]) + Table.of(frame[400:].reset_index(drop=True))
    streamed = Run(run.settings).resume(data=replace(run.data, table=blocks))
    np.testing.assert_array_equal(streamed.split.held_out, run.split.held_out)


def test_a_long_table_that_is_sorted_by_class():
    assert entities(visits(people=30_000, rare=0.05).sort_values("label")) == ["who"]
