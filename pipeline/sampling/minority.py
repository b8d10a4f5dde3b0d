"""What a method is given, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Mask, Positions, tally
from ..fidelity.moments import Moments
from ..settings import Oversample
from ..space.cells import Cells, is_sparse
from ..space.points import Points
from ..space.rows import Rows
from ..space.sample import sample_of
from ..space.search import nearest
from ..space.source import Source
from .scores import Pool

POOL_ROWS = 3072  # of other classes

# From seeds to new values, and to the other parents of each; all as row numbers within the class.
Draw = Callable[[Positions, np.random.Generator], tuple[Floats, list[Positions]]]


class Recipe(NamedTuple):
    """A method's two choices: how a point is drawn from a seed, and which rows are seeds."""

    draw: Draw
    seeds: Floats | Mask | None = None  # a weight or a flag for each row; None for all alike
    to_values: Callable[[Floats], Floats] | None = None  # given if the draw is in the pool's normal scores


@dataclass
class Minority:
    """A class that is to grow, within the table that it belongs to."""

    source: Source
    label: int
    positions: Positions
    rows: Rows
    settings: Oversample
    random: np.random.Generator
    training: Source  # the table before any deletion
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.positions)

    def note(self, text: str) -> None:
        self.notes.append(f"Class {self.source.classes[self.label]!r}: {text}.")

    @cached_property
    def values(self) -> Floats:
        """The numbers that may move, in their own units."""
        if not is_sparse(self.rows.values):
            return self.rows.values
        return keep_columns(self.rows.values, ~self.source.scale.flags)

    @cached_property
    def points(self) -> Points:
        return self.source.scale.points(self.rows)

    @cached_property
    def moments(self) -> Moments:
        return Moments.of(self.rows, self.source.scale)

    @cached_property
    def pool(self) -> Pool:
        """The class, ranked among a sample of the other classes in their real proportions."""
        sample, counts = sample_of(self.training), self.training.counts
        others = np.flatnonzero(sample.labels != self.label)
        if len(others) > POOL_ROWS:
            weights = (counts / np.maximum(tally(sample.labels, len(counts)), 1))[sample.labels[others]]
            others = np.sort(others[np.argsort(self.random.random(len(others)) / weights)[:POOL_ROWS]])
        return Pool.of(self.rows, sample.rows.take(others))

    @property
    def centre(self) -> Floats:
        scale = self.source.scale
        return scale.origin(self.values) + self.moments.mean * scale.span

    @property
    def others(self) -> Mask:
        """The table's rows of other classes."""
        return (self.source.labels >= 0) & (self.source.labels != self.label)  # type: ignore[no-any-return]

    def neighbours(self) -> Positions:
        """Each row's k nearest of its class."""
        k = min(self.settings.k, len(self) - 1)
        if k < self.settings.k:
            self.note(f"it has {len(self)} rows, so k is {k} instead of {self.settings.k}")
        return nearest(self.points, self.points, k, np.arange(len(self))).index

    def alien_share(self, k: int) -> Floats:
        """For each row, the share of other classes among its k nearest rows of the table."""
        found = self.source.nearest(self.points, min(k, int(self.source.counts.sum()) - 1), self.positions)
        return (self.source.labels[found.index] != self.label).mean(axis=1)  # type: ignore[no-any-return]


def keep_columns(matrix: Floats, kept: Mask) -> Floats:
    """A sparse matrix with its other columns emptied."""
    cells = Cells(matrix.copy())
    cells.data *= cells.by_column(kept)
    cells.matrix.eliminate_zeros()
    return cells.matrix  # type: ignore[no-any-return]
