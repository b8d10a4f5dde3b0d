import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import asdict
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from imblearn.pipeline import make_pipeline
from scipy import sparse
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import steelyard
from steelyard import Balancer, DataError, FidelityError, SettingsError
from steelyard.api.keywords import settings_from_keywords
from steelyard.sampling.methods import METHODS
from steelyard.settings import Settings

PLAIN = {"method": "smote", "overlap": "off", "restore": False, "enforce": False}


def test_parameters_are_the_settings():
    sections = asdict(Settings())
    defaults = sections["clean"] | sections["oversample"] | sections["check"]
    assert defaults.items() <= Balancer().get_params().items()
    params = Balancer().get_params()
    assert params.pop("random_state") is None
    assert settings_from_keywords(params) == Settings().standalone()


def test_gives_the_rows_of_balance(loans):
    X, y = Balancer(seed=3).fit_resample(loans.drop(columns="label"), loans["label"])
    expected = steelyard.balance(loans, "label", seed=3).table
    pd.testing.assert_frame_equal(X.assign(label=y).iloc[:, 1:], expected.iloc[:, 1:])


def test_pandas_keeps_types_and_real_rows_and_gives_seeds_ids(loans):
    loans.index = loans.index[::-1]
    X, y, before = loans.drop(columns="label"), loans["label"].astype("category"), loans.copy()
    balancer = Balancer()
    new_X, new_y = balancer.fit_resample(X, y)
    rows, real = balancer.source_rows_, balancer.report_["rows"]["kept"]
    pd.testing.assert_frame_equal(new_X[:real], X.iloc[rows[:real]].reset_index(drop=True), check_exact=True)
    pd.testing.assert_series_equal(new_y, y.iloc[rows].reset_index(drop=True))
    assert new_X["loan_id"].tolist() == X["loan_id"].iloc[rows].tolist()
    lineage = balancer.lineage_[: len(rows)]
    assert lineage["source_row"].fillna(lineage["parent_1"]).tolist() == rows.tolist()
    pd.testing.assert_frame_equal(loans, before)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "u1", "?", "O", "U4"])
@pytest.mark.parametrize("method", ["smote", "none"])
def test_arrays_keep_their_type_and_are_the_callers_own(events, dtype, order, method):
    X, y = events()
    X = (X > 0.5 if dtype in ("?", "U4") else 100 + 10 * X).astype(dtype, order=order)
    X.flags.writeable = y.flags.writeable = False
    new_X, new_y = Balancer(method, overlap="off", enforce=False).fit_resample(X, y)
    assert (new_X.dtype, new_y.dtype) == (X.dtype, y.dtype)
    assert np.array_equal(new_X[: len(X)], X)
    assert len(new_X) == len(new_y) == (540 if method == "smote" else 300)
    assert new_X.flags.writeable
    assert new_y.flags.writeable
    assert not np.shares_memory(new_X, X)


def test_whole_numbers_named_numeric_widen_and_are_not_truncated(events):
    X, y = events()
    new = Balancer(numeric=[0]).fit_resample((10 * X).astype(int), y)[0]
    assert (new[:, 0] % 1).any()
    assert not (new[:, 1] % 1).any()


def test_mixed_lists_stay_lists(events):
    X, y = events()
    rows = [[a, round(10 * b), "uv"[c > 0], None if d > 2 else d] for a, b, c, d in X.tolist()]
    new_X, new_y = Balancer(overlap="off").fit_resample(rows, ["ab"[label] for label in y])
    assert new_X[:300] == rows
    assert {tuple(map(type, row[:3])) for row in new_X} == {(float, int, str)}
    assert new_y.count("a") == new_y.count("b") == 270


def test_polars_keeps_exact_types(loans):
    X = pl.from_pandas(loans.drop(columns="label")).with_columns(
        pl.col("opened").cast(pl.Date),
        pl.col("region").cast(pl.String).cast(pl.Enum(["west", "north", "south"])),
        big=pl.Series([None, *(2**62 + 4099 * (n * n % 97) + 1 for n in range(299))]),
        price=pl.Series([Decimal(n * n % 101) / 4 for n in range(300)], dtype=pl.Decimal(9, 2)),
        flag=pl.Series([True, False, None] * 100),
        nan=pl.col("debt").fill_null(float("nan")),
        tags=pl.Series([[1], [2, 3]] * 150),
        nothing=None,
    )
    y = pl.Series("label", loans["label"].tolist(), pl.Categorical)
    balancer = Balancer(overlap="off")
    new_X, new_y = balancer.fit_resample(X, y)
    assert (new_X.schema, new_y.dtype, new_y.name) == (X.schema, y.dtype, "label")
    assert new_X[:300].equals(X)
    assert new_X.null_count().equals(X[balancer.source_rows_].null_count())
    assert new_X["income"].n_unique() > 500


def test_arrow_tables_and_one_column_targets(events):
    X, y = events()
    table = pa.table({"a": X[:, 0], "b": X[:, 1]})
    new_X, new_y = Balancer(overlap="off").fit_resample(table, y[:, None])
    assert (new_X.schema, new_X.num_rows, new_y.shape) == (table.schema, 540, (540, 1))


@pytest.mark.parametrize("names", [["y", "y_", 0, 1.5], pd.MultiIndex.from_product([["a", "b"], [1, 2]])])
def test_any_column_names(events, names):
    X, y = events()
    frame = pd.DataFrame(X, columns=names)
    new = Balancer().fit_resample(frame, y)[0]
    pd.testing.assert_index_equal(new.columns, frame.columns)
    assert np.array_equal(new, Balancer().fit_resample(X, y)[0])


def scattered(events):
    X, y = events(columns=12)
    return np.where(X > 0.8, 10 * X, 0), y


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_matrix])
@pytest.mark.parametrize("dtype", ["f4", "i8", "?"])
def test_sparse_stays_in_its_format(events, kind, dtype):
    X, y = scattered(events)
    matrix, balancer = kind(X.astype(dtype)), Balancer(overlap="off")
    new_X, new_y = balancer.fit_resample(matrix, y)
    assert (type(new_X), new_X.dtype, new_X.shape) == (kind, matrix.dtype, (540, 12))
    assert np.array_equal(new_X.toarray()[:300], X.astype(dtype))
    assert np.array_equal(matrix.toarray(), X.astype(dtype))
    assert np.array_equal(new_y, y[balancer.source_rows_])
    assert balancer.report_["passed"]
    assert balancer.lineage_["status"].value_counts().to_dict() == {"real": 300, "synthetic": 240}


@pytest.mark.parametrize("overlap", ["before", "after"])
@pytest.mark.parametrize("method", [*METHODS, "none"])
def test_sparse_verdict_is_that_of_the_rows_returned(events, method, overlap):
    X, y = scattered(events)
    balancer = Balancer(method, overlap=overlap, enforce=False)
    new_X, new_y = balancer.fit_resample(sparse.csr_array(X), y)
    variance = (new_X.toarray() / np.ptp(X, axis=0))[new_y == 1].var(axis=0).mean()
    assert balancer.report_["fidelity"][-1]["variances"][1]["now"] == pytest.approx(variance)


def test_wide_sparse_is_never_dense():
    X = sparse.random_array((2000, 200_000), density=1e-4, rng=0, format="csr")
    y = np.arange(2000) % 20 == 0
    Balancer(enforce=False).fit_resample(X[:200], y[:200])
    tracemalloc.start()
    new_X, _ = Balancer(enforce=False).fit_resample(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300e6
    assert new_X.nnz < 100 * new_X.shape[0]


@pytest.mark.skipif(pd.__version__ < "3", reason="pandas 2 copies a frame at every step")
def test_an_array_is_not_copied_on_its_way(events):
    X, y = events((99_000, 1000), columns=60)
    Balancer(**PLAIN).fit_resample(X, y)
    tracemalloc.start()
    new_X, _ = Balancer(**PLAIN, threads=1).fit_resample(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < new_X.nbytes + X.nbytes / 2


def test_counts_take_numpy_keys(events):
    X, y = events((200, 40, 20))
    counts = {np.int64(1): np.int64(100), np.int64(2): 60}
    assert np.bincount(Balancer(counts=counts, overlap="off").fit_resample(X, y)[1]).tolist() == [
        200,
        100,
        60,
    ]


def test_labels_that_differ_by_spaces_are_one_class(events):
    X, y = events()
    labels = np.array(["ok", "fraud"], "U6")[y]
    labels[y.argmax()] = "fraud "
    assert set(Balancer().fit_resample(X, labels)[1]) == {"ok", "fraud"}


def test_clones_pickles_and_searches_in_a_pipeline(events):
    X, y = events()
    balancer = Balancer("smote", k=3)
    expected = balancer.fit_resample(X, y)[0]
    stored = pickle.dumps(balancer)
    assert len(stored) < 2000
    for copy in (clone(balancer), pickle.loads(stored)):
        assert not hasattr(copy, "report_")
        assert np.array_equal(copy.fit_resample(X, y)[0], expected)
    grid = {"balancer__method": ["none", "random-smote"], "balancer__k": np.arange(3, 4)}
    search = GridSearchCV(make_pipeline(Balancer(), LogisticRegression()), grid, scoring="recall", cv=3)
    assert search.fit(X, y).best_params_["balancer__method"] == "random-smote"


def test_a_failed_check_raises_unless_asked_not_to(events):
    balancer = Balancer("normal-smote", restore=False)
    with pytest.raises(FidelityError):
        balancer.fit_resample(*events())
    balancer.set_params(enforce=False).fit_resample(*events())
    assert not balancer.report_["passed"]


def test_refusals(events, snapshot):
    X, y = events()
    gapped = sparse.csr_array(np.where(X > 3, np.nan, X))
    messages = []
    for balancer, given in [
        (Balancer(), (pd.DataFrame(X), pd.Series(y)[::-1])),
        (Balancer(), (X, y[1:])),
        (Balancer(), (X, None)),
        (Balancer(), (X, X)),
        (Balancer(), (X[:, 0], y)),
        (Balancer(), (X[:, :, None], y)),
        (Balancer(), (X[:0], y[:0])),
        (Balancer(), (X[:, :0], y)),
        (Balancer(), (np.ma.masked_less(X, 0), y)),
        (Balancer(), (pd.DataFrame(X, columns=list("aabc")), y)),
        (Balancer(), (gapped, y)),
        (Balancer(), (sparse.csr_array(X), np.where(y, None, "a"))),
        (Balancer(categorical=[0]), (sparse.csr_array(X), y)),
        (Balancer("auto"), (sparse.csr_array(X), y)),
        (Balancer(ratio=-1), (X, y)),
    ]:
        with pytest.raises((DataError, SettingsError)) as error:
            balancer.fit_resample(*given)
        messages.append(f"{error.value}\n")
    snapshot("balancer_refusals", "".join(messages))


def test_imports_no_more_of_scikit_learn_than_its_base():
    code = (
        "import sys, sklearn.base; known = set(sys.modules); from steelyard import Balancer;"
        "print([name for name in set(sys.modules) - known if name.startswith(('sklearn', 'numba'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
