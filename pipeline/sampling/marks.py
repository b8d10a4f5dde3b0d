"""Columns that are recorded on a coarse scale, and the marks of that scale.

Synthetic values between the marks would tell a tree which rows are synthetic. It would learn the class from
that, and then miss the real rows, which all lie on the marks.
"""

from functools import reduce

import numpy as np
import pandas as pd

from .. import threads
from ..arrays import Floats, Mask
from ..space.cells import is_sparse
from ..space.rows import Encoded
from ..space.source import Source, span_rows

MOST_MARKS = 256
GLANCE = 1024  # rows that rule out most columns

Marks = dict[int, Floats]  # by column: its different values, in order


def coarse_columns(source: Source) -> Marks:
    """The columns with fractions whose training rows take few values, each twice or more on average."""
    first, training = source.blocks.first, source.labels >= 0
    glance = first.take(np.flatnonzero(training[: first.shape[0]])[:GLANCE]).values
    if is_sparse(glance):
        return {}
    columns = list(_marks(glance, np.flatnonzero(~source.scale.whole).tolist()))
    if not columns:
        return {}

    def of_block(block: Encoded, start: int, among: Mask) -> Marks:
        rows = np.flatnonzero(among)
        spans = threads.spans(len(rows), 4 * span_rows(block)) or [slice(0)]
        return reduce(
            _merged, threads.each(lambda span: _marks(block.take(rows[span]).values, columns), spans)
        )

    found = reduce(_merged, source.blocks.map(of_block, training, only=training))
    return {
        c: marks for c, marks in found.items() if 2 * len(marks) <= source.counts.sum() and (marks % 1).any()
    }


def _marks(values: Floats, columns: list[int]) -> Marks:
    return _few({column: pd.unique(values[:, column]) for column in columns})


def _merged(first: Marks, second: Marks) -> Marks:
    return _few(
        {column: np.union1d(marks, second[column]) for column, marks in first.items() if column in second}
    )


def _few(found: Marks) -> Marks:
    present = {column: values[~np.isnan(values)] for column, values in found.items()}
    return {column: np.sort(values) + 0.0 for column, values in present.items() if len(values) <= MOST_MARKS}
