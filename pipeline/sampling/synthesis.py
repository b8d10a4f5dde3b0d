"""The synthetic rows of every class, as a table whose blocks are drawn only when they are read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from .._utils import threads
from .._utils.arrays import Codes
from ..blocks.table import Columns, Engine, Partition, Table
from ..preprocessing.rows import EncodedBlock, Rows
from .class_sampler import PARENTS, ClassSampler

Block = TypeVar("Block")

CHUNKS_PER_PART = 16


class Chunk(NamedTuple):
    """A span of one class's synthetic rows."""

    sampler: ClassSampler
    span: slice

    @property
    def size(self) -> int:
        """The number of rows."""
        return int(self.span.stop - self.span.start)


@dataclass(frozen=True)
class SyntheticRows:
    """All synthetic rows, class by class. They are drawn anew, and alike, each time that they are read."""

    samplers: tuple[ClassSampler, ...]
    engine: Engine

    def __len__(self) -> int:
        return sum(sampler.count for sampler in self.samplers)

    @property
    def chunks(self) -> list[Chunk]:
        """Every chunk of every class, in order."""
        return [Chunk(sampler, chunk) for sampler in self.samplers for chunk in sampler.chunks]

    @property
    def labels(self) -> Codes:
        """Each row's class number."""
        return np.repeat(
            np.array([sampler.label for sampler in self.samplers], np.int32),
            [sampler.count for sampler in self.samplers],
        )

    def table(self, make: Callable[[Sequence[Chunk]], Block]) -> Table[Block]:
        """The rows as a lazy table, whose blocks `make` builds from consecutive chunks."""

        def read(batch: Sequence[Chunk], columns: Columns) -> list[Block]:
            return [make(batch)]

        parts = (Partition(sum(p.size for p in batch), partial(read, batch)) for batch in self._batches())
        return Table(tuple(parts), self.engine)

    def encoded(self) -> Table[EncodedBlock]:
        """The rows as a lazy table of arrays."""
        return self.table(_rows)

    def parents(self) -> Codes:
        """Each row's parents as positions in the table: the base row first, padded with -1."""
        return np.concatenate([np.empty((0, PARENTS), np.int32), *self.engine(_parents, self._batches())])

    def _batches(self) -> list[list[Chunk]]:
        chunks = self.chunks
        return [chunks[span] for span in threads.spans(len(chunks), CHUNKS_PER_PART)]


def _rows(chunks: Sequence[Chunk]) -> EncodedBlock:
    return Rows.join(threads.each(lambda chunk: chunk.sampler.rows(chunk.span), chunks))


def _parents(chunks: Sequence[Chunk]) -> Codes:
    parts = threads.each(
        lambda chunk: chunk.sampler.in_table(chunk.sampler.sample(chunk.span).parents), chunks
    )
    return np.concatenate(parts).astype(np.int32)
