"""A sample of each class's rows, chosen by position so that no engine or partitioning can change it."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ..arrays import Codes, Positions
from .cells import is_sparse
from .rows import Rows
from .source import Source

ROWS = (512, 4096)  # per class: on the widest tables, and at most
CELLS = 2**22  # over all classes, unless that would go below ROWS[0]


@dataclass(frozen=True)
class Sample:
    """Rows in table order, with their positions in the table and their class numbers."""

    positions: Positions
    labels: Codes
    rows: Rows

    def of_class(self, label: int) -> Rows:
        return self.rows.take(np.flatnonzero(self.labels == label))


def sample_size(source: Source) -> int:
    """How many rows of each class a sample has at most."""
    width = len(source.scale.low) + len(source.scale.levels)
    first = source.blocks.held
    if isinstance(first, Rows) and is_sparse(first.values):
        return ROWS[1]
    return int(np.clip(CELLS // max(width * len(source.classes), 1), *ROWS))


def sample_positions(labels: Codes, most: int) -> Positions:
    """Up to `most` random rows of each class, in ascending order. Rows labelled -1 are left out."""
    random, picked = np.random.default_rng(0), [np.empty(0, np.int64)]
    for label in np.flatnonzero(np.bincount(labels + 1)[1:]):
        rows = np.flatnonzero(labels == label)
        picked.append(rows if len(rows) <= most else random.choice(rows, most, replace=False))
    return np.sort(np.concatenate(picked))


_samples: WeakKeyDictionary[Source, Sample] = WeakKeyDictionary()


def sample_of(source: Source) -> Sample:
    """The source's sample. It is read once, and shared by rule learning, restoring and the check."""
    if source not in _samples:
        positions = sample_positions(source.labels, sample_size(source))
        _samples[source] = Sample(positions, source.labels[positions], source.rows(positions))
    return _samples[source]
