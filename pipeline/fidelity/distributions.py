"""How far each column's distribution in a class has moved."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..arrays import Floats, Mask
from ..settings import Check
from ..space.cells import is_sparse
from ..space.rows import Rows
from ..space.sample import sample_of
from ..space.source import Source

SMALL_CLASS = 100  # rows below which the tolerance widens, as one row is then a large share
SAMPLING_ERRORS = 2.0  # Kolmogorov's distribution passes this once in 1,500 columns
FEW_VALUES = 32  # a number column with at most these, each seen often, is taken to have no others


@dataclass(frozen=True)
class Distribution:
    """For one class: each column's distance from the real rows, from 0 to 1, and the distance allowed."""

    distances: Floats
    allowed: float


def allowed_distance(rows: int, check: Check) -> float:
    """The tolerance for a class of so many real rows.

    >>> allowed_distance(400, Check()), allowed_distance(25, Check())
    (0.1, 0.2)
    """
    return check.distribution_tolerance * max(1.0, (SMALL_CLASS / rows) ** 0.5)


def compare_distributions(
    real: Source, final: Source, check: Check, stepped: Mask, grown: Mask
) -> list[Distribution]:
    """Each class of `final` against the same class of `real`.

    `stepped` marks the number columns in which a value that no real row has may count as invented.
    `grown` marks the classes that may have rows that `real` lacks.
    """
    before, after = sample_of(real), sample_of(final)
    known, found = known_values(before.rows, stepped), []
    for label, (had, has) in enumerate(zip(real.counts, final.counts, strict=True)):
        was, now = before.of_class(label), after.of_class(label)
        # Chance moves a distribution when it is measured on a sample, and when its class is thinned.
        chance = 1 / len(was) - 1 / had + 1 / len(now) - 1 / has + max(1 / has - 1 / had, 0)
        distances = column_distances(was, now)
        for column, values in known.items():
            cells = now.values[:, column]
            distances[column] = max(distances[column], (~np.isin(cells, values) & (cells == cells)).mean())
        if not grown[label]:  # deleting moves no more than the deleted share, whatever the samples show
            distances = distances.clip(max=round(1 - has / had, 9))
        found.append(Distribution(distances, allowed_distance(had, check) + SAMPLING_ERRORS * chance**0.5))
    return found


def known_values(rows: Rows, among: Mask) -> dict[int, Floats]:
    """The values of the number columns that have few, such as codes and ratings."""
    if is_sparse(rows.values):
        return {}
    first = np.sort(rows.values[: 4 * FEW_VALUES], axis=0)
    found = {}
    for column in np.flatnonzero(among & ((first[1:] > first[:-1]).sum(axis=0) < FEW_VALUES)):
        values, counts = np.unique(rows.values[:, column], return_counts=True)
        if (
            len(values) <= FEW_VALUES
            and len(values) * 4 <= len(rows)
            and (counts == 1).sum() <= len(rows) / 50
        ):
            found[int(column)] = values
    return found


def column_distances(before: Rows, after: Rows, weights: Floats | None = None) -> Floats:
    """The largest difference between two shares of rows, for each column, numbers first.

    For a number, the shares are those up to any one value: the Kolmogorov-Smirnov distance, with missing
    values above all others. For a category they are those of one level, with all new levels as one.
    `weights` are those of the rows `after`.
    """
    weights = np.ones(len(after)) if weights is None else weights
    signed = np.append(np.full(len(before), -1 / len(before)), weights / weights.sum())
    rows, categories = Rows.join([before, after]), []
    for codes in rows.codes.T + 1:
        moved = np.bincount(codes, signed)
        new = np.bincount(codes[: len(before)], minlength=len(moved)) == 0
        categories.append(max(np.abs(moved).max(), moved[new].sum() - _unseen_share(codes[: len(before)])))
    numbers = (_sparse_distances if is_sparse(rows.values) else _dense_distances)(rows.values, signed)
    return np.append(numbers, categories).round(9)


def _unseen_share(codes: Any) -> float:
    """Good and Turing's estimate of how often a further row would have a level that these lack."""
    return float((np.bincount(codes) == 1).sum() / len(codes))


def _dense_distances(values: Floats, signed: Floats) -> Floats:
    values = np.array(values.T, order="C")
    values[np.isnan(values)] = np.inf
    ahead = signed[np.argsort(values, axis=1)].cumsum(axis=1)[:, :-1]
    values.sort(axis=1)
    ahead[values[:, 1:] == values[:, :-1]] = 0
    return np.abs(ahead).max(axis=1, initial=0)  # type: ignore[no-any-return]


def _sparse_distances(matrix: Any, signed: Floats) -> Floats:
    """As for dense values, with one more cell in each column that stands for all of its zeros."""
    cells, width = matrix.tocoo(), matrix.shape[1]
    weights = np.append(signed[cells.row], -np.bincount(cells.col, signed[cells.row], width))
    columns, values = np.append(cells.col, np.arange(width)), np.append(cells.data, np.zeros(width))
    order = np.lexsort((values, columns))
    ahead = np.abs(weights[order].cumsum())  # which returns to 0 at the end of each column
    ahead[:-1][np.diff(values[order]) == 0] = 0
    return np.maximum.reduceat(ahead, np.searchsorted(columns[order], np.arange(width)))
