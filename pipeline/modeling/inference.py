"""Run a fitted estimator on new rows: safely after a fork, and quickly for a single row.

The boosters and scikit-learn's boosting use OpenMP, whose threads do not survive a fork. A server that loads
a model and then forks its workers would hang at their first prediction. So models are loaded and run on one
OpenMP thread, and a large batch is shared among Steelyard's own threads, which a forked process makes anew.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from .._utils import threads
from .._utils.arrays import Floats
from . import boosters
from .features import EncodedRows, Features, MatrixKind
from .protocols import LIKELIEST, outputs

# Several threads may call these at once, and gain by it. Of other estimators that is not known.
THREAD_SAFE = ("LGBMClassifier", "XGBClassifier", "HistGradientBoostingClassifier", "RandomForestClassifier")
CHUNK_ROWS = 2**14
PROBED_ROWS = 64


def one_openmp_thread(estimator: Any) -> Any:
    """A context in which the calling thread starts no OpenMP threads for this estimator."""
    return _openmp_for(type(estimator)).limit(limits=1)


@cache
def _openmp_for(kind: type) -> ThreadpoolController:
    """Finding the loaded libraries takes milliseconds, so it is done once for each type of estimator."""
    return ThreadpoolController().select(user_api="openmp")


def predicts_likeliest(estimator: Any) -> bool:
    """Whether an estimator's decisions follow from its outputs, so that no matrix is needed for them."""
    return (type(estimator).__module__.partition(".")[0], type(estimator).__name__) in LIKELIEST


def batch_outputs(estimator: Any, matrix: Any) -> Floats:
    """An estimator's `outputs`, which do not depend on the number of threads."""

    def of_chunk(rows: slice) -> Floats:
        with one_openmp_thread(estimator):
            if len(chunks) == 1:
                return outputs(estimator, matrix)
            return outputs(estimator, matrix.iloc[rows] if isinstance(matrix, pd.DataFrame) else matrix[rows])

    shared = type(estimator).__name__ in THREAD_SAFE and getattr(estimator, "n_jobs", 1) == 1
    chunks = threads.spans(matrix.shape[0], CHUNK_ROWS) if shared else [slice(None)]
    return np.concatenate(threads.each(of_chunk, chunks))


def row_outputs(estimator: Any, features: Features, kind: MatrixKind) -> Callable[[EncodedRows], Floats]:
    """The quickest function that gives an estimator's `outputs` for a few rows.

    A booster spends most of such a call on taking a DataFrame apart, so it is given an array instead. That is
    first tried on some rows, since a custom objective or a subclass can make the results differ.
    """
    general = partial(_through_matrix, estimator, features, kind)
    library = boosters.library_of(estimator)
    if library not in _DIRECT or not type(estimator).__module__.startswith(library):
        return general
    if kind != boosters.KINDS[library] or not features.transform.measured:
        return general
    direct = partial(_DIRECT[library], estimator, features)
    probe = _probe_rows(features)
    found, expected = direct(probe), general(probe)
    return direct if found.shape == expected.shape and np.allclose(found, expected, 0, 1e-12) else general


def _through_matrix(estimator: Any, features: Features, kind: MatrixKind, rows: EncodedRows) -> Floats:
    with one_openmp_thread(estimator):
        return outputs(estimator, features.matrix_of(rows, kind))


def _lightgbm(estimator: Any, features: Features, rows: EncodedRows) -> Floats:
    found = estimator.booster_.predict(features.plain_matrix(rows), num_threads=1)
    return np.asarray(found if found.ndim == 2 else np.array([1 - found, found]).T)


def _xgboost(estimator: Any, features: Features, rows: EncodedRows) -> Floats:
    with one_openmp_thread(estimator):
        return outputs(estimator, features.plain_matrix(rows))


def _catboost(estimator: Any, features: Features, rows: EncodedRows) -> Floats:
    return np.asarray(estimator.predict_proba(features.text_matrix(rows), thread_count=1))


_DIRECT = {"lightgbm": _lightgbm, "xgboost": _xgboost, "catboost": _catboost}


def _probe_rows(features: Features) -> EncodedRows:
    """Random rows within training's ranges and levels."""
    random = np.random.default_rng(0)
    levels = [len(item.levels or ()) for item in features.transform.categories]
    numbers = random.random((PROBED_ROWS, len(features.medians)))
    codes = random.random((PROBED_ROWS, len(levels))) * levels
    return EncodedRows(numbers, codes.astype(np.int32))
