"""What an oversampling method is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, count_codes, is_sparse
from ..neighbors.search import nearest, nearest_in
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.matrix_view import MatrixView
from ..preprocessing.rows import Points, Rows
from ..preprocessing.sample import sample_of
from ..settings import OversampleSettings
from ..statistics.moments import Moments
from ..statistics.normal_scores import PooledRanks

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
        sample, counts = sample_of(self.training), self.training.counts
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
