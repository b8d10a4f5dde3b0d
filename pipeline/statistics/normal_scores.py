"""Normal scores: each number replaced by the normal quantile of its rank among rows of all classes."""

from dataclasses import dataclass
from functools import cache
from statistics import NormalDist

import numpy as np

from .._utils import threads
from .._utils.arrays import Floats, Positions
from ..preprocessing.rows import Rows

GRID = 4096  # steps in the tables of the normal distribution; importing SciPy for it would double start-up
CELLS = 2**15  # ranked at once, within the cache
MAX_SCORE = 5.0  # the largest score


@cache
def _normal_tables() -> tuple[Floats, Floats]:
    """Tabulate the normal quantile function and the normal distribution function."""
    normal = NormalDist()
    quantiles = [normal.inv_cdf(share) for share in np.linspace(0, 1, GRID + 1).clip(2e-5, 1 - 2e-5).tolist()]
    return np.array(quantiles), np.array(
        [*map(normal.cdf, np.linspace(-MAX_SCORE, MAX_SCORE, GRID + 1).tolist())]
    )


def _interpolate(table: Floats, share: Floats) -> Floats:
    """Linear interpolation in a table whose entries are evenly spaced from share 0 to share 1."""
    return _at(table, np.minimum(np.maximum(share, 0), 1) * GRID)


def _at(table: Floats, place: Floats) -> Floats:
    """A table's values at fractional places."""
    below = place.astype(np.int64)
    start = table.take(below)
    return start + (place - below) * (table.take(below + 1, mode="clip") - start)


def normal_quantile(share: Floats) -> Floats:
    """The standard normal quantiles of shares between 0 and 1."""
    return _interpolate(_normal_tables()[0], share)


def normal_cdf(score: Floats) -> Floats:
    """The share of a standard normal distribution below each score."""
    return _interpolate(_normal_tables()[1], (score + MAX_SCORE) / (2 * MAX_SCORE))


@dataclass(frozen=True)
class PooledRanks:
    """One class's rows followed by a sample of the other classes', ranked together in each column.

    The arrays have one row for each number column.
    """

    rows: Rows
    size: int  # of the class
    ordered: Floats  # each column's values in ascending order, missing ones last
    counts: Positions  # of the values that are not missing
    scores: Floats  # of each row's mid-rank; 0 where the value is missing

    @staticmethod
    def of(own: Rows, others: Rows) -> "PooledRanks":
        """Rank a class's `own` rows among the `others`."""
        rows = Rows.join([own, others])
        values = np.ascontiguousarray(rows.values.T)
        ordered = np.empty_like(values)
        scores = np.empty_like(values)
        counts = (values == values).sum(axis=1)

        def rank(span: slice) -> None:
            # Places count through all columns of the span, one after another.
            order = (
                values[span].argsort(axis=1) + len(rows) * np.arange(span.stop - span.start)[:, None]
            ).ravel()
            ordered[span] = values[span].take(order).reshape(-1, len(rows)) + 0.0
            starts = np.ones(ordered[span].shape, bool)  # of the runs of equal values
            starts[:, 1:] = ordered[span, 1:] != ordered[span, :-1]
            first = np.flatnonzero(starts)
            lengths = np.diff(first, append=len(order))
            (column, place) = np.divmod(first, len(rows))
            count = counts[span][column]
            by_run = normal_quantile((place + lengths / 2) / np.maximum(count, 1)) * (place < count)
            scores[span].ravel()[order] = by_run.repeat(lengths)

        threads.each(rank, threads.spans(len(values), 1 + CELLS // len(rows)), cells=4 * values.size)
        return PooledRanks(rows, len(own), ordered, counts, scores)

    def values_at(self, column: int, scores: Floats, between: bool = False) -> Floats:
        """Turn a column's scores into its real values of that rank, or into values `between` those."""
        ordered = self.ordered[column]
        last = max(self.counts[column] - 1, 0)
        place = np.minimum(np.maximum(normal_cdf(scores) * (last + 1) - 0.5, 0), last)
        return _at(ordered[: last + 1], place) if between else ordered.take(np.rint(place).astype(np.int64))

    def values_of(self, scores: Floats) -> Floats:
        """Turn rows of scores into the real values with those scores, in place. NaN stays."""
        for column, cells in enumerate(scores.T):
            present = cells == cells
            cells[present] = self.values_at(column, cells[present])
        return scores
