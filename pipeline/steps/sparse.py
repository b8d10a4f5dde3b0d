"""Balance a SciPy sparse matrix without making it dense. It needs no table: its columns are all numbers."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Codes, Positions
from ..blocks.table import Table
from ..errors import DataError, SettingsError
from ..sampling.plan import cleaned, planned
from ..settings import Settings
from ..space.cells import Cells, stack
from ..space.rows import Encoded, Rows, Scale
from ..space.source import Source
from ..tables.checks import LARGEST
from .check import measured


def balance_sparse(
    matrix: Any, labels: Codes, classes: list[Any], settings: Settings
) -> tuple[Any, Positions]:
    """The balanced rows as CSR, and for each the input row that it is or that seeded it."""
    if settings.oversample.method == "auto":
        raise SettingsError("Method auto needs a dense table. For a sparse matrix, name a method.")
    values = csr_array(matrix, dtype=np.float64, copy=True)
    values.sum_duplicates()
    if not (finite := np.abs(values.data) < LARGEST).all():
        raise DataError(
            f"Column {values.indices[finite.argmin()]} of the sparse matrix holds NaN or infinity."
        )
    rows: Encoded = Rows(values, np.empty((len(labels), 0), np.int32))
    source = Source(Table.of(rows), _scale(values), labels, classes)
    plan = planned(
        source,
        cleaned(source, settings.clean, settings.seed),
        settings.clean,
        settings.oversample,
        settings.seed,
    )
    made, deleted, size = plan.synthesis, plan.deletions.rows, len(labels)
    blocks = [block.take(np.arange(block.shape[0])).values for block in made.encoded().blocks()]
    if settings.check.enforce:
        synthetic = replace(source, blocks=made.encoded(), labels=made.labels)
        measured(source, synthetic, deleted, settings).enforce()
    kept = np.setdiff1d(np.arange(size + len(made)), deleted)
    real, new = kept[kept < size], kept[kept >= size] - size
    parts = [csr_array(matrix)[real], *([stack(blocks)[new].astype(matrix.dtype)] if blocks else [])]
    table: Any = stack(parts)
    table.eliminate_zeros()
    return table, np.concatenate([real, made.parents()[new, 0]])


def _scale(values: Any) -> Scale:
    low, high = values.min(axis=0).toarray().ravel(), values.max(axis=0).toarray().ravel()
    whole = Cells(values).total(np.floor(values.data) < values.data) == 0
    return Scale(
        low, high, np.full(len(low), np.nan), whole, whole & (low == 0) & (high == 1), np.empty(0, np.int64)
    )
