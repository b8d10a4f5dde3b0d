"""Means and variances that can be added and subtracted, so that blocks can be measured separately."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from .._utils import threads
from .._utils.arrays import Codes, Floats, Positions, rows_by_class, run_starts, safe_divide
from ..preprocessing.dataset import EncodedDataset, chunk_rows
from ..preprocessing.rows import EncodedBlock, MatrixView, Rows
from ..preprocessing.scaler import Scaler


@dataclass(frozen=True)
class Moments:
    """Each number column's count, mean and sum of squared deviations, and each category's counts.

    Missing values are skipped. After `stack`, the arrays and properties have a leading axis for the classes.
    """

    count: Floats
    mean: Floats
    squares: Floats
    tallies: Floats  # of every level of every category column, one column after another
    levels: Positions  # how many of them each column has

    @staticmethod
    def of(rows: Rows, scaler: Scaler, overwrite: bool = False) -> "Moments":
        """Measure rows after scaling them, in place if `overwrite` is set."""
        numbers = Moments.of_values(scaler.scaled(rows.values, overwrite))
        levels = scaler.levels
        if not len(levels):
            return numbers
        slots = (rows.codes + run_starts(levels))[rows.codes >= 0]
        return replace(
            numbers, tallies=np.bincount(slots, minlength=levels.sum()).astype(float), levels=levels
        )

    @staticmethod
    def of_values(values: Floats) -> "Moments":
        """The moments of a matrix's columns as they are. The matrix is overwritten."""
        cells = MatrixView(values)
        count = np.full(values.shape[1], float(values.shape[0]))
        total = cells.total(cells.data)
        missing = np.isnan(cells.data) if np.isnan(total).any() else None
        if missing is not None:
            cells.data[missing] = 0
            count = count - cells.total(missing)
            total = cells.total(cells.data)
        mean = safe_divide(total, count)
        cells.data -= cells.by_column(mean)
        if missing is not None:
            cells.data[missing] = 0
        squares = cells.total(cells.data, cells.data) + cells.zeros() * mean**2
        return Moments(count, mean, squares, np.empty(0), np.empty(0, np.int64))

    @staticmethod
    def stack(classes: Sequence["Moments"]) -> "Moments":
        """Join the moments of several classes, so that they can be worked on at once."""
        arrays = zip(*((one.count, one.mean, one.squares, one.tallies) for one in classes), strict=True)
        count, mean, squares, tallies = map(np.array, arrays)
        return Moments(count, mean, squares, tallies, classes[0].levels)

    def pooled(self) -> "Moments":
        """The moments of stacked classes taken together."""
        count = self.count.sum(axis=0)
        mean = safe_divide((self.count * self.mean).sum(axis=0), count)
        squares = (self.squares + self.count * (self.mean - mean) ** 2).sum(axis=0)
        return Moments(count, mean, squares, self.tallies.sum(axis=0), self.levels)

    def __add__(self, other: "Moments") -> "Moments":
        return self._merged(other, 1)

    def __sub__(self, other: "Moments") -> "Moments":
        return self._merged(other, -1)

    def repeated(self, times: float) -> "Moments":
        """The moments of `times` copies of the rows."""
        return Moments(self.count * times, self.mean, self.squares * times, self.tallies * times, self.levels)

    def _merged(self, other: "Moments", sign: int) -> "Moments":
        """Add or remove rows by the parallel variance formula."""
        count = self.count + sign * other.count
        step = other.mean - self.mean
        pull = safe_divide(sign * other.count, count)
        squares = self.squares + sign * other.squares + step**2 * self.count * pull
        tallies = self.tallies + sign * other.tallies
        return Moments(count, self.mean + step * pull, np.maximum(squares, 0), tallies, self.levels)

    def by_category(self, of_levels: Floats) -> Floats:
        """Sum a figure of every level over each category column."""
        return np.add.reduceat(of_levels, run_starts(self.levels), axis=-1)

    @property
    def shares(self) -> Floats:
        """Each level's share of its category column."""
        return safe_divide(self.tallies, self._present)

    @property
    def _present(self) -> Floats:
        return self.by_category(self.tallies).repeat(self.levels, axis=-1)

    @property
    def centre(self) -> Floats:
        """The mean of each number, then of each level's indicator scaled by 1/sqrt(2). NaN without values."""
        indicators = np.where(self._present > 0, self.shares / np.sqrt(2), np.nan)
        return np.concatenate([np.where(self.count > 0, self.mean, np.nan), indicators], axis=-1)

    @property
    def variances(self) -> Floats:
        """Each column's variance, numbers first, dividing by n."""
        shares = self.shares
        categories = self.by_category(shares * (1 - shares)) / 2
        return np.concatenate([safe_divide(self.squares, self.count), categories], axis=-1)

    @property
    def variance(self) -> Floats:
        """The mean of the columns' variances."""
        variances = self.variances
        return variances.sum(axis=-1) / max(variances.shape[-1], 1)  # type: ignore[no-any-return]


def class_moments(dataset: EncodedDataset) -> list[Moments]:
    """The moments of each class. A dataset is read for them only once."""
    return dataset.cached("moments", partial(_measure, dataset))


def _measure(dataset: EncodedDataset) -> list[Moments]:
    scaler = dataset.scaler
    classes = len(dataset.classes)

    def summarise(block: EncodedBlock, start: int, labels: Codes) -> list[Moments]:
        def of_class(positions: Positions) -> Moments:
            spans = threads.spans(len(positions), chunk_rows(block)) or [slice(0)]
            parts = threads.each(
                lambda s: Moments.of(block.take(positions[s]), scaler, overwrite=True), spans
            )
            return reduce(Moments.__add__, parts)

        return list(map(of_class, rows_by_class(labels, classes)))

    parts = dataset.blocks.map(summarise, dataset.labels, only=dataset.labels >= 0, description="Measuring")
    return reduce(add_by_class, parts)


def add_by_class(first: list[Moments], second: list[Moments]) -> list[Moments]:
    """Add two lists of moments, class by class."""
    return [a + b for a, b in zip(first, second, strict=True)]


def moments_by_class(rows: Rows, labels: Codes, dataset: EncodedDataset) -> list[Moments]:
    """The moments of each class among some rows in memory."""
    return [
        Moments.of(rows.take(own), dataset.scaler, overwrite=True)
        for own in rows_by_class(labels, len(dataset.classes))
    ]
