"""Split rows into training and test rows, or into folds, respecting time, groups and duplicates.

Rows labelled -1 take no part.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Codes, Floats, Mask, Positions, count_codes

MIN_TRAINING_ROWS = 2  # of each class


class Fold(NamedTuple):
    """The rows that one fold does not train on."""

    test: Mask
    unused: Mask  # rows in the gap before the test rows, or later than them, which no model then had


@dataclass(frozen=True)
class Splitter:
    """Cuts test rows and folds. With `times`, test rows are later than all training rows.

    Otherwise rows that share a number in `units`, such as a customer's, stay together. With `units` None,
    every row stands alone.
    """

    labels: Codes
    units: Positions | None = None
    times: Floats | None = None
    gap: float = 0.0  # in the units of `times`

    def holdout(self, share: float, keys: Positions) -> Mask:
        """Hold out about `share` of the rows: those with the lowest `keys` in each class.

        If a row's key depends on that row alone, it stays on its side when the table grows.
        """
        if self.units is not None:
            return self._whole_units(self.units, share, keys)
        held = np.zeros(len(self.labels), bool)
        for label in range(self.labels.max() + 1):
            rows = np.flatnonzero(self.labels == label)
            held[rows[np.argsort(keys[rows])[: _quota(len(rows), share)]]] = True
        return held

    def latest(self, share: float) -> Mask:
        """Hold out about `share` of the rows: the latest."""
        assert self.times is not None
        return self._from(self.times, self._cuts(self.times, np.array([1 - share]))[0])

    def folds(self, count: int, random: np.random.Generator) -> list[Fold]:
        """Make up to `count` folds, each of which leaves every class enough training rows to oversample."""
        if self.times is None:
            return [Fold(mask, np.zeros_like(mask)) for mask in self._dealt(count, random) if mask.any()]
        cuts = self._cuts(self.times, np.arange(1, count + 1) / (count + 1))
        needed = count_codes(self.labels).clip(max=MIN_TRAINING_ROWS)
        folds = []
        for start, end in pairwise([*cuts, np.inf]):
            later = self._from(self.times, end)
            fold = Fold(self._from(self.times, start) & ~later, later | self.gap_before(start))
            trained = count_codes(self.labels[~fold.test & ~fold.unused], len(needed))
            if fold.test.any() and (trained >= needed).all():
                folds.append(fold)
        return folds

    def gap_before(self, start: float) -> Mask:
        """The rows that are left out, as they lie within the gap before held-out rows that `start` then."""
        assert self.times is not None
        return self._from(self.times, start - self.gap) & (self.times < start)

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

    def _whole_units(self, units: Positions, share: float, keys: Positions) -> Mask:
        """Hold out units, by their first row's key, until each class has about its share.

        The rarest class chooses first.
        """
        labels = self.labels
        size = int(units.max()) + 1
        unit_keys = np.zeros(size, np.int64)
        unit_keys[units[::-1]] = keys[::-1]
        held = np.zeros(size, bool)
        decided = np.zeros(size, bool)
        for label in np.argsort(count_codes(labels), kind="stable"):
            rows = np.bincount(units[labels == label], minlength=size)
            undecided = np.flatnonzero((rows > 0) & ~decided)
            quota = _quota(int(rows.sum()), share)
            undecided = undecided[
                np.lexsort((unit_keys[undecided], rows[undecided] > quota / 2))
            ]  # large units go last
            total = rows[held].sum() + np.concatenate([[0], np.cumsum(rows[undecided])])
            miss = np.abs(total - quota) + np.where(total == 0, rows.sum() / 2, 0)
            miss[1:][rows.sum() - total[1:] < MIN_TRAINING_ROWS] = np.inf
            held[undecided[: miss.argmin()]] = True
            decided[undecided] = True
        return held[units] & (labels >= 0)

    def deal(self, count: int, random: np.random.Generator) -> Positions:
        """Give each row one of `count` parts, or -1 if it takes no part. Units stay whole.

        The units are shuffled, sorted by their rarest class, and dealt out in turn.
        """
        rows = np.flatnonzero(self.labels >= 0)
        counts = count_codes(self.labels)
        unit = (
            np.arange(len(rows))
            if self.units is None
            else np.unique(self.units[rows], return_inverse=True)[1]
        )
        rarest = np.full(unit.max() + 1, len(counts))
        np.minimum.at(rarest, unit, counts.argsort(kind="stable").argsort()[self.labels[rows]])
        shuffled = random.permutation(len(rarest))
        parts = np.full(len(self.labels), -1)
        parts[rows] = shuffled[rarest[shuffled].argsort(kind="stable")].argsort()[unit] % count
        return parts

    def _dealt(self, count: int, random: np.random.Generator) -> Iterator[Mask]:
        """Yield each part as test rows, without the units that a class needs in order to be trained on."""
        labels = self.labels
        counts = count_codes(self.labels)
        parts = self.deal(count, random)
        units = np.arange(len(labels)) if self.units is None else self.units
        for number in range(count):
            starved = counts - count_codes(labels[parts == number], len(counts)) < MIN_TRAINING_ROWS
            yield (parts == number) & ~np.isin(units, units[starved[labels] & (labels >= 0)])


def _quota(size: int, share: float) -> int:
    return min(max(int(size * share + 0.5), 1), max(size - MIN_TRAINING_ROWS, 0))
