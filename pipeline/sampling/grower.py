"""The synthetic rows of one class, as chunks that can each be drawn anywhere, in any order, alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import threads
from ..arrays import Codes, Floats, Mask, Positions
from ..errors import DataError
from ..space.cells import Cells, is_sparse, stack
from ..space.rows import Rows
from ..space.source import span_rows
from .finishing import Finish
from .marks import Marks
from .methods import METHODS
from .minority import Draw, Minority, keep_columns
from .streams import generator

PARENTS = 3
REDRAWS = 60
REDRAWS_PER_SEED = 20  # after these, a row that still breaks the schema tries other seeds

# From values and their seeds, to which rows break the schema and what they break.
Inspector = Callable[[Floats, Positions], tuple[Mask, str]]
Inspectors = Callable[[Positions], Inspector]  # one for a class, given its rows' positions in the table


class Drawn(NamedTuple):
    values: Floats
    parents: Positions  # row numbers within the class, the seed first, padded with -1


@dataclass(frozen=True)
class Grower:
    label: int
    count: int
    positions: Positions  # of the class's rows in the table
    codes: Codes
    flags: Floats | None  # the 0/1 columns of a sparse table
    ring: Positions  # synthetic row j grows from seed ring[j % len(ring)]
    draw: Draw
    finish: Finish
    key: tuple[int, int]  # seed and attempt
    chunk_rows: int
    inspect: Inspector | None

    @property
    def chunks(self) -> list[slice]:
        return threads.spans(self.count, self.chunk_rows)

    def uses(self) -> Positions:
        """How many synthetic rows each row of the class seeds."""
        turns, rest = divmod(self.count, len(self.ring))
        size = len(self.positions)
        return turns * np.bincount(self.ring, minlength=size) + np.bincount(self.ring[:rest], minlength=size)

    def raw(self, chunk: slice) -> tuple[Drawn, Floats]:
        """A chunk as the method draws it, and the dice that will round it."""
        seeds = self.ring[np.arange(chunk.start, chunk.stop) % len(self.ring)]
        return self._raw(seeds, self._random("draw", chunk))

    def drawn(self, chunk: slice) -> Drawn:
        drawn, dice = self.raw(chunk)
        self.finish(drawn.values, dice)
        if self.inspect:
            self._redraw(drawn, self.inspect, self._random("redraw", chunk))
        if self.flags is not None:
            return Drawn(drawn.values + self.flags[drawn.parents[:, 0]], drawn.parents)
        return drawn

    def rows(self, chunk: slice) -> Rows:
        values, parents = self.drawn(chunk)
        return Rows(values, self.codes[parents[:, 0]])

    def pilot(self, rows: int) -> tuple[Floats, Floats]:
        """The raw values and dice of the first chunks, which are a fair sample of all."""
        parts = threads.each(self.raw, self.chunks[: -(-rows // self.chunk_rows)])
        return stack([drawn.values for drawn, _ in parts]), np.concatenate([dice for _, dice in parts])

    def in_table(self, parents: Positions) -> Positions:
        return np.append(self.positions, -1)[parents]

    def _random(self, purpose: str, chunk: slice) -> np.random.Generator:
        return generator(self.key[0], purpose, self.key[1], self.label, chunk.start)

    def _raw(self, seeds: Positions, random: np.random.Generator) -> tuple[Drawn, Floats]:
        values, partners = self.draw(seeds, random)
        parents = np.full((len(seeds), PARENTS), -1)
        for column, rows in enumerate([seeds, *partners]):
            parents[:, column] = rows
        return Drawn(values, parents), self.finish.dice(values, random)

    def _redraw(self, drawn: Drawn, inspect: Inspector, random: np.random.Generator) -> None:
        open_ = np.arange(len(drawn.parents))
        for turn in range(REDRAWS):
            broken, rules = inspect(drawn.values[open_], drawn.parents[open_, 0])
            open_ = open_[broken]
            if not len(open_):
                return
            seeds = (
                drawn.parents[open_, 0] if turn < REDRAWS_PER_SEED else random.choice(self.ring, len(open_))
            )
            again, dice = self._raw(seeds, random)
            drawn.values[open_], drawn.parents[open_] = self.finish(again.values, dice), again.parents
        raise DataError(
            f"After {REDRAWS} draws each, {len(open_):,} synthetic rows still break the schema: {rules}. "
            "List the rule's columns under `carried`, so that they are copied from one real row, "
            "or use method duplicate."
        )


def grower(
    minority: Minority, count: int, key: tuple[int, int], marks: Marks, inspect: Inspector | None
) -> Grower:
    """Ask the method for its recipe, and settle everything that methods have in common."""
    draw, seeds = METHODS[minority.settings.method](minority)
    if seeds is not None and not seeds.any():
        minority.note(f"no row is a seed by the rule of {minority.settings.method}, so all rows are")
        seeds = None
    values, scale = minority.rows.values, minority.source.scale
    low, high, flags = scale.low, scale.high, None
    if is_sparse(values):
        flags = keep_columns(values, scale.flags) if scale.flags.any() else None
    else:
        least, most = np.fmin.reduce(values), np.fmax.reduce(values)
        low, high = np.where(least == most, least, low), np.where(least == most, most, high)
        if not (least < most).any():
            minority.note("no number varies within it, so its synthetic rows are copies")
    return Grower(
        minority.label,
        count,
        minority.positions,
        minority.rows.codes,
        flags,
        _ring(seeds, len(minority), count, minority.random),
        draw,
        Finish(low, high, scale.whole, marks),
        key,
        span_rows(minority.rows),
        inspect,
    )


def _ring(seeds: Floats | Mask | None, size: int, count: int, random: np.random.Generator) -> Positions:
    """Unweighted seeds take turns. Weighted ones get their exact share, by largest remainder."""
    order = random.permutation(size)
    if seeds is None or seeds.dtype == bool:
        return order if seeds is None else order[seeds[order] > 0]
    shares = seeds[order] / seeds.sum() * count
    uses = np.floor(shares).astype(np.int64)
    uses[np.argsort(uses - shares, kind="stable")[: count - uses.sum()]] += 1
    return random.permutation(np.repeat(order, uses))


def values_seeded(minority: Minority, made: Grower) -> Floats:
    """Per column, how many synthetic values there will be: a row has its seed's gaps."""
    cells = Cells(minority.rows.values)
    return made.count - cells.total(np.isnan(cells.data) * cells.by_row(made.uses().astype(float)))
