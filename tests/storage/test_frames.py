"""Frames of other libraries give the rows that pandas gives, and Polars comes back as Polars."""

import pickle
from datetime import date
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal
from repos import loans

import steelyard


class OnlyAStream:
    """Offers nothing but Arrow's stream protocol, and can be read once."""

    def __init__(self, frame):
        self.reader = pa.table(frame).to_reader(64)

    def __arrow_c_stream__(self, requested_schema=None):
        return self.reader.__arrow_c_stream__(requested_schema)


OTHERS = {
    "polars": pl.from_pandas,
    "lazy polars": lambda frame: pl.from_pandas(frame).lazy().filter(pl.col("age") > 0),
    "duckdb": lambda frame: duckdb.from_arrow(pa.table(frame)).filter("age > 0"),
    "arrow batch": pa.RecordBatch.from_pandas,
    "arrow reader": lambda frame: pa.table(frame).to_reader(64),
    "stream": OnlyAStream,
}


def records(frame):
    return pa.table(frame.reset_index(drop=True) if isinstance(frame, pd.DataFrame) else frame).to_pylist()


@pytest.mark.parametrize("library", OTHERS)
def test_any_frame_gives_the_rows_of_pandas(library):
    table, convert = loans(), OTHERS[library]
    expected = steelyard.balance(table, "label", test_size=0.2)
    found = steelyard.balance(convert(table), "label", test_size=0.2)
    for name in ("table", "test", "lineage"):
        rows = getattr(found, name)
        assert isinstance(rows, pl.DataFrame if "polars" in library else pd.DataFrame)
        assert records(rows) == records(getattr(expected, name))
    assert steelyard.diff(convert(table), convert(table.assign(age=table["age"] * 12))).drifted == ["age"]


@pytest.mark.parametrize("library", ["lazy polars", "duckdb", "stream"])
def test_the_estimators_take_lazy_frames(library):
    from sklearn.linear_model import LogisticRegression

    X, y = loans()[["income", "age"]], loans()["label"].to_numpy()
    convert = OTHERS[library]
    balanced = steelyard.Balancer().fit_resample(convert(X), y)[0]
    assert pa.table(balanced).to_pylist() == pa.table(steelyard.Balancer().fit_resample(X, y)[0]).to_pylist()
    model = steelyard.BalancedClassifier(LogisticRegression())
    expected = model.fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.fit(convert(X), y).predict_proba(convert(X)), expected)


def typed_polars():
    table = pl.from_pandas(loans())
    rows = pl.int_range(pl.len())
    return table.with_columns(
        pl.col("region").cast(pl.Enum(["west", "south", "north"])),
        pl.col("label").cast(pl.Categorical),
        pl.col("opened").str.to_date(),
        pl.col("age").cast(pl.UInt8),
        debt=pl.when(rows % 17 == 0).then(float("nan")).otherwise("debt").cast(pl.Float32),
        count=pl.when(rows % 5 > 0).then(rows % 7 + 2**60),
        fee=pl.col("income").cast(pl.Decimal(10, 2)),
        seen=pl.col("opened").str.to_date().cast(pl.Datetime("ms", "Europe/Oslo")),
        owner=pl.when(rows % 9 > 0).then(rows % 2 == 0),
    )


def test_polars_gets_its_real_rows_and_types_back():
    table = typed_polars()
    assert isinstance(table["fee"][0], Decimal)
    assert isinstance(table["opened"][0], date)
    result = pickle.loads(pickle.dumps(steelyard.balance(table, "label", test_size=0.2, validation_size=0.1)))
    assert result.table.schema == table.schema
    real = result.lineage.filter(pl.col("status") == "real")["source_row"]
    assert_frame_equal(result.table[: len(real)], table[real], check_exact=True)
    for rows in (result.test, result.validation):
        assert_frame_equal(rows, table.filter(pl.col("loan_id").is_in(rows["loan_id"].to_list())))
    assert result.set_aside.is_empty()


def test_polars_columns_that_were_scaled_or_read_as_numbers_keep_their_new_type():
    table = pl.from_pandas(loans()).with_columns(pl.col("income").cast(pl.String))
    result = steelyard.balance(table, "label", normalized=True, numeric="income").table
    assert result["age"].dtype.is_float()
    assert (result["income"].min(), result["income"].max()) == pytest.approx((0, 1), abs=0.2)


@pytest.mark.parametrize("library", ["lazy polars", "duckdb"])
def test_releases_and_models_serve_any_frame(artifacts, library):
    release, model = steelyard.load_release(artifacts / "release"), steelyard.load_model(artifacts / "train")
    table = loans(60, seed=1)
    table.loc[7, "income"] = np.inf
    for serve in (model.predict_table, release.apply):
        found, expected = serve(OTHERS[library](table), set_aside=0.1), serve(table, set_aside=0.1)
        assert isinstance(found.table, pl.DataFrame) == isinstance(found.set_aside, pl.DataFrame)
        assert isinstance(found.table, pl.DataFrame) == ("polars" in library)
        assert records(found.table) == records(expected.table)
        assert list(found.set_aside["input_row"]) == [8]
    np.testing.assert_array_equal(model.predict_proba(found.table), model.predict_proba(expected.table))
