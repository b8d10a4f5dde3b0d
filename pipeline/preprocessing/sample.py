"""Sample each class's rows by position, so that no engine or partitioning changes the sample."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.arrays import Codes, Positions, is_sparse, rows_by_class
from .._utils.random import sample_each_class
from .dataset import EncodedDataset
from .rows import Rows

ROWS = (512, 4096)  # per class: on the widest tables, and at most
CELLS = 2**22  # over all classes, unless that would go below ROWS[0]


@dataclass(frozen=True)
class Sample:
    """Rows in table order, with their positions in the table and their class numbers."""

    positions: Positions
    labels: Codes
    rows: Rows

    def of_class(self, label: int) -> Rows:
        """The sampled rows of one class."""
        return self.rows.take(self._by_class[label])

    @cached_property
    def _by_class(self) -> list[Positions]:
        return rows_by_class(self.labels, self.labels.max() + 1)


def sample_size(dataset: EncodedDataset) -> int:
    """The most rows that a sample has of each class. Wide tables get fewer."""
    first = dataset.blocks.in_memory
    if isinstance(first, Rows) and is_sparse(first.values):
        return ROWS[1]
    return int(np.clip(CELLS // max(dataset.width * len(dataset.classes), 1), *ROWS))


def sample_positions(labels: Codes, most: int) -> Positions:
    """Up to `most` random rows of each class, in ascending order. Rows labelled -1 are left out."""
    random = np.random.default_rng(0)
    return sample_each_class(labels, [most] * (labels.max() + 1), lambda _: random)


def sample_of(dataset: EncodedDataset) -> Sample:
    """The dataset's sample. It is read once, and shared by rule learning, restoring and the check."""

    def read() -> Sample:
        positions = sample_positions(dataset.labels, sample_size(dataset))
        return Sample(positions, dataset.labels[positions], dataset.rows(positions))

    return dataset.cached("sample", read)
