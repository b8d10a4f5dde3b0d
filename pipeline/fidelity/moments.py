"""Per-class summaries that add and subtract, so that blocks can be measured apart."""

from dataclasses import dataclass
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np

from .. import threads
from ..arrays import Codes, Floats, tally
from ..space.cells import Cells
from ..space.rows import Encoded, Rows, Scale
from ..space.source import Source, span_rows


def ratio(top: Floats, bottom: Floats) -> Floats:
    """`top / bottom`, and 0 where the bottom is not positive."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


@dataclass(frozen=True)
class Moments:
    """Count, mean and squared deviations of each scaled number, and category tallies. Gaps are skipped."""

    count: Floats
    mean: Floats
    squares: Floats
    tallies: tuple[Floats, ...]

    @staticmethod
    def of(rows: Rows, scale: Scale, overwrite: bool = False) -> "Moments":
        cells = Cells(scale.scaled(rows.values, overwrite))
        count = np.full(rows.shape[1], float(len(rows)))
        total = cells.total(cells.data)
        gaps = np.isnan(cells.data) if np.isnan(total).any() else None
        if gaps is not None:
            cells.data[gaps] = 0
            count, total = count - cells.total(gaps), cells.total(cells.data)
        mean = ratio(total, count)
        cells.data -= cells.by_column(mean)
        if gaps is not None:
            cells.data[gaps] = 0
        tallies = tuple(
            tally(codes, levels).astype(float)
            for codes, levels in zip(rows.codes.T, scale.levels, strict=True)
        )
        return Moments(count, mean, cells.total(cells.data, cells.data) + cells.zeros() * mean**2, tallies)

    def __add__(self, other: "Moments") -> "Moments":
        return self._merged(other, 1)

    def __sub__(self, other: "Moments") -> "Moments":
        return self._merged(other, -1)

    def repeated(self, times: float) -> "Moments":
        """The moments of so many copies of the rows."""
        return Moments(
            self.count * times, self.mean, self.squares * times, tuple(t * times for t in self.tallies)
        )

    def _merged(self, other: "Moments", sign: int) -> "Moments":
        count, step = self.count + sign * other.count, other.mean - self.mean
        pull = ratio(sign * other.count, count)
        squares = self.squares + sign * other.squares + step**2 * self.count * pull
        tallies = tuple(a + sign * b for a, b in zip(self.tallies, other.tallies, strict=True))
        return Moments(count, self.mean + step * pull, np.maximum(squares, 0), tallies)

    @property
    def shares(self) -> list[Floats]:
        return [ratio(counts, counts.sum(keepdims=True)) for counts in self.tallies]

    @property
    def centre(self) -> Floats:
        """Means, NaN where the class has no values. Categories are indicators scaled by 1/sqrt(2)."""
        indicators = [share / np.sqrt(2) if share.any() else share * np.nan for share in self.shares]
        return np.concatenate([np.where(self.count > 0, self.mean, np.nan), *indicators])

    @property
    def variances(self) -> Floats:
        """One per column, numbers first, divided by n."""
        categories = [(share * (1 - share)).sum() / 2 for share in self.shares]
        return np.concatenate([ratio(self.squares, self.count), categories])

    @property
    def variance(self) -> float:
        return float(self.variances.sum() / max(len(self.count) + len(self.tallies), 1))


_measured: WeakKeyDictionary[Source, list[Moments]] = WeakKeyDictionary()


def measure(source: Source) -> list[Moments]:
    """The moments of each class. A source is read for them once."""
    if source not in _measured:
        _measured[source] = _measure(source)
    return _measured[source]


def _measure(source: Source) -> list[Moments]:
    scale, classes = source.scale, len(source.classes)

    def summarise(block: Encoded, start: int, labels: Codes) -> list[Moments]:
        def of_class(label: int) -> Moments:
            positions = np.flatnonzero(labels == label)
            spans = threads.spans(len(positions), span_rows(block)) or [slice(0)]
            parts = threads.each(lambda s: Moments.of(block.take(positions[s]), scale, overwrite=True), spans)
            return reduce(Moments.__add__, parts)

        return [of_class(label) for label in range(classes)]

    parts = source.blocks.map(summarise, source.labels, only=source.labels >= 0, doing="Measuring")
    return reduce(added, parts)


def added(first: list[Moments], second: list[Moments]) -> list[Moments]:
    return [a + b for a, b in zip(first, second, strict=True)]


def by_class(rows: Rows, labels: Codes, source: Source) -> list[Moments]:
    """The moments of each class among rows in memory."""
    return [
        Moments.of(rows.take(np.flatnonzero(labels == label)), source.scale, overwrite=True)
        for label in range(len(source.classes))
    ]
