"""What an oversampling method is given and what it returns, and the draws that several methods share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, count_codes, is_sparse, take_rows
from ..neighbors.search import nearest, nearest_in
from ..preprocessing.dataset import EncodedDataset, sample_of
from ..preprocessing.rows import MatrixView, Points, Rows
from ..settings import OversampleSettings
from ..statistics.moments import Moments
from ..statistics.normal_scores import PooledRanks

# What an oversampling method is given, and what it returns.

POOL_ROWS = 3072  # of other classes

# Takes base rows. Returns a new point for each, and its other parents. Rows are numbered within the class.
Draw = Callable[[Positions, np.random.Generator], tuple[Floats, list[Positions]]]


class SamplingPlan(NamedTuple):
    """A method's two choices: how a point is drawn from a base row, and which rows are base rows."""

    draw: Draw
    base_rows: Floats | Mask | None = None  # a weight or a flag for each row; None uses all equally
    to_values: Callable[[Floats], Floats] | None = None  # only if the draw gives normal scores


@dataclass
class Minority:
    """A class that is to be oversampled, with the dataset that it belongs to."""

    dataset: EncodedDataset
    label: int
    positions: Positions
    rows: Rows
    settings: OversampleSettings
    random: np.random.Generator
    training: EncodedDataset  # the table before any deletion
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.positions)

    def note(self, text: str) -> None:
        """Add a note on this class to the report."""
        self.notes.append(f"Class {self.dataset.classes[self.label]!r}: {text}.")

    @cached_property
    def values(self) -> Floats:
        """The numbers that a method may change, in their own units but with wild values drawn in."""
        if not is_sparse(self.rows.values):
            return self.dataset.scaler.compressed(self.rows.values)
        return keep_columns(self.rows.values, ~self.dataset.scaler.flags)

    @cached_property
    def points(self) -> Points:
        """The rows, scaled for measuring distances."""
        return self.dataset.scaler.points(self.rows)

    @cached_property
    def moments(self) -> Moments:
        """The means and variances of the scaled rows."""
        return Moments.of(self.rows, self.dataset.scaler)

    @cached_property
    def pool(self) -> PooledRanks:
        """The class's rows, ranked among a sample of the other classes in their real proportions."""
        sample = sample_of(self.training)
        counts = self.training.counts
        others = np.flatnonzero(sample.labels != self.label)
        if len(others) > POOL_ROWS:
            weights = (counts / np.maximum(count_codes(sample.labels, len(counts)), 1))[sample.labels[others]]
            others = np.sort(others[np.argsort(self.random.random(len(others)) / weights)[:POOL_ROWS]])
        return PooledRanks.of(self.rows, sample.rows.take(others))

    @property
    def centre(self) -> Floats:
        """The mean of each column of `values`."""
        scaler = self.dataset.scaler
        return scaler.origin(self.values) + self.moments.mean * scaler.span

    @property
    def others(self) -> Mask:
        """Which rows of the dataset are of other classes."""
        return (self.dataset.labels >= 0) & (self.dataset.labels != self.label)  # type: ignore[no-any-return]

    def neighbours(self) -> Positions:
        """Each row's k nearest neighbours within the class."""
        k = min(self.settings.k, len(self) - 1)
        if k < self.settings.k:
            self.note(f"it has {len(self)} rows, so k is {k} instead of {self.settings.k}")
        return nearest(self.points, self.points, k, np.arange(len(self))).index

    def other_class_share(self, k: int) -> Floats:
        """For each row, the share of other classes among its k nearest rows of the table."""
        found = nearest_in(
            self.dataset, self.points, min(k, int(self.dataset.counts.sum()) - 1), self.positions
        )
        return (self.dataset.labels[found.index] != self.label).mean(axis=1)  # type: ignore[no-any-return]


def keep_columns(matrix: Floats, kept: Mask) -> Floats:
    """Copy a sparse matrix, with all but the `kept` columns set to zero."""
    cells = MatrixView(matrix.copy())
    cells.data *= cells.by_column(kept)
    cells.matrix.eliminate_zeros()
    return cells.matrix  # type: ignore[no-any-return]


# The ways of drawing a point that several methods share.


def has_missing(values: Floats) -> bool:
    """Whether a matrix has any NaN."""
    return bool(np.isnan(MatrixView(values).data).any())


def interpolate(start: Floats, end: Floats, u: Floats, missing: bool) -> Floats:
    """Compute `start + u (end - start)`, overwriting `end`. Where only `end` is missing, `start` is kept."""
    end -= start
    step = MatrixView(end)
    step.data *= step.by_row(u)
    if missing:
        np.copyto(end, 0.0, where=np.isnan(end))
    end += start
    return end


def along_line(minority: Minority, partners: Positions, reach: Floats | None = None) -> Draw:
    """SMOTE's step, `x + u (n - x)`, with n one of the base row's `partners`. Short lists are padded with -1.

    `reach` multiplies u for each base row.
    """
    values = minority.values
    missing = has_missing(minority.values)
    choices = (partners >= 0).sum(axis=1)

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        which, u = random.random((2, len(base_rows)))
        chosen = partners[base_rows, (which * choices[base_rows]).astype(np.int64)]
        u = u if reach is None else u * reach[base_rows]
        return interpolate(take_rows(values, base_rows), take_rows(values, chosen), u, missing), [chosen]

    return draw


def in_triangle(minority: Minority) -> Draw:
    """Random-SMOTE's step: `t = a + u1 (b - a)`, then `x + u2 (t - x)`, with a and b two other rows."""
    values = minority.values
    missing = has_missing(minority.values)
    size = len(minority)
    if size == 2:
        minority.note("it has 2 rows, so new rows lie on the line between them")

    def draw(base_rows: Positions, random: np.random.Generator) -> tuple[Floats, list[Positions]]:
        first = random.integers(size - 1, size=len(base_rows))
        second = (first + 1 + random.integers(max(size - 2, 1), size=len(base_rows))) % (size - 1)
        a = (base_rows + 1 + first) % size
        b = (base_rows + 1 + second) % size
        u1, u2 = random.random((2, len(base_rows)))
        start = take_rows(values, a)
        end = take_rows(values, b)
        if missing:
            np.copyto(start, end, where=np.isnan(start))
        return interpolate(take_rows(values, base_rows), interpolate(start, end, u1, missing), u2, missing), [
            a,
            b,
        ]

    return draw
