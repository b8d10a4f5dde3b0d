"""No test row, in a split or in a fold, has a relative among the training rows."""

import numpy as np
import pandas as pd
import pytest
from makers import blobs, compare_with
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

import steelyard
from steelyard.preprocessing.relations import Relations
from steelyard.settings import Settings
from steelyard.steps.validate import validate


def sides(table, **settings):
    result = steelyard.balance(table, "label", enforce=False, test_size=0.25, **settings)
    held = table.index.isin(result.lineage.query("status == 'test'")["source_row"])
    return table[~held], table[held], result.report


def tripled(columns):
    table = blobs(0, (150, 50), columns, apart=0).round(3)
    return pd.concat([table] * 3).sample(frac=1, random_state=0).reset_index(drop=True)


def test_time_comes_before_groups_and_shared_groups_are_counted():
    random = np.random.default_rng(0)
    table = blobs(0, (900, 100)).assign(
        day=random.integers(365, size=1000), shop=random.integers(40, size=1000)
    )
    training, test, report = sides(table, time="day", group="shop")
    assert test["day"].min() > training["day"].max()
    assert len(test) in range(240, 260)
    assert report["rows"]["shared_groups"] == len(set(test["shop"]) & set(training["shop"])) > 30
    assert any("groups have training rows and later test rows" in note for note in report["notes"])


def test_a_supplied_test_table_must_be_later():
    table = blobs().assign(day=np.arange(150) * 2, shop=np.arange(150) % 5)
    settings = {"time": "day", "group": "shop"}
    assert (
        steelyard.balance(table[:120], "label", test_table=table[120:], **settings).report["rows"][
            "shared_groups"
        ]
        == 5
    )
    with pytest.raises(steelyard.DataError, match="not all later"):
        steelyard.balance(table[30:], "label", test_table=table[:30], **settings)


@pytest.mark.parametrize("columns", [1, 4])
def test_copies_stay_on_one_side(columns):
    training, test, report = sides(tripled(columns))
    assert training.merge(test).empty
    assert report["rows"]["on_both_sides"] == 0
    assert test["label"].value_counts().tolist() == pytest.approx([112, 38], abs=3)


def test_copies_give_compare_no_skill():
    settings = Settings().standalone().changed(target="label", repeats=1, trees=20, threads=1)
    assert (
        compare_with(tripled(4), settings.changed(grid={"method": ["duplicate"]})).scores["roc_auc"].mean()
        < 0.6
    )


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_copies_do_not_make_the_calibrated_model_sure(container):
    table = tripled(12)
    model = steelyard.BalancedClassifier(RandomForestClassifier(20, random_state=0))
    model.fit(container(table.drop(columns="label").to_numpy()), table["label"])
    fresh = container(blobs(1, (150, 50), 12, apart=0).drop(columns="label").to_numpy())
    assert model.predict_proba(fresh)[:, 1].std() < 0.1


def test_repeats_among_few_possible_rows_are_chance():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(3, size=(800, 3))).assign(label=random.random(800) < 0.2)
    training, test, _ = sides(table)
    assert len(test.drop_duplicates([0, 1, 2]).merge(training.drop_duplicates([0, 1, 2]), on=[0, 1, 2])) == 27


@pytest.mark.parametrize("name", ["customer_id", "PatientID", "userid", "account_no"])
@pytest.mark.parametrize("spell", [int, "C{:05}".format])
def test_an_id_that_repeats_is_a_group(name, spell):
    table = blobs(0, (1800, 200)).assign(
        **{name: list(map(spell, np.random.default_rng(0).integers(500, size=2000)))}
    )
    training, test, report = sides(table)
    assert report["roles"][name] == "group"
    assert not set(training[name]) & set(test[name])
    assert any(note.startswith("Taken for a group") for note in report["notes"])


def test_groups_ids_and_copies_link_rows_together():
    table = blobs(0, (300, 100)).assign(shop=np.arange(400) // 2, ticket_id=np.arange(400))
    table.loc[2, ["x0", "x1", "x2"]], table.loc[4, "ticket_id"] = table.loc[1, ["x0", "x1", "x2"]], 3
    units = Relations(validate(table, Settings().changed(target="label", group="shop"), None)).units
    assert (len(set(units[:6])), len(set(units))) == (1, 198)


def test_folds_go_forward_in_time():
    table = blobs(0, (500, 100)).assign(day=np.random.default_rng(0).integers(60, size=600))
    settings = Settings().standalone().changed(target="label", time="day", models="logistic", threads=1)
    folds = Relations(validate(table, settings, None)).splitter().folds(5, np.random.default_rng(0))
    assert len(folds) == 5
    for test, unused in folds:
        assert table["day"][~test & ~unused].max() < table["day"][test].min()
    assert len(compare_with(table, settings.changed(grid={"method": ["duplicate"]})).scores) == 5 * 4


def test_the_command_writes_the_test_rows_of_a_period(command):
    blobs(0, (340, 60)).assign(day=np.arange(400)).to_csv("t.csv", index=False)
    command("balance t.csv -t label -o out.csv --time day --test-from 300 --gap 10 --label-delay 20")
    assert pd.read_csv("out.test.csv")["day"].tolist() == list(range(300, 380))
    assert pd.read_csv("out.csv")["day"].max() < 290
