"""Draw one class's synthetic rows, in chunks that come out the same wherever and whenever they are drawn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._utils import threads
from .._utils.arrays import Codes, Floats, Mask, Positions, take_rows
from .._utils.lazy import lazy
from .._utils.random import keyed_generator
from ..errors import DataError
from ..preprocessing.assembly import Recipe
from ..preprocessing.dataset import chunk_rows
from ..preprocessing.rows import Rows
from .minority import Draw
from .restoring.borrowing import Borrowing
from .rounding import Postprocessor

PARENTS = 3
REDRAWS = 20  # of a row that breaks the schema, before some of its cells are copied instead
WORTHWHILE = 0.1  # share of the broken rows that a redraw must fix for another to follow
MOST_TRIALS = 32  # groups of columns that are tried one by one against the schema

# Returns which of some synthetic rows break the schema, and the checks that they break.
RowValidator = Callable[[Recipe], tuple[Mask, str]]
RowValidators = Callable[[Positions], RowValidator]  # makes one, from the real rows that may give cells


class Drawn(NamedTuple):
    """Some synthetic rows, and the real rows that they were made from."""

    values: Floats
    parents: Positions  # row numbers within the class: the base row first, padded with -1
    codes: Codes
    lenders: Mapping[int, Positions] = {}  # as in `Recipe`


@dataclass(frozen=True)
class ClassSampler:
    """All that is needed to draw the `count` synthetic rows of one class. It keeps at most one chunk."""

    label: int
    count: int
    positions: Positions  # of the class's rows in the table
    real: Rows  # those rows, with only the numbers that may move
    flags: Floats | None  # their 0/1 columns, if the table is sparse
    base_order: Positions  # synthetic row j has the base row base_order[j % len(base_order)]
    draw: Draw
    postprocess: Postprocessor
    seed: int
    attempt: int
    validator: RowValidator | None
    borrowing: Borrowing
    sources: Positions  # of all real rows that may give a cell: the class's own, and the donors

    @property
    def chunks(self) -> list[slice]:
        """The spans of synthetic rows that are each drawn with a generator of their own."""
        return threads.spans(self.count, chunk_rows(self.real))

    def sample(self, chunk: slice) -> Drawn:
        """Draw the numbers and parents of one chunk, and make them satisfy the schema. Do not change them."""
        return self._only_chunk if chunk == slice(0, self.count) else self._sample(chunk)

    @lazy
    def _only_chunk(self) -> Drawn:
        return self._sample(slice(0, self.count))

    def _sample(self, chunk: slice) -> Drawn:
        drawn = self._draw(chunk, self._random("draw", chunk))
        if self.validator:
            self._satisfy_schema(drawn, chunk)
        if self.flags is not None:
            return drawn._replace(values=drawn.values + self.flags[drawn.parents[:, 0]])
        return self._borrow_levels(drawn, chunk) if self.borrowing.columns else drawn

    def rows(self, chunk: slice) -> Rows:
        """Draw one chunk as arrays."""
        drawn = self.sample(chunk)
        return Rows(drawn.values, drawn.codes)

    def recipe(self, chunk: slice) -> Recipe:
        """Draw one chunk for assembling into a table."""
        drawn = self.sample(chunk)
        return Recipe(drawn.values, self.positions[drawn.parents[:, 0]], drawn.lenders)

    def pilot(self, rows: int) -> Rows:
        """Draw the first chunks, up to at least so many rows. They are a fair sample of all the rows."""
        return Rows.join(threads.each(self.rows, self.chunks[: -(-rows // chunk_rows(self.real))]))

    def in_table(self, parents: Positions) -> Positions:
        """Turn row numbers within the class into positions in the table. -1 stays."""
        return np.append(self.positions, -1)[parents]

    def _random(self, purpose: str, chunk: slice) -> np.random.Generator:
        return keyed_generator(self.seed, purpose, self.attempt, self.label, chunk.start)

    def _draw(self, chunk: slice, random: np.random.Generator) -> Drawn:
        base_rows = self.base_order[np.arange(chunk.start, chunk.stop) % len(self.base_order)]
        values, partners = self.draw(base_rows, random)
        parents = np.full((len(base_rows), PARENTS), -1)
        for column, rows in enumerate([base_rows, *partners]):
            parents[:, column] = rows
        values = self.postprocess(values, base_rows, chunk.start, random)
        return Drawn(values, parents, take_rows(self.real.codes, base_rows))

    def _borrow_levels(self, drawn: Drawn, chunk: slice) -> Drawn:
        """Smooth the thin levels. A row that would then break the schema stays as it was."""
        rows = Rows(drawn.values.copy(), drawn.codes.copy())
        lenders = self.borrowing(rows, self._random("borrow", chunk))
        broken = self._validate(rows.values, drawn.parents[:, 0], lenders)[0]
        rows.values[broken] = drawn.values[broken]
        rows.codes[broken] = drawn.codes[broken]
        for donors in lenders.values():
            donors[broken] = -1
        return Drawn(rows.values, drawn.parents, rows.codes, lenders)

    def _validate(
        self, values: Floats, base_rows: Positions, lenders: Mapping[int, Positions] = {}
    ) -> tuple[Mask, str]:
        """Which rows break the schema, and the checks that they break."""
        if not self.validator:
            return np.zeros(len(base_rows), bool), ""
        return self.validator(Recipe(values, self.positions[base_rows], lenders))

    def _satisfy_schema(self, drawn: Drawn, chunk: slice) -> None:
        """Redraw the rows that break the schema, for as long as that helps. Changes `drawn` in place."""
        base_rows = drawn.parents[:, 0]
        random = self._random("redraw", chunk)
        broken = np.flatnonzero(self._validate(drawn.values, base_rows)[0])
        for _ in range(REDRAWS):
            if not len(broken):
                return
            again = self._draw(chunk, random)
            drawn.values[broken] = again.values[broken]
            drawn.parents[broken] = again.parents[broken]
            before = len(broken)
            broken = broken[self._validate(drawn.values[broken], base_rows[broken])[0]]
            if len(broken) > (1 - WORTHWHILE) * before > 1 / WORTHWHILE:
                break
        if len(broken):
            drawn.values[broken] = self._valid_part(drawn.values[broken], base_rows[broken])

    def _valid_part(self, wanted: Floats, base_rows: Positions) -> Floats:
        """Start from copies of the base rows, and take over each drawn column that leaves a row valid.

        Columns that a check ties together, as an equality does, so keep their base row's values.
        """
        values = take_rows(self.real.values, base_rows)
        width = wanted.shape[1]
        broken, rules = self._validate(values, base_rows)
        if broken.any():
            raise DataError(
                f"Even as copies of real rows, {broken.sum():,} synthetic rows break the schema: {rules}. "
                "Write each check as a verdict on one row, which does not depend on the rows beside it."
            )
        for columns in threads.spans(width, max(-(-width // MOST_TRIALS), 1)):
            trial = values.copy()
            trial[:, columns] = wanted[:, columns]
            trial = self.postprocess.constrain(trial, base_rows)
            np.copyto(values, trial, where=~self._validate(trial, base_rows)[0][:, None])
        return values
