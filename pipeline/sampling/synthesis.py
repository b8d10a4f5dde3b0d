"""Plan the synthetic rows of every class, restored or not."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import threads
from ..arrays import Codes, Positions
from ..blocks.table import Columns, Engine, Part, Table
from ..fidelity.moments import Moments
from ..settings import Oversample
from ..space.rows import Encoded, Rows, Scale
from ..space.source import Source
from .grower import PARENTS, Grower, Inspectors, grower, values_seeded
from .marks import Marks
from .minority import Minority
from .restoring import Restorer
from .streams import generator

Block = TypeVar("Block")

PILOT_CELLS = 2**19  # values on which the stretch is fitted
PILOT_ROWS = 2048  # at the least
CHUNKS_PER_PART = 16
CORRECTIONS_WITH_REDRAWS = 3


class Piece(NamedTuple):
    grower: Grower
    chunk: slice

    @property
    def size(self) -> int:
        return int(self.chunk.stop - self.chunk.start)


class Original(NamedTuple):
    """What restoring gives back."""

    moments: list[Moments]
    marks: Marks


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

    def moments(self, scale: Scale) -> Moments:
        return reduce(Moments.__add__, self.engine(partial(_moments, scale), self._batches(), "Restoring"))

    def _batches(self) -> list[list[Piece]]:
        pieces = self.pieces
        return [pieces[span] for span in threads.spans(len(pieces), CHUNKS_PER_PART)]


def _rows(pieces: Sequence[Piece]) -> Encoded:
    return Rows.join(threads.each(lambda piece: piece.grower.rows(piece.chunk), pieces))


def _parents(pieces: Sequence[Piece]) -> Codes:
    parts = threads.each(lambda piece: piece.grower.in_table(piece.grower.drawn(piece.chunk).parents), pieces)
    return np.concatenate(parts).astype(np.int32)


def _moments(scale: Scale, pieces: Sequence[Piece]) -> Moments:
    parts = threads.each(
        lambda piece: Moments.of(piece.grower.rows(piece.chunk), scale, overwrite=True), pieces
    )
    return reduce(Moments.__add__, parts)


def synthesis(
    source: Source,
    additions: Positions,
    oversample: Oversample,
    key: tuple[int, int],
    original: Original | None,
    inspectors: Inspectors | None,
) -> tuple[Synthesis, list[str]]:
    """Plan `additions[c]` rows for each class c, restored towards `original` if that is given; and notes."""
    growers, notes = [], []
    for label in map(int, np.flatnonzero(additions)):
        positions = np.flatnonzero(source.labels == label)
        random = generator(key[0], "seeds", key[1], label)
        minority = Minority(source, label, positions, source.rows(positions), oversample, random)
        inspect = inspectors(positions) if inspectors else None
        made = grower(minority, int(additions[label]), key, original.marks if original else {}, inspect)
        if original:
            made = _restored(made, minority, Restorer(original.moments[label], source.scale))
        growers.append(made)
        notes += minority.notes
    return Synthesis(tuple(growers), source.blocks.engine), notes


def _restored(made: Grower, minority: Minority, restorer: Restorer) -> Grower:
    """Fit the stretch on the first rows, then correct it by the merged moments of all of them."""
    drawn, dice = made.pilot(max(PILOT_ROWS, PILOT_CELLS // max(minority.rows.shape[1], 1)))
    aim = restorer.aim(minority.moments, values_seeded(minority, made))
    finish, got = restorer.fit(drawn, dice, made.finish, aim)
    corrections = CORRECTIONS_WITH_REDRAWS if made.inspect else int(drawn.shape[0] < made.count)
    for _ in range(corrections):
        whole = Synthesis((replace(made, finish=finish),), minority.source.blocks.engine).moments(
            restorer.scale
        )
        finish, got = restorer.fit(drawn, dice, made.finish, got + aim - restorer.standard(whole))
    return replace(made, finish=finish)
