"""The synthetic rows of one class, as chunks that can each be drawn anywhere, in any order, alike."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .. import threads
from ..arrays import Codes, Floats, Mask, Positions
from ..errors import DataError
from ..space.rows import Rows
from .drawing import pick
from .finishing import Finish
from .minority import Draw
from .streams import generator

PARENTS = 3
REDRAWS = 20  # of a row that breaks the schema, before some of its cells are copied instead
WORTHWHILE = 0.1  # share of the broken rows that a redraw must fix for another to follow
MOST_TRIALS = 32  # groups of columns that are tried one by one against the schema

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
    values: Floats
    codes: Codes
    flags: Floats | None  # the 0/1 columns of a sparse table
    ring: Positions  # synthetic row j grows from seed ring[j % len(ring)]
    draw: Draw
    finish: Finish
    seed: int
    attempt: int
    chunk_rows: int
    inspect: Inspector | None

    @property
    def chunks(self) -> list[slice]:
        return threads.spans(self.count, self.chunk_rows)

    def drawn(self, chunk: slice) -> Drawn:
        drawn = self._draw(chunk, self._random("draw", chunk))
        if self.inspect:
            self._satisfy_schema(drawn, chunk, self.inspect)
        if self.flags is not None:
            return Drawn(drawn.values + self.flags[drawn.parents[:, 0]], drawn.parents)
        return drawn

    def rows(self, chunk: slice) -> Rows:
        values, parents = self.drawn(chunk)
        return Rows(values, self.codes[parents[:, 0]])

    def pilot(self, rows: int) -> Rows:
        """The first chunks, with at least so many rows if there are. They are a fair sample of all."""
        return Rows.join(threads.each(self.rows, self.chunks[: -(-rows // self.chunk_rows)]))

    def in_table(self, parents: Positions) -> Positions:
        return np.append(self.positions, -1)[parents]

    def _random(self, purpose: str, chunk: slice) -> np.random.Generator:
        return generator(self.seed, purpose, self.attempt, self.label, chunk.start)

    def _draw(self, chunk: slice, random: np.random.Generator) -> Drawn:
        seeds = self.ring[np.arange(chunk.start, chunk.stop) % len(self.ring)]
        values, partners = self.draw(seeds, random)
        parents = np.full((len(seeds), PARENTS), -1)
        for column, rows in enumerate([seeds, *partners]):
            parents[:, column] = rows
        return Drawn(self.finish(values, seeds, chunk.start, random), parents)

    def _satisfy_schema(self, drawn: Drawn, chunk: slice, inspect: Inspector) -> None:
        """Draw rows that break the schema again, for as long as that helps."""
        seeds, random = drawn.parents[:, 0], self._random("redraw", chunk)
        broken = np.flatnonzero(inspect(drawn.values, seeds)[0])
        for _ in range(REDRAWS):
            if not len(broken):
                return
            again = self._draw(chunk, random)
            drawn.values[broken], drawn.parents[broken] = again.values[broken], again.parents[broken]
            before, broken = len(broken), broken[inspect(drawn.values[broken], seeds[broken])[0]]
            if len(broken) > (1 - WORTHWHILE) * before > 1 / WORTHWHILE:
                break
        if len(broken):
            drawn.values[broken] = self._valid_part(drawn.values[broken], seeds[broken], inspect)

    def _valid_part(self, wanted: Floats, seeds: Positions, inspect: Inspector) -> Floats:
        """Start from copies of the base rows, and take over each drawn column that leaves a row valid.

        Columns that a rule ties together, as an equality does, so keep their base row's values.
        """
        values, width = pick(self.values, seeds), wanted.shape[1]
        broken, rules = inspect(values, seeds)
        if broken.any():
            raise DataError(
                f"Even as copies of real rows, {broken.sum():,} synthetic rows break the schema: {rules}. "
                "Write each check as a verdict on one row, which does not depend on the rows beside it."
            )
        for columns in threads.spans(width, max(-(-width // MOST_TRIALS), 1)):
            trial = values.copy()
            trial[:, columns] = wanted[:, columns]
            trial = self.finish.constrain(trial, seeds)
            np.copyto(values, trial, where=~inspect(trial, seeds)[0][:, None])
        return values
