"""Tables as people have them, and their right results."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pandera.pandas as pa
import pyarrow
import pytest
from makers import blobs, mixed
from pandas.testing import assert_frame_equal

import steelyard

RANDOM = np.random.default_rng(0)
N = 150


def synthetic(result):
    return result.table.iloc[result.lineage.query("status == 'synthetic'")["output_row"]]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("PassengerId", np.arange(N) * 7, "id"),
        ("n", np.arange(1, N + 1), "id"),
        ("Order No.", RANDOM.permutation(10**6)[:N], "id"),
        ("case", np.arange(N) * 7 % N + 500, "id"),
        ("ref", [f"A-{n}" for n in range(N)], "id"),
        ("paid", RANDOM.permutation(10**6)[:N], "integer"),
        ("income", np.sort(RANDOM.permutation(10**6)[:N]), "integer"),
        ("lipid", RANDOM.random(N), "numeric"),
        ("weight", RANDOM.random(N), "numeric"),
        ("sample_weight", RANDOM.random(N), "weight"),
        ("store_id", RANDOM.integers(100, 110, N), "categorical"),
        ("zip", RANDOM.integers(10_000, 10_009, N), "categorical"),
        ("group_id", np.arange(N) // 3, "group"),
        ("group", ["a", "b"] * (N // 2), "categorical"),
        ("flag", [0.0, 1.0, np.nan] * (N // 3), "categorical"),
        ("day", ["2024-01-31", "2024-02-01"] * (N // 2), "carried"),
        ("day", ["31/01/2024 10:00", "1/2/2024 9:30"] * (N // 2), "carried"),
        ("wait", pd.to_timedelta(np.arange(N), "s"), "carried"),
        ("note", [f"called back on day {n % 100}" for n in range(N)], "carried"),
        ("tags", [["a"], []] * (N // 2), "carried"),
        ("odd", [1, "b", None] * (N // 3), "categorical"),
        ("odd", [1.5, "b", None] * (N // 3), "categorical"),
        ("odd", [1, [2]] * (N // 2), "carried"),
        ("userid", np.arange(N) * 7, "id"),
        ("Phone", 2_025_550_000 + np.arange(N) * 7, "id"),
        ("card_number", 4 * 10**15 + np.arange(N) % 40 * 7, "categorical"),
        ("spend_mobile", np.arange(N) * 70_001, "integer"),
        ("lines_of_code", np.arange(N) % 100 * 7, "integer"),
        ("opened", 2024_01_01 + np.arange(N) % 12 * 100 + np.arange(N) % 28, "carried"),
        ("turnover", 2024_01_01 + np.arange(N) * 7, "integer"),
        ("created_at", 1_700_000_000_000 + np.arange(N) * 7, "carried"),
        ("timestamp", 1.7e9 + np.arange(N) / 7, "carried"),
        ("assets", 1_700_000_000 + np.arange(N) * 7, "integer"),
    ],
)
def test_inferred_role(name, values, role):
    result = steelyard.balance(blobs().assign(**{name: values}), "label", enforce=False)
    assert result.report["roles"][name] == role
    assert synthetic(result)[name].isna().all() == (role == "id")
    assert any("Taken for IDs" in note for note in result.report["notes"]) == (role == "id")


@pytest.mark.parametrize("role", ["id", "carried", "weight", "group"])
def test_columns_out_of_the_distance_steer_nothing(role):
    table = blobs()
    plain = steelyard.balance(table, "label", method="smote").table
    extra = steelyard.balance(table.assign(e=RANDOM.random(N) * 1e6), "label", method="smote", **{role: "E"})
    assert_frame_equal(extra.table.drop(columns="e"), plain, check_exact=True)


def test_units_change_nothing():
    table = blobs()
    plain, scaled = (
        steelyard.balance(t, "label", method="smote") for t in (table, table.assign(x0=table["x0"] * 1e9))
    )
    assert_frame_equal(plain.lineage, scaled.lineage)
    np.testing.assert_allclose(scaled.table["x0"], plain.table["x0"] * 1e9)


def test_codes_named_as_categorical_are_only_those_of_the_class():
    table = blobs().assign(ward=lambda t: np.where(t["label"] == "c1", [10, 90] * (N // 2), 50))
    assert set(synthetic(steelyard.balance(table, "label", categorical="ward"))["ward"]) == {10, 90}


def test_thousands_of_levels():
    table = blobs(sizes=(9000, 600)).assign(shop=[f"s{n}" for n in RANDOM.integers(4000, size=9600)])
    result = steelyard.balance(table, "label", method="smote")
    assert result.report["roles"]["shop"] == "categorical"
    assert set(synthetic(result)["shop"]) <= set(table["shop"])


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(RANDOM.integers(2**64 - 2**30, 2**64 - 1, N, dtype=np.uint64, endpoint=True)),
        pd.Series([2**63 - 1, -(2**63), 0] * (N // 3)),
        pd.Series(RANDOM.integers(2**60, 2**60 + 5, N)),
        pd.Series([2**62 + 1, None, 5] * (N // 3), dtype="Int64"),
        pd.Series([1, None, 9] * (N // 3), dtype="int32[pyarrow]"),
        pd.Series([0.5, None, 2.25] * (N // 3), dtype="Float32"),
        pd.Series(RANDOM.random(N), dtype=np.float16),
        pd.Series([1, None, 9] * (N // 3), dtype=object),
        pd.Series([Decimal("1.25"), None, Decimal("7.10")] * (N // 3)),
        pd.Series(
            [Decimal("1.25"), None, Decimal(7)] * (N // 3), dtype=pd.ArrowDtype(pyarrow.decimal128(6, 2))
        ),
    ],
    ids=lambda values: str(values.dtype),
)
def test_number_types_survive(values):
    table = blobs().assign(v=values)
    out = steelyard.balance(table, "label", overlap="off", enforce=False).table
    assert_frame_equal(out.iloc[:N], table, check_exact=True)
    present = values.dropna().tolist()
    assert all(min(present) <= value <= max(present) for value in out["v"].dropna().tolist())


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_spaces_around_a_label_make_no_third_class(dtype):
    table = blobs()
    untidy = table.assign(label=table["label"].where(table.index % 4 > 0, table["label"] + " ").astype(dtype))
    assert (
        steelyard.balance(untidy, "label")
        .table.astype({"label": "str"})
        .equals(steelyard.balance(table, "label").table)
    )


def test_a_met_ratio_adds_nothing():
    result = steelyard.balance(blobs(), "label", ratio=0.2, overlap="off")
    assert result.table.equals(blobs())
    assert "nothing to add" in result.report["notes"][0]


def test_counts_are_exact():
    def sizes(**settings):
        table = steelyard.balance(blobs(sizes=(500, 60, 20)), "label", overlap="off", **settings).table
        return table["label"].value_counts().sort_index().tolist()

    assert sizes(ratio=0.7) == [500, 350, 350]
    assert sizes(ratio=0.101) == [500, 60, 51]
    assert sizes(counts={"c2": 77, "c0": 600}) == [600, 60, 77]
    assert sizes(counts={"c0": 210, "c2": 90}, undersample=0.1, enforce=False) == [210, 60, 90]


def test_small_and_uniform_classes_are_reported():
    table = blobs(sizes=(60, 4))
    table.loc[table["label"] == "c1", ["x0", "x1", "x2"]] = 3.0
    notes = " ".join(steelyard.balance(table, "label", method="smote").report["notes"])
    assert "k is 3 instead of 5" in notes
    assert "copies" in notes


def test_rows_that_break_a_rule_across_columns_are_drawn_again():
    table = blobs(sizes=(600, 60)).assign(x1=lambda t: t["x0"].abs() + RANDOM.random(len(t)))
    table = table.assign(x1=-table["x1"].where(table.index % 2 == 0, -table["x1"]))
    schema = pa.DataFrameSchema(checks=pa.Check(lambda t: t["x1"].abs() >= t["x0"].abs()))
    free, ruled = (steelyard.balance(table, "label", schema=s).table for s in (None, schema))
    assert (free["x1"].abs() < free["x0"].abs()).mean() > 0.05
    schema.validate(ruled)
    assert ruled["label"].value_counts().nunique() == 1


def test_set_aside_rows_are_accounted_for(tmp_path):
    table = mixed(1).astype({"x0": object})
    table.loc[4, "x0"], table.loc[9, "x1"], table.loc[11, "label"] = "12 kg", np.inf, None
    table.to_csv(tmp_path / "in.csv", index=False)
    for source in (table, tmp_path / "in.csv"):
        result = steelyard.balance(source, "label", set_aside=0.05, test_size=0.2, neighbours=1)
        rows, lines = result.report["rows"], result.lineage
        assert (
            rows["input"] == rows["kept"] + rows["deleted"] + rows["set_aside"] + rows["test"] == len(table)
        )
        assert sorted(lines["source_row"].dropna()) == list(range(len(table)))
        assert lines.query("status == 'set aside'")["source_row"].tolist() == [4, 9, 11]
        assert result.set_aside["input_row"].tolist() == [5, 10, 12]
        assert result.set_aside["x0"][0] == "12 kg"
        assert np.isfinite(result.table[["x0", "x1"]]).all(axis=None)


def test_normalized_is_fitted_on_training_rows_and_does_not_clip():
    table = blobs().assign(constant=4)
    raw, scaled = (steelyard.balance(table, "label", test_size=0.6, normalized=n) for n in (False, True))
    training = table.drop(raw.lineage.query("status == 'test'")["source_row"])["x2"]
    for units, got in ((raw.table, scaled.table), (raw.test, scaled.test)):
        np.testing.assert_allclose(got["x2"], (units["x2"] - training.min()) / np.ptp(training))
        assert (got["constant"] == 0).all()
    assert not scaled.test[["x0", "x1", "x2"]].stack().between(0, 1).all()


def with_cell(column, value, dtype=object):
    table = blobs().astype({column: dtype})
    table.loc[6, column] = value
    return table


FEW_RARE = pa.DataFrameSchema(
    checks=pa.Check(lambda t: (t["label"] == "c0") | ((t["label"] == "c1").mean() < 0.5), name="c1 is rare")
)
DAYS = ["01/02/2024", "02/01/2024", "03/01/2024"] * (N // 3)
REFUSED = {
    "infinity": (3, with_cell("x0", np.inf, float), {}),
    "text in numbers": (3, with_cell("x1", "about 5"), {}),
    "too many to set aside": (3, with_cell("x1", "about 5"), {"set_aside": 0.001}),
    "empty label": (3, with_cell("label", " "), {}),
    "labels by case": (3, with_cell("label", "C1"), {}),
    "class of one": (3, with_cell("label", "c2"), {}),
    "one class": (3, blobs().assign(label="a"), {}),
    "continuous target": (3, blobs().assign(label=np.arange(N) / 4), {}),
    "no rows": (3, blobs().iloc[:0], {}),
    "no features": (3, blobs()[["label"]], {}),
    "twice a name": (3, blobs().set_axis(["a", "a", "b", "label"], axis=1), {}),
    "negative weight": (3, blobs(), {"weight": "x0"}),
    "unmeetable rule": (3, blobs(), {"schema": FEW_RARE}),
    "ambiguous dates": (3, blobs().assign(day=DAYS), {"time": "day", "test_size": 0.3}),
    "one group": (3, blobs().assign(site="a"), {"group": "site", "test_size": 0.3}),
    "test lacks a column": (3, blobs(), {"test_table": blobs(1).drop(columns="x1")}),
    "test has a new class": (3, blobs(), {"test_table": blobs(1, (9, 9, 9))}),
    "no such target": (2, blobs().rename(columns={"label": "labels"}), {}),
    "no such column": (2, blobs(), {"id": "x9"}),
    "two roles": (2, blobs(), {"id": "x0", "numeric": "x0"}),
    "misspelt setting": (2, blobs(), {"metod": "smote"}),
    "bad values": (2, blobs(), {"ratio": 0, "overlap": "first", "seed": True}),
    "unknown class": (2, blobs(), {"counts": {"c7": 500}}),
    "count too low": (2, blobs(), {"counts": {"c1": 5}}),
    "absurd ratio": (2, blobs(), {"ratio": 1e12}),
}


def test_refusals(snapshot):
    messages = []
    for case, (status, table, settings) in REFUSED.items():
        with pytest.raises(steelyard.SteelyardError) as refusal:
            steelyard.balance(table, "label", **settings)
        assert refusal.value.exit_status == status, case
        messages.append(f"## {case}\n{refusal.value}\n")
    snapshot("refusals", "\n".join(messages))


def test_an_output_too_large_for_memory_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr("steelyard._utils.memory.available", lambda: 10**9)
    with pytest.raises(steelyard.SettingsError, match=r"120,000,120 rows and need \d.\d GB"):
        steelyard.balance(blobs(), "label", ratio=1e6)


@pytest.mark.parametrize(
    "values",
    [
        pd.Series([n % 9 * 10**30 for n in range(N)], dtype=object),
        pd.Series([Decimal(n * 10**10) for n in range(N)], dtype=pd.ArrowDtype(pyarrow.decimal128(38, 18))),
    ],
)
def test_numbers_of_many_digits_keep_their_type_and_range(values):
    drawn = synthetic(steelyard.balance(blobs().assign(long=values), "label", enforce=False))["long"]
    assert drawn.dtype == values.dtype
    assert values.min() <= drawn.min() < drawn.max() <= values.max()
    assert drawn.max() > values.max() / 2


def test_empty_integer_column_keeps_its_type():
    table = blobs().assign(none=pd.array([None] * N, "Int64"))
    assert steelyard.balance(table, "label").table["none"].dtype == "Int64"


def test_column_named_nan():
    table = pd.DataFrame({np.nan: np.arange(N) / 7, 1.0: np.arange(N) % 5 == 0})
    assert steelyard.balance(table, 1, overlap="off").table.shape == (240, 2)


def test_frame_that_forbids_duplicate_labels():
    table = blobs().assign(id=np.arange(N)).set_flags(allows_duplicate_labels=False)
    X, y = steelyard.Balancer().fit_resample(table.drop(columns="label"), table["label"])
    assert len(X) == len(y) > N


@pytest.mark.parametrize("convert", [lambda frame: frame, lambda frame: frame.to_arrow()])
def test_polars_and_arrow_integers_with_missing_values_stay_exact(convert):
    import polars as pl

    long, label = [None, *(2**60 + n * 1001 for n in range(1, N))], np.arange(N) % 5 == 0
    words = ["a", "b", None] * (N // 3)
    kinds = {"enum": pl.Enum(["a", "b", "c"]), "category": pl.Categorical}
    frame = pl.DataFrame({"long": long, "enum": words, "category": words, "y": label}, schema_overrides=kinds)
    table = steelyard.balance(convert(frame), "y", overlap="off", enforce=False).table
    assert list(table["long"][1:N]) == long[1:]
    assert list(table["enum"][:2]) == list(table["category"][:2]) == ["a", "b"]
