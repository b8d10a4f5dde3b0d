"""Means and variances that can be added and subtracted, so that blocks can be measured separately."""

from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from .._utils import threads
from .._utils.arrays import Codes, Floats, count_codes, safe_divide
from ..preprocessing.dataset import EncodedDataset, chunk_rows
from ..preprocessing.matrix_view import MatrixView
from ..preprocessing.rows import EncodedBlock, Rows
from ..preprocessing.scaler import Scaler


@dataclass(frozen=True)
class Moments:
    """Each number column's count, mean and sum of squared deviations, and each category's counts.

    Missing values are skipped.
    """

    count: Floats
    mean: Floats
    squares: Floats
    tallies: tuple[Floats, ...]

    @staticmethod
    def of(rows: Rows, scaler: Scaler, overwrite: bool = False) -> "Moments":
        """Measure rows after scaling them, in place if `overwrite` is set."""
        columns = zip(rows.codes.T, scaler.levels, strict=True)
        tallies = tuple(count_codes(codes, levels).astype(float) for codes, levels in columns)
        return Moments.of_values(scaler.scaled(rows.values, overwrite), tallies)

    @staticmethod
    def of_values(values: Floats, tallies: tuple[Floats, ...] = ()) -> "Moments":
        """The moments of a matrix's columns as they are. The matrix is overwritten."""
        cells, count = MatrixView(values), np.full(values.shape[1], float(values.shape[0]))
        total = cells.total(cells.data)
        missing = np.isnan(cells.data) if np.isnan(total).any() else None
        if missing is not None:
            cells.data[missing] = 0
            count, total = count - cells.total(missing), cells.total(cells.data)
        mean = safe_divide(total, count)
        cells.data -= cells.by_column(mean)
        if missing is not None:
            cells.data[missing] = 0
        return Moments(count, mean, cells.total(cells.data, cells.data) + cells.zeros() * mean**2, tallies)

    def __add__(self, other: "Moments") -> "Moments":
        return self._merged(other, 1)

    def __sub__(self, other: "Moments") -> "Moments":
        return self._merged(other, -1)

    def repeated(self, times: float) -> "Moments":
        """The moments of `times` copies of the rows."""
        return Moments(
            self.count * times, self.mean, self.squares * times, tuple(t * times for t in self.tallies)
        )

    def _merged(self, other: "Moments", sign: int) -> "Moments":
        """Add or remove rows by the parallel variance formula."""
        count, step = self.count + sign * other.count, other.mean - self.mean
        pull = safe_divide(sign * other.count, count)
        squares = self.squares + sign * other.squares + step**2 * self.count * pull
        tallies = tuple(a + sign * b for a, b in zip(self.tallies, other.tallies, strict=True))
        return Moments(count, self.mean + step * pull, np.maximum(squares, 0), tallies)

    @property
    def shares(self) -> list[Floats]:
        """The share of each level, for each category column."""
        return [safe_divide(counts, counts.sum(keepdims=True)) for counts in self.tallies]

    @property
    def centre(self) -> Floats:
        """The mean of each number, then of each category's indicators scaled by 1/sqrt(2).

        NaN without values.
        """
        indicators = [share / np.sqrt(2) if share.any() else share * np.nan for share in self.shares]
        return np.concatenate([np.where(self.count > 0, self.mean, np.nan), *indicators])

    @property
    def variances(self) -> Floats:
        """Each column's variance, numbers first, dividing by n."""
        categories = [(share * (1 - share)).sum() / 2 for share in self.shares]
        return np.concatenate([safe_divide(self.squares, self.count), categories])

    @property
    def variance(self) -> float:
        """The mean of the columns' variances."""
        return float(self.variances.sum() / max(len(self.count) + len(self.tallies), 1))


def class_moments(dataset: EncodedDataset) -> list[Moments]:
    """The moments of each class. A dataset is read for them only once."""
    return dataset.cached("moments", partial(_measure, dataset))


def _measure(dataset: EncodedDataset) -> list[Moments]:
    scaler, classes = dataset.scaler, len(dataset.classes)

    def summarise(block: EncodedBlock, start: int, labels: Codes) -> list[Moments]:
        def of_class(label: int) -> Moments:
            positions = np.flatnonzero(labels == label)
            spans = threads.spans(len(positions), chunk_rows(block)) or [slice(0)]
            parts = threads.each(
                lambda s: Moments.of(block.take(positions[s]), scaler, overwrite=True), spans
            )
            return reduce(Moments.__add__, parts)

        return [of_class(label) for label in range(classes)]

    parts = dataset.blocks.map(summarise, dataset.labels, only=dataset.labels >= 0, description="Measuring")
    return reduce(add_by_class, parts)


def add_by_class(first: list[Moments], second: list[Moments]) -> list[Moments]:
    """Add two lists of moments, class by class."""
    return [a + b for a, b in zip(first, second, strict=True)]


def moments_by_class(rows: Rows, labels: Codes, dataset: EncodedDataset) -> list[Moments]:
    """The moments of each class among some rows in memory."""
    return [
        Moments.of(rows.take(np.flatnonzero(labels == label)), dataset.scaler, overwrite=True)
        for label in range(len(dataset.classes))
    ]
