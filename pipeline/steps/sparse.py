"""Balance a SciPy sparse matrix without making it dense. Its columns are all numbers."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..blocks.table import Table
from ..errors import DataError, SettingsError, listing
from ..sampling.plan import cleaned, planned
from ..settings import Settings
from ..space.cells import Cells
from ..space.rows import Encoded, Rows, Scale
from ..space.source import Source
from ..space.transform import Column, Transform
from ..tables import failures
from ..tables.checks import LARGEST
from ..tables.labels import read_labels, refuse_unusable
from ..tables.roles import named_roles
from .oversample import Balanced, Training
from .run import Outcome
from .split import Split
from .validate import Validated

NAME, TARGET = "the sparse matrix", "y"


@dataclass(frozen=True)
class _Encoded(Transform):
    """Stands for blocks that are arrays already, so that the check, lineage and report read them too."""

    fitted: Scale

    @cached_property
    def numbers(self) -> list[Column]:
        return [Column(position, "numeric") for position in range(len(self.fitted.low))]

    @cached_property
    def scale(self) -> Scale:
        return self.fitted

    def encode(self, frame: Any) -> Encoded:
        return frame  # type: ignore[no-any-return]


def balance_sparse(matrix: Any, target: "pd.Series[Any]", settings: Settings) -> Outcome:
    """The caller enforces the verdict, and reads the rows with `sparse_rows`."""
    if settings.oversample.method == "auto":
        raise SettingsError("Method auto needs a dense table. For a sparse matrix, name a method.")
    if named := named_roles(settings):
        raise SettingsError(f"A sparse matrix's columns are all numbers, so none can be named {named[0][1]}.")
    classes, labels, _ = read_labels(target)
    if (labels < 0).any():
        rows = listing((np.flatnonzero(labels < 0) + 1).tolist(), 3)
        raise DataError(f"y is empty in row {rows}. Give each row a class.")
    refuse_unusable(classes, labels, TARGET, NAME)
    values = _values(matrix)
    real: Any = Table.of(Rows(values, np.empty((len(labels), 0), np.int32)))
    source, clean = Source(real, _scale(values), labels, classes), settings.clean
    plan = planned(source, cleaned(source, clean, settings.seed), clean, settings.oversample, settings.seed)

    data = Validated(NAME, real, {TARGET: "target"}, classes, labels, failures.collect([]))
    transform = _Encoded((Column(TARGET, "target"),), source.scale)
    training, made = Training(data, Split(np.zeros(len(labels), bool)), transform, source), plan.synthesis
    blocks = [block.take(np.arange(block.shape[0])) for block in made.encoded().blocks()]
    drawn: Any = Table.of(Rows.join(blocks) if blocks else real.first.take(np.empty(0, np.int64)))
    balanced = Balanced(training, plan.deletions, drawn, made.labels, cache(made.parents), plan.notes)
    return Outcome(balanced, settings)


def sparse_rows(matrix: Any, balanced: Balanced) -> Any:
    """The kept rows of `matrix`, bit for bit, then the synthetic ones in its type, as CSR."""
    drawn: Any = balanced.synthetic.first
    real, new = (np.flatnonzero(kept) for kept in np.split(balanced.kept, [matrix.shape[0]]))
    synthetic = drawn.values[new].astype(matrix.dtype)
    synthetic.eliminate_zeros()
    rows = sparse.vstack([sparse.csr_array(matrix)[real], synthetic], format="csr")
    # Rebuilt with the narrowest indices that fit, as many estimators refuse 64-bit ones.
    index = np.int32 if max(rows.nnz, *rows.shape) < 2**31 else np.int64
    return sparse.csr_array((rows.data, rows.indices.astype(index), rows.indptr.astype(index)), rows.shape)


def _values(matrix: Any) -> Any:
    if matrix.ndim != 2 or matrix.dtype.kind == "c" or not matrix.shape[1]:
        raise DataError("A sparse matrix needs rows and columns of real numbers.")
    values = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    values.sum_duplicates()
    if not (finite := np.abs(values.data) < LARGEST).all():
        column = values.indices[finite.argmin()]
        raise DataError(f"Column {column} of {NAME} holds NaN or infinity. Replace them with numbers.")
    return values


def _scale(values: Any) -> Scale:
    low, high = values.min(axis=0).toarray().ravel(), values.max(axis=0).toarray().ravel()
    whole = Cells(values).total(np.floor(values.data) < values.data) == 0
    flags = whole & (low == 0) & (high == 1)
    return Scale(low, high, np.full(len(low), np.nan), whole, flags, np.empty(0, np.int64), np.empty(0, bool))
