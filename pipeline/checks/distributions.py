"""Measure how far each column's distribution has moved within each class."""

from dataclasses import dataclass

import numpy as np

from .._utils.arrays import Floats, Mask, is_sparse
from ..preprocessing.dataset import EncodedDataset, sample_of
from ..preprocessing.rows import Rows
from ..settings import CheckSettings
from ..statistics.distances import column_distances

SMALL_CLASS = 100  # rows below which the tolerance widens, as one row is then a large share
SAMPLING_ERRORS = 2.0  # sampling noise exceeds this many errors in one column out of 1,500
FEW_VALUES = 32  # a number column with at most these, each seen often, is taken to have no others


@dataclass(frozen=True)
class Distribution:
    """For one class: each column's distance from the real rows, from 0 to 1, and the distance allowed."""

    distances: Floats
    allowed: float


def allowed_distance(rows: int, check: CheckSettings) -> float:
    """The distribution tolerance for a class of so many real rows.

    >>> allowed_distance(400, CheckSettings()), allowed_distance(25, CheckSettings())
    (0.1, 0.2)
    """
    return check.distribution_tolerance * max(1.0, (SMALL_CLASS / rows) ** 0.5)


def compare_distributions(
    real: EncodedDataset, final: EncodedDataset, check: CheckSettings, stepped: Mask, grown: Mask
) -> list[Distribution]:
    """Compare each class of `final` with the same class of `real`, on samples.

    `stepped` marks the number columns in which a value that no real row has may count as invented. `grown`
    marks the classes that may have rows which `real` lacks.
    """
    before = sample_of(real)
    after = sample_of(final)
    known = known_values(before.rows, stepped)
    found = []
    for label, (had, has) in enumerate(zip(real.counts, final.counts, strict=True)):
        was = before.of_class(label)
        now = after.of_class(label)
        # Chance moves a distribution when it is measured on a sample, and when its class loses rows.
        chance = 1 / len(was) - 1 / had + 1 / len(now) - 1 / has + max(1 / has - 1 / had, 0)
        distances = _distances(was, now, known) if grown[label] or has != had else np.zeros(real.width)
        if not grown[label]:  # deletion alone cannot move more rows than it deletes
            distances = distances.clip(max=round(1 - has / had, 9))
        found.append(Distribution(distances, allowed_distance(had, check) + SAMPLING_ERRORS * chance**0.5))
    return found


def _distances(was: Rows, now: Rows, known: dict[int, Floats]) -> Floats:
    """Each column's distance, or its share of values that are not `known`, if that is more."""
    distances = column_distances(was, now)
    for column, values in known.items():
        cells = now.values[:, column]
        distances[column] = max(distances[column], (~np.isin(cells, values) & (cells == cells)).mean())
    return distances


def known_values(rows: Rows, among: Mask) -> dict[int, Floats]:
    """The distinct values of each number column that has only a few, as codes and ratings do."""
    if is_sparse(rows.values):
        return {}
    first = np.sort(rows.values[: 4 * FEW_VALUES], axis=0)
    found = {}
    for column in np.flatnonzero(among & ((first[1:] > first[:-1]).sum(axis=0) < FEW_VALUES)):
        values, counts = np.unique(rows.values[:, column], return_counts=True)
        few = len(values) <= min(FEW_VALUES, len(rows) / 4)
        if few and (counts == 1).sum() <= len(rows) / 50:
            found[int(column)] = values
    return found
