"""Split rows into training and test rows, or into folds, respecting time, groups and duplicates.

Rows labelled -1 take no part.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Codes, Floats, Mask, Positions, count_codes, mask_of
from .._utils.random import sample_each_class

MIN_TRAINING_ROWS = 2  # of each class


class Fold(NamedTuple):
    """The rows that one fold does not train on."""

    test: Mask
    unused: Mask  # rows later than the test rows, which a model of their time could not have seen


@dataclass(frozen=True)
class Splitter:
    """Cuts test rows and folds. With `times`, test rows are later than all training rows.

    Otherwise rows that share a number in `units`, such as a customer's, stay together. With `units` None,
    every row stands alone.
    """

    labels: Codes
    units: Positions | None = None
    times: Floats | None = None

    def holdout(self, share: float, random: np.random.Generator) -> Mask:
        """Choose about `share` of the rows as test rows: the latest, or else that share of each class."""
        if self.times is not None:
            return self._from(self.times, self._cuts(self.times, np.array([1 - share]))[0])
        if self.units is not None:
            return self._whole_units(self.units, share, random)
        quotas = [_quota(size, share) for size in count_codes(self.labels)]
        return mask_of(len(self.labels), sample_each_class(self.labels, quotas, lambda _: random))

    def folds(self, count: int, random: np.random.Generator) -> list[Fold]:
        """Make up to `count` folds, each of which leaves every class enough training rows to oversample."""
        if self.times is None:
            return [Fold(mask, np.zeros_like(mask)) for mask in self._dealt(count, random) if mask.any()]
        cuts = self._cuts(self.times, np.arange(1, count + 1) / (count + 1))
        later = [self._from(self.times, cut) for cut in (*cuts, np.inf)]
        counts = count_codes(self.labels)
        return [
            Fold(start & ~end, end)
            for start, end in pairwise(later)
            if (start & ~end).any()
            and (count_codes(self.labels[~start], len(counts)) >= counts.clip(max=MIN_TRAINING_ROWS)).all()
        ]

    def _from(self, times: Floats, cut: float) -> Mask:
        return np.asarray((self.labels >= 0) & (times >= cut))

    def _cuts(self, times: Floats, shares: Floats) -> Floats:
        """Find the times that have most nearly these shares of the rows before them.

        Equal times stay together.
        """
        moments, counts = np.unique(times[self.labels >= 0], return_counts=True)
        if len(moments) < 2:
            return np.full(len(shares), np.inf)
        before = np.cumsum(counts)[:-1] / counts.sum()
        return np.array([moments[1 + np.abs(before - share).argmin()] for share in shares])

    def _whole_units(self, units: Positions, share: float, random: np.random.Generator) -> Mask:
        """Hold out random units until each class has about its share. The rarest class chooses first."""
        labels, size = self.labels, int(units.max()) + 1
        held, decided = np.zeros(size, bool), np.zeros(size, bool)
        for label in np.argsort(count_codes(labels), kind="stable"):
            rows = np.bincount(units[labels == label], minlength=size)
            open_ = random.permutation(np.flatnonzero((rows > 0) & ~decided))
            quota = _quota(int(rows.sum()), share)
            open_ = open_[np.argsort(rows[open_] > quota / 2, stable=True)]  # large units go last
            total = rows[held].sum() + np.concatenate([[0], np.cumsum(rows[open_])])
            miss = np.abs(total - quota) + np.where(total == 0, rows.sum() / 2, 0)
            miss[1:][rows.sum() - total[1:] < MIN_TRAINING_ROWS] = np.inf
            held[open_[: miss.argmin()]], decided[open_] = True, True
        return held[units] & (labels >= 0)

    def _dealt(self, count: int, random: np.random.Generator) -> list[Mask]:
        """Shuffle the units, sort them by their rarest class, and deal them out to the folds in turn."""
        labels = self.labels
        rows, size = np.flatnonzero(labels >= 0), int(labels.max()) + 1
        counts = count_codes(labels, size)
        unit = (
            np.arange(len(rows))
            if self.units is None
            else np.unique(self.units[rows], return_inverse=True)[1]
        )
        rarest = np.full(unit.max() + 1, size)
        np.minimum.at(rarest, unit, counts.argsort(kind="stable").argsort()[labels[rows]])
        shuffled = random.permutation(len(rarest))
        fold = shuffled[rarest[shuffled].argsort(kind="stable")].argsort()[unit] % count
        masks = []
        for number in range(count):
            held = fold == number
            starved = counts - count_codes(labels[rows[held]], size) < MIN_TRAINING_ROWS
            masks.append(mask_of(len(labels), rows[held & ~np.isin(unit, unit[starved[labels[rows]]])]))
        return masks


def _quota(size: int, share: float) -> int:
    return min(max(int(size * share + 0.5), 1), max(size - MIN_TRAINING_ROWS, 0))
