"""The synthetic rows of every class, as a table whose blocks are drawn when they are read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import threads
from ..arrays import Codes
from ..blocks.table import Columns, Engine, Part, Table
from ..space.rows import Encoded, Rows
from .grower import PARENTS, Grower

Block = TypeVar("Block")

CHUNKS_PER_PART = 16


class Piece(NamedTuple):
    grower: Grower
    chunk: slice

    @property
    def size(self) -> int:
        return int(self.chunk.stop - self.chunk.start)


@dataclass(frozen=True)
class _Making:
    """A part's reader: the rows exist only while someone looks at them."""

    make: Callable[[Sequence[Piece]], Any]
    pieces: Sequence[Piece]

    def __call__(self, columns: Columns) -> Iterable[Any]:
        return [self.make(self.pieces)]


@dataclass(frozen=True)
class Synthesis:
    """All synthetic rows, class by class, not yet drawn."""

    growers: tuple[Grower, ...]
    engine: Engine

    def __len__(self) -> int:
        return sum(made.count for made in self.growers)

    @property
    def pieces(self) -> list[Piece]:
        return [Piece(made, chunk) for made in self.growers for chunk in made.chunks]

    @property
    def labels(self) -> Codes:
        return np.repeat(np.array([g.label for g in self.growers], np.int32), [g.count for g in self.growers])

    def table(self, make: Callable[[Sequence[Piece]], Block]) -> Table[Block]:
        """The rows as a table whose blocks `make` builds from consecutive pieces."""
        parts = (Part(sum(p.size for p in batch), _Making(make, batch)) for batch in self._batches())
        return Table(tuple(parts), self.engine)

    def encoded(self) -> Table[Encoded]:
        return self.table(_rows)

    def parents(self) -> Codes:
        """Each row's parents, as positions in the table, the seed first, padded with -1."""
        return np.concatenate([np.empty((0, PARENTS), np.int32), *self.engine(_parents, self._batches())])

    def _batches(self) -> list[list[Piece]]:
        pieces = self.pieces
        return [pieces[span] for span in threads.spans(len(pieces), CHUNKS_PER_PART)]


def _rows(pieces: Sequence[Piece]) -> Encoded:
    return Rows.join(threads.each(lambda piece: piece.grower.rows(piece.chunk), pieces))


def _parents(pieces: Sequence[Piece]) -> Codes:
    parts = threads.each(lambda piece: piece.grower.in_table(piece.grower.drawn(piece.chunk).parents), pieces)
    return np.concatenate(parts).astype(np.int32)
