"""Run a fitted estimator on new rows in a way that is safe after a fork.

The boosters and scikit-learn's boosting use OpenMP, whose threads do not survive a fork. A server that loads
a model and then forks its workers would hang at their first prediction. So models are loaded and run on one
OpenMP thread, and a large batch is shared among Steelyard's own threads, which a forked process makes anew.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from .._utils import threads
from .._utils.arrays import Codes, Floats
from .protocols import LIKELIEST, outputs, own_decisions

# Several threads may call these at once, and gain by it. Of other estimators that is not known.
THREAD_SAFE = ("LGBMClassifier", "XGBClassifier", "HistGradientBoostingClassifier", "RandomForestClassifier")
CHUNK_ROWS = 2**14


@contextmanager
def one_openmp_thread(estimator: Any) -> Iterator[None]:
    """Have the calling thread start no OpenMP threads for this estimator.

    threadpoolctl's own `limit` takes as long as a small model's prediction.
    """
    kind: type = type(estimator)
    libraries = _openmp_libraries(kind)
    counts = [library.get_num_threads() for library in libraries]
    for library in libraries:
        library.set_num_threads(1)
    try:
        yield
    finally:
        for library, count in zip(libraries, counts, strict=True):
            library.set_num_threads(count)


@cache
def _openmp_libraries(kind: type) -> list[Any]:
    """Finding the loaded libraries takes milliseconds, so it is done once for each type of estimator."""
    return list(ThreadpoolController().select(user_api="openmp").lib_controllers)


def estimators_decisions(estimator: Any, found: Floats, matrix: Callable[[], Any]) -> Codes:
    """The class numbers that an estimator decides on. The matrix is made only if its outputs do not tell."""
    if (type(estimator).__module__.partition(".")[0], type(estimator).__name__) in LIKELIEST:
        return np.asarray(found.argmax(axis=1), np.int32)
    with one_openmp_thread(estimator):
        return own_decisions(estimator, matrix(), found)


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
