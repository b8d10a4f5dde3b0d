"""Drift on tables as they arrive: appended to, grouped, with calendars, and with faults in few rows."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from repos import run_stages

import steelyard
from steelyard import DriftError, diff, load_release

FIXTURES = Path(__file__).parents[1] / "fixtures"


def payments(rows, seed):
    random = np.random.default_rng(seed)
    score = random.normal(size=rows).round(3)
    return pd.DataFrame(
        {
            "amount": random.lognormal(3, 1, rows).round(2),
            "score": score,
            "age": random.integers(18, 80, rows),
            "disputed": (random.random(rows) < 0.008).astype(int),
            "channel": random.choice(["web", "app", "phone"], rows, p=[0.6, 0.385, 0.015]),
            "label": np.where(random.random(rows) < 1 / (1 + np.exp(2.5 - 1.5 * score)), "bad", "good"),
        }
    )


def appended(old, batch):
    return pd.concat([old, batch], ignore_index=True)


def some(table, share):
    return np.random.default_rng(7).random(len(table)) < share


def messages(found):
    return {item["column"]: item["message"] for item in found.report["findings"]}


def with_calendar(first, last, seed, rows_a_day=8):
    days = pd.date_range(first, last).repeat(rows_a_day)
    season = 10 - 10 * np.cos(days.day_of_year / 58.1) + np.random.default_rng(seed).normal(0, 2, len(days))
    return payments(len(days), seed).assign(
        date=days.strftime("%Y-%m-%d"),
        year=days.year,
        quarter=days.quarter,
        month=days.month,
        month_name=days.month_name(),
        period=days.strftime("%Y-%m"),
        since_launch=(days - pd.Timestamp("2020-01-01")).days,
        temperature=season.round(1),
    )


@pytest.fixture(scope="module")
def timed(tmp_path_factory):
    """A table, and its release with the latest rows held out."""
    folder = tmp_path_factory.mktemp("timed")
    table = with_calendar("2023-01-01", "2024-03-31", 0, rows_a_day=4)
    table.to_csv(folder / "loans.csv", index=False)
    return table, run_stages(folder, time="date", method="duplicate", overlap="off", enforce=False)


# Which rows are judged


def test_a_broken_fortnight_among_old_rows_stops_the_release(timed, tmp_path):
    old, release = timed
    batch = with_calendar("2024-04-01", "2024-04-30", 1, rows_a_day=4)
    broken = batch.assign(amount=batch["amount"] * 100, age=np.nan)
    appended(old, broken).to_csv(tmp_path / "loans.csv", index=False)
    with pytest.raises(DriftError, match=r"'age': 100% of its values are now missing") as refusal:
        run_stages(tmp_path, time="date", reference=str(release), method="duplicate")
    assert "'amount': the unit seems to have changed" in str(refusal.value)
    found = diff(release, tmp_path / "loans.csv")
    assert (set(found.drifted), found.report["rows"]["judged"]) == ({"age", "amount"}, 120)
    assert "the 120 new rows" in repr(found)
    assert diff(release, appended(old, batch)).drifted == []


def test_an_unchanged_table_has_not_drifted_from_its_release_split_by_time(timed):
    table, release = timed
    found = diff(release, table.sample(frac=1, random_state=0)[table.columns[::-1]])
    assert (found.drifted, found.report["rows"]["unchanged"]) == ([], len(table))
    assert "has no new rows" in repr(found)


def test_the_record_of_rows_is_small(timed):
    table, release = timed
    assert (release / "rows.parquet").stat().st_size < 14 * len(table)


@pytest.mark.parametrize("number", [1, 2, 3])
def test_a_release_of_an_earlier_format_knows_its_rows(number):
    release = load_release(FIXTURES / f"release-{number}")
    rows = pd.concat([release.unbalanced, release.validation, release.test], ignore_index=True)
    old = release.transform.unscaled(rows) if release.normalized else rows
    first, *others = [item.name for item in release.transform.numbers]
    batch = old[:20].assign(**{first: np.nan}, **{name: old[name][20:40].to_numpy() for name in others})
    found = diff(release, appended(old, batch))
    assert (found.report["rows"]["judged"], found.drifted) == (20, [first])


def test_changed_and_removed_rows_are_counted_and_judged():
    old = payments(3000, 0).assign(order_id=np.arange(3000))
    kept = old[100:].copy()
    kept.loc[200:259, "age"] = -999
    found = diff(old, appended(kept, payments(200, 1).assign(order_id=np.arange(3000, 3200))), "label")
    assert "2,840 unchanged, 60 changed, 100 removed" in repr(found)
    assert messages(found) == {"age": "in the rows that are not new, -999 is now in 2.1% of rows, against 0%"}
    assert diff(old, old[old["channel"] != "app"], "label").drifted == ["channel"]


def test_a_sliding_year_has_not_drifted():
    table = with_calendar("2023-01-01", "2024-02-29", 0)
    found = diff(table[table["year"] == 2023], table[table["date"] >= "2023-03"], "label")
    assert (found.drifted, found.report["rows"]["removed"]) == ([], 59 * 8)


# Groups


def visits(seed, name, patients=200):
    random = np.random.default_rng(seed)
    patient = np.arange(patients).repeat(20)
    frailty = random.normal(size=patients)[patient]
    return pd.DataFrame(
        {
            name: [f"P{seed}-{number}" for number in patient],
            "age": random.integers(20, 90, patients)[patient],
            "sex": random.choice(["F", "M"], patients)[patient],
            "clinic": random.choice(list("ABCDEF"), patients)[patient],
            "pressure": (130 + 12 * frailty + random.normal(0, 8, len(patient))).round(1),
            "label": (random.random(len(patient)) < 1 / (1 + np.exp(2 - 2 * frailty))).astype(int),
        }
    )


@pytest.mark.parametrize("name", ["patient_id", "x7"])
def test_other_patients_of_one_population_have_not_drifted(name):
    def shuffled(seed):
        return visits(seed, name).sample(frac=1, random_state=seed)

    assert sum(bool(diff(shuffled(seed), shuffled(seed + 100), "label").drifted) for seed in range(25)) <= 1
    new = shuffled(1)
    assert diff(shuffled(0), new.assign(age=new["age"] + 25), "label").drifted == ["age"]
    assert diff(shuffled(0), new.assign(pressure=new["pressure"].mask(some(new, 0.01), 0))).drifted == [
        "pressure"
    ]


def test_a_sentinel_in_one_patient_s_rows_is_a_fault():
    new = visits(1, "patient_id")
    new.loc[:19, "age"] = -999
    assert diff(visits(0, "patient_id"), new, "label").drifted == ["age"]


def test_neighbouring_rows_that_are_alike_count_as_groups():
    def nameless(seed):
        return visits(seed, "x").drop(columns="x")

    assert not any(diff(nameless(seed), nameless(seed + 100), "label").drifted for seed in range(10))


def test_a_grouped_table_s_test_rows_have_not_drifted_from_its_training_rows():
    for seed in range(3):
        result = steelyard.balance(
            visits(seed, "patient_id"), "label", method="none", overlap="off", test_size=0.25
        )
        assert diff(result.table, result.test, "label").drifted == []


# Time


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize(
    ("first", "last"),
    [("2023-01-01", "2024-03-31"), ("2024-01-01", "2024-12-31"), ("2024-01-01", "2024-06-30")],
)
def test_the_next_month_has_not_drifted(first, last, dated, shuffled):
    start = pd.Timestamp(last) + pd.Timedelta(days=1)
    old = with_calendar(first, last, 0)
    new = with_calendar(start, start + pd.offsets.MonthEnd(), 1)
    if not dated:
        old, new = (table.drop(columns="date") for table in (old, new))
    found = diff(old.sample(frac=1, random_state=0) if shuffled else old, new, "label")
    assert messages(found) == {}
    assert {"month", "since_launch"} <= set(found.report["moving"])


def test_a_counter_in_a_shuffled_table_may_count_on():
    old, new = (
        with_calendar(*days, seed)[["amount", "since_launch", "label"]].sample(frac=1, random_state=0)
        for seed, days in enumerate([("2023-01-01", "2023-12-31"), ("2024-01-01", "2024-01-31")])
    )
    assert diff(old, new, "label").drifted == []


BREAKS = {
    "month 13": ("month", lambda t: t["month"].mask(some(t, 0.1), 13)),
    "January again": ("month", lambda t: 1),
    "no month's name": ("month_name", lambda t: t["month_name"].mask(some(t, 0.1), "unknown")),
    "year of two digits": ("year", lambda t: 24),
    "last year": ("year", lambda t: 2023),
    "reset": ("since_launch", lambda t: t["since_launch"] - t["since_launch"].min()),
    "stopped": ("since_launch", lambda t: t["since_launch"].min()),
    "in hours": ("since_launch", lambda t: t["since_launch"] * 24),
    "sentinel": ("since_launch", lambda t: t["since_launch"].mask(some(t, 0.1), 1900)),
    "Fahrenheit": ("temperature", lambda t: t["temperature"] * 1.8 + 32),
}


@pytest.mark.parametrize("dated", [False, True])
@pytest.mark.parametrize("fault", BREAKS)
def test_a_column_that_moves_with_time_can_break(fault, dated):
    column, change = BREAKS[fault]
    old = with_calendar("2023-01-01", "2024-04-30", 0)
    new = with_calendar("2024-05-01", "2024-05-31", 1).assign(**{column: change})
    if not dated:
        old, new = (table.drop(columns="date") for table in (old, new))
    assert diff(old, appended(old, new), "label").drifted == [column]


@pytest.mark.parametrize("placeholder", ["1970-01-01", "unknown"])
def test_a_placeholder_among_dates_is_found(placeholder):
    old = with_calendar("2023-01-01", "2024-04-30", 0)[["date", "amount", "label"]]
    new = with_calendar("2024-05-01", "2024-05-31", 1)[old.columns]
    found = diff(old, new.assign(date=new["date"].mask(some(new, 0.1), placeholder)), "label")
    assert f"such as {placeholder!r}" in messages(found)["date"]


def test_dates_that_read_two_ways_are_read_as_the_reference_s():
    old, new = (
        with_calendar(*days, seed).assign(date=lambda t: pd.to_datetime(t["date"]).dt.strftime("%m/%d/%Y"))
        for seed, days in enumerate([("2023-01-01", "2024-04-30"), ("2024-05-01", "2024-05-10")])
    )
    assert messages(diff(old, new, "label")) == {}


def test_a_counter_that_fixes_other_columns_is_no_name_of_a_group():
    old, new = (
        with_calendar(*days, seed).rename(columns={"since_launch": "x7"}).drop(columns="date")
        for seed, days in enumerate([("2023-01-01", "2024-04-30"), ("2024-05-01", "2024-05-31")])
    )
    for table in (old, new):
        table["weekday"] = table["x7"] % 7
        table["rate"] = table["x7"] * 37 % 11
    assert diff(old, new.assign(x7=new["x7"] - new["x7"].min()), "label").drifted == ["x7"]


@pytest.mark.parametrize("key", ["label", "channel", "age"])
def test_the_order_of_a_sorted_file_excuses_nothing(key):
    old, new = (payments(3000, seed).sort_values(key) for seed in (0, 1))
    assert diff(old, new, "label").drifted == []
    assert diff(old, new.assign(score=new["score"] + 0.5), "label").drifted == ["score"]
    assert "channel" in diff(old, new.replace({"channel": {"web": "www"}}), "label").drifted


def test_a_served_month_has_not_drifted(timed):
    new = with_calendar("2024-04-01", "2024-04-30", 1)
    new["label"] = new["label"].mask(some(new, 0.7))
    release = load_release(timed[1])
    assert release.apply(new).report["drift"] == []
    assert [item["column"] for item in release.apply(new.assign(month=13)).report["drift"]] == ["month"]


# Faults in few rows

FAULTS = {
    "sentinel": ("age", lambda t: t["age"].mask(some(t, 0.01), -999), "-999 is now in"),
    "default": ("amount", lambda t: t["amount"].mask(some(t, 0.01), 25), "25 is now in"),
    "thousands": ("amount", lambda t: t["amount"].mask(some(t, 0.01), t["amount"] * 1000), "far above"),
    "thousandths": ("amount", lambda t: t["amount"].mask(some(t, 0.01), t["amount"] / 1000), "far below"),
    "negative": ("amount", lambda t: t["amount"].mask(some(t, 0.01), -t["amount"]), "far below"),
    "infinity": ("score", lambda t: t["score"].mask(some(t, 0.01), np.inf), "are infinite"),
    "fractions": ("age", lambda t: t["age"].mask(some(t, 0.01), t["age"] + 0.5), "are fractions"),
    "gaps": ("score", lambda t: t["score"].mask(some(t, 0.01)), "now missing"),
    "text": ("age", lambda t: t["age"].astype(object).mask(some(t, 0.01), "old"), "such as 'old'"),
    "stuck flag": ("disputed", lambda t: 0, "0 is in 100% of rows"),
    "renamed level": ("channel", lambda t: t["channel"].replace("phone", "call"), "'call'"),
    "capitals": (
        "channel",
        lambda t: t["channel"].mask(some(t, 0.01), t["channel"].str.upper()),
        "'WEB' for 'web'",
    ),
    "vanished level": ("channel", lambda t: t["channel"].replace("phone", "web"), "'phone' is gone"),
    "late labels": ("label", lambda t: t["label"].mask(some(t, 0.7)), "70% of its values are now missing"),
    "reversed": ("score", lambda t: -t["score"], "its relation to the label changed"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found_in_appended_rows(fault):
    column, change, words = FAULTS[fault]
    old = payments(20_000, 0)
    found = diff(old, appended(old, payments(5000, 1).assign(**{column: change})), "label")
    assert found.drifted == [column]
    assert words in messages(found)[column]


def test_a_gentle_shift_is_no_fault():
    new = payments(50_000, 1)
    shifted = new.assign(age=new["age"] + 1, amount=(new["amount"] * 1.1).round(2), score=new["score"] + 0.1)
    assert messages(diff(payments(50_000, 0), shifted, "label")) == {}


def test_a_relation_is_not_judged_without_labels():
    new = payments(3000, 1).assign(score=lambda t: -t["score"])
    for unlabelled in (new.drop(columns="label"), new.assign(label=None)):
        found = diff(payments(3000, 0), unlabelled, "label")
        assert (found.drifted, [item["column"] for item in found.report["not_judged"]]) == ([], ["label"])


def test_another_class_rate_is_not_another_relation():
    new = payments(20_000, 1)
    assert diff(payments(20_000, 0), new[(new["label"] == "bad") | some(new, 0.5)], "label").drifted == [
        "label"
    ]


# Saying what is true


@pytest.mark.parametrize("in_files", [False, True])
def test_one_word_among_number_levels_is_a_level(in_files, tmp_path):
    random = np.random.default_rng(0)
    old = payments(1000, 0).assign(
        children=random.choice(["0", "1", "2", "3+"], 1000, p=[0.5, 0.3, 0.19, 0.01])
    )
    new = payments(300, 1).assign(children=["3+", *random.choice(["0", "1", "2"], 299, p=[0.5, 0.3, 0.2])])
    sides = [old, new]
    if in_files:
        sides = [tmp_path / "old.csv", tmp_path / "new.csv"]
        old.to_csv(sides[0], index=False)
        new.to_csv(sides[1], index=False)
    assert diff(*sides, "label", categorical=["children"]).drifted == []


def test_blanks_and_stray_words_that_the_reference_has_too_are_no_news():
    def table(seed):
        rows = payments(2000, seed)
        remarks = [f"remark {seed} {number}" for number in range(len(rows))]
        return rows.assign(age=rows["age"].astype(str).mask(some(rows, 0.03), "x"), remark=remarks).assign(
            remark=lambda t: t["remark"].mask(some(t, 0.3), " ")
        )

    assert messages(diff(table(0), table(1), "label", carried="remark")) == {}


def test_every_column_is_judged_or_named():
    def table(seed, **more):
        areas = np.random.default_rng(seed).integers(0, 800, 1000) + 1000 * seed
        return payments(1000, seed).assign(area=[f"AB{n} X" for n in areas], order_id=np.arange(1000), **more)

    found = diff(table(0, reason=np.nan), table(1, reason="fraud", extra=1.5), "label")
    skipped = {item["column"] for item in found.report["not_judged"]}
    judged = {item["column"] for item in found.report["columns"]}
    assert skipped | judged == set(table(1, reason=0, extra=0))
    assert {"extra", "order_id"} <= skipped
    assert {"reason", "area"} <= {*found.drifted, *skipped - judged}
    assert messages(found)["reason"] == "0% of its values are now missing, against 100%"
    assert "not judged: 'extra'" in repr(found).splitlines()[0]


def test_a_share_of_a_mostly_empty_column_is_not_called_a_share_of_rows():
    def table(seed, funds):
        errors = np.random.default_rng(seed).choice(
            [None, "funds", "card"], 2000, p=[0.9, funds, 0.1 - funds]
        )
        return payments(2000, seed).assign(error=errors)

    message = messages(diff(table(0, 0.05), table(1, 0.092), "label"))["error"]
    assert re.search(r"'funds' is in 9\d% of its values", message)


@pytest.mark.parametrize(("mean", "factor", "kind"), [(40, 1, "shift"), (200, 1, "shift"), (18, 3, "unit")])
def test_a_count_that_grew_has_not_changed_its_unit(mean, factor, kind):
    def table(seed, pages):
        return payments(1000, seed).assign(pages=np.random.default_rng(seed).geometric(1 / pages, 1000))

    new = table(1, mean)
    found = diff(table(0, 18), new.assign(pages=new["pages"] * factor), "label")
    assert [(item["column"], item["kind"]) for item in found.report["findings"]] == [("pages", kind)]
