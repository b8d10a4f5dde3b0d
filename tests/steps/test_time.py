"""Test periods, gaps and late labels, in the split and in the folds."""

import datetime

import numpy as np
import pandas as pd
import pytest
from makers import blobs

import steelyard
from steelyard import DataError, SettingsError
from steelyard.api.balance import start_run
from steelyard.modeling.folds import FoldData
from steelyard.preprocessing.relations import Relations

DAY = pd.Timedelta(days=1)
DAYS = pd.Series(
    pd.Timestamp("2025-01-01") + DAY * np.random.default_rng(1).permutation(np.arange(1000) // 5)
)
FORMS = {
    "datetime": DAYS,
    "zoned": DAYS.dt.tz_localize("Asia/Tokyo"),
    "date": DAYS.dt.date,
    "iso": DAYS.dt.strftime("%Y-%m-%d"),
    "day first": DAYS.dt.strftime("%d.%m.%Y"),
    "category": DAYS.dt.strftime("%Y-%m-%d").astype("category"),
    "number": DAYS.dt.strftime("%Y%m%d").astype(int),
    "milliseconds": (DAYS - pd.Timestamp(0)) // pd.Timedelta(milliseconds=1),
}


def events(days=DAYS):
    return blobs(0, (850, 150)).assign(day=days)


def statuses(table, **settings):
    """Each input row's status in the lineage."""
    result = steelyard.balance(table, "label", time="day", method="none", overlap="off", **settings)
    assert sorted(result.lineage["source_row"]) == list(range(len(table)))
    return result.lineage.sort_values("source_row")["status"].to_numpy(), result


def run_of(table, **settings):
    return start_run(table, target="label", time="day", **settings)


@pytest.mark.parametrize("form", FORMS)
def test_each_row_is_where_the_calendar_says(form):
    found, result = statuses(events(FORMS[form]), test_from="2025-05-01", gap="10d", label_delay="30d")
    periods = [DAYS.max() - 30 * DAY < DAYS, DAYS >= "2025-05-01", DAYS >= "2025-04-21"]
    assert found.tolist() == np.select(periods, ["left out", "test", "left out"], "real").tolist()
    assert (result.report["rows"]["left_out"], result.report["rows"]["set_aside"]) == (200, 0)
    assert result.lineage.query("status == 'left out'")["reason"].nunique() == 2


def test_the_period_is_that_of_the_test_rows():
    run = run_of(events(), test_from=datetime.date(2025, 5, 1), label_delay=datetime.timedelta(days=30))
    assert run.split.period == ("2025-05-01", "2025-06-19")


def test_dates_that_read_two_ways_are_named_as_written():
    run = run_of(events(DAYS.dt.strftime("01/%m/%Y")), test_size=0.25)
    assert run.split.period == ("01/06/2025", "01/07/2025")


def test_a_counter_takes_numbers():
    counter = (DAYS - DAYS.min()).dt.days
    found, _ = statuses(events(counter), test_from=120, gap=10, label_delay=30)
    assert (found == statuses(events(), test_from="2025-05-01", gap="10d", label_delay="30d")[0]).all()


def test_there_is_a_gap_before_the_validation_rows_too():
    found, _ = statuses(events(), test_size=0.2, validation_size=0.1, gap="1w")
    for earlier, later in [("real", "validation"), ("validation", "test")]:
        assert DAYS[found == later].min() - DAYS[found == earlier].max() == 8 * DAY
    assert (found == "validation").sum() == 100


def test_there_is_a_gap_before_a_test_table():
    table = events()
    late = DAYS >= "2025-06-01"
    found, _ = statuses(table[~late], test_table=table[late], gap="3d")
    assert (found == "left out").tolist() == (DAYS[~late] >= "2025-05-29").tolist()


def test_every_fold_has_the_gap_and_no_unsettled_row():
    run = run_of(events(), gap="10d", label_delay="30d", validation_size=0.1)
    folds = Relations(run.data).splitter().folds(4, np.random.default_rng(0))
    assert len(folds) == 4
    for fold in folds:
        inside = FoldData(run.data, fold, run.settings)
        trained = inside.run.dataset.labels >= 0
        assert DAYS[inside.validation].min() - DAYS[trained].max() == 11 * DAY
        assert DAYS[fold.test].min() - DAYS[inside.validation].max() == 11 * DAY
        assert DAYS[fold.test].max() <= DAYS.max() - 30 * DAY


@pytest.mark.parametrize("open_label", [None, "pending", "NULL"])
def test_a_label_that_is_not_final_may_be_missing(open_label):
    table = events()
    table.loc[DAYS > "2025-07-10", "label"] = open_label
    _, result = statuses(table, label_delay="30d")
    assert [item["class"] for item in result.report["classes"]] == ["c0", "c1"]
    assert len(result.table) == 850


@pytest.mark.parametrize(
    ("days", "settings", "error", "words"),
    [
        (DAYS, {"time": None, "gap": "3d"}, SettingsError, "gap needs to know each row's time"),
        (DAYS, {"gap": 3}, SettingsError, "Add a unit, as in 3d"),
        (DAYS, {"gap": "3m"}, SettingsError, "should be like 30d"),
        (DAYS, {"test_from": "2025-02-30"}, SettingsError, "is no date"),
        (DAYS, {"test_from": "2026-01-01"}, DataError, "no test rows.*from 2025-01-01 to 2025-07-19"),
        (DAYS, {"gap": "300d"}, DataError, "gap of 300d, leaves no training rows"),
        (DAYS, {"label_delay": "300d"}, DataError, "covers only 199d"),
        (DAYS, {"label_delay": "3d", "test_table": events()}, SettingsError, "do not go with a test_table"),
        (np.arange(1000), {"gap": "3d"}, SettingsError, "Give a number in its own units"),
        (DAYS.dt.strftime("01/%m/%Y"), {"gap": "3d"}, DataError, "day first or month first"),
    ],
)
def test_refusals(days, settings, error, words):
    with pytest.raises(error, match=words):
        steelyard.balance(events(days), "label", **{"time": "day", "test_size": 0.25} | settings)


def payments(seed, delay):
    """180 days with 1.3% fraud, each case of which is reported after up to `delay` days."""
    random = np.random.default_rng(seed)
    day = random.integers(180, size=20_000)
    known = (random.random(len(day)) < 0.013) & (day + delay * random.uniform(0.5, 1, len(day)) < 180)
    return pd.DataFrame({"x": random.normal(size=len(day)), "day": day, "label": known})


def says_late(table, **settings):
    return any(note.startswith("Labels may be late") for note in run_of(table, **settings).data.notes)


def test_late_labels_are_noticed_and_steady_ones_are_not():
    assert all(says_late(payments(seed, 30)) for seed in range(20))
    assert sum(says_late(payments(seed, 0)) for seed in range(100)) <= 2
    assert not says_late(payments(0, 30), label_delay=30)
