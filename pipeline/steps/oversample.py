"""Oversample: turn the plan of what to delete and draw into rows of the table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .. import memory
from ..arrays import Codes, Floats, Mask, Positions, marked
from ..blocks.frames import Frames, collect, masked
from ..blocks.table import Table
from ..errors import SettingsError, listing
from ..sampling.counts import thinned, to_add
from ..sampling.grower import Inspector
from ..sampling.plan import Deletions, planned
from ..sampling.synthesis import Piece, Synthesis
from ..settings import Settings
from ..space.assembly import Batch, assemble
from ..space.source import Source
from ..space.transform import Transform
from ..tables.cells import find_column
from .split import Split
from .validate import Validated

if TYPE_CHECKING:
    from ..tables.schemas.schema import Schema

NONE = np.empty(0, np.int64)
IN_MEMORY_ONLY = ("svm-smote", "auto")  # they fit models on all rows


@dataclass(frozen=True)
class Training:
    """What the steps before cleaning made."""

    data: Validated
    split: Split
    transform: Transform
    source: Source


@dataclass(frozen=True)
class Balanced:
    """The training rows, what was deleted, and every synthetic row. Positions run on through both."""

    training: Training
    deletions: Deletions
    synthetic: Frames
    labels: Codes  # of the synthetic rows
    parents: Callable[[], Codes]  # their parents' positions, the seed first, padded with -1
    notes: tuple[str, ...]
    choice: dict[str, Any] | None = None  # what `method: auto` chose, and why
    assembled: pd.DataFrame | None = None  # `table`, where it is in memory already

    @cached_property
    def added(self) -> Source:
        """The synthetic rows alone, those that were deleted again included."""
        blocks = self.synthetic.view(self.training.transform.encode)
        return replace(self.training.source, blocks=blocks, labels=self.labels)

    @cached_property
    def grown(self) -> Source:
        """The training rows followed by the synthetic ones, with nothing deleted."""
        return self.training.source.extended(self.added.blocks, self.labels)

    @cached_property
    def kept(self) -> Mask:
        labels = np.concatenate([self.training.source.labels, self.labels])
        return (labels >= 0) & ~marked(len(labels), self.deletions.rows)

    @property
    def table(self) -> Frames:
        """The kept real rows, in order, then the synthetic ones."""
        if self.assembled is not None:
            return Table.of(self.assembled)
        return masked(self.training.data.table + self.synthetic, self.kept)


def refuse_unstreamable(settings: Settings) -> None:
    if settings.run.engine == "dask" and settings.oversample.method in IN_MEMORY_ONLY:
        raise SettingsError(
            f"Method {settings.oversample.method} fits models on the whole table, so it cannot run on the "
            "dask engine. Choose another method, or the local engine."
        )


def refuse_oversize(training: Training, settings: Settings) -> None:
    """Refuse at once what the counts alone show cannot be done."""
    source, frame = training.source, training.data.table.held
    counts = thinned(source.counts, settings.clean.undersample)
    rows = int((counts + to_add(counts, source.classes, settings.oversample)).sum())
    if frame is not None:
        memory.fit(rows, _row_bytes(frame) + 24)
    elif training.data.table.streams:
        memory.hold(int(source.counts.sum() - source.counts.max()), 8 * len(training.data.roles))


def _row_bytes(frame: pd.DataFrame) -> float:
    sample = frame.iloc[:100]
    return sum(
        dtype.itemsize if hasattr(dtype, "itemsize") else sample[name].nbytes / len(sample)
        for name, dtype in frame.dtypes.items()
    )


def named_as_numeric(transform: Transform, settings: Settings) -> Mask:
    """Which number columns the user named as numeric, and so wants fractions in."""
    names = [item.name for item in transform.numbers]
    named = {find_column(name, names) for name in settings.validate.numeric}
    return np.array([name in named for name in names], bool)


def oversample(
    training: Training, deletions: Deletions, settings: Settings, schema: "Schema | None", whole: bool = True
) -> Balanced:
    """`whole` builds a table that is in memory in one piece, real rows included."""
    source, table, transform, choice = training.source, training.data.table, training.transform, None
    if settings.oversample.method == "auto":
        from ..training.auto import choose

        chosen, choice = choose(training, settings)
        settings = replace(settings, oversample=chosen)
    inspectors = (
        partial(_inspector, table, transform, schema) if schema and not schema.interpolation_safe else None
    )
    fractional = named_as_numeric(transform, settings)
    plan = planned(
        source, deletions, settings.clean, settings.oversample, settings.seed, inspectors, fractional
    )
    made, deleted, assembled = plan.synthesis, plan.deletions.rows, None
    if table.held is None:
        synthetic = _streamed(made, table, transform)
    else:
        whole = whole and int(deleted.max(initial=-1)) < len(table)
        kept = np.flatnonzero(source.without(deleted).labels >= 0) if whole else NONE
        rows = assemble(table.held, kept, [_batch(piece, None) for piece in made.pieces], transform)
        synthetic, assembled = Table.of(rows.iloc[len(kept) :]), rows if whole else None
    return Balanced(
        training, plan.deletions, synthetic, made.labels, cache(made.parents), plan.notes, choice, assembled
    )


def _batch(piece: Piece, donors: Positions | None) -> Batch:
    """`donors` lists the table's rows that the frame holds, if it does not hold all."""

    def make() -> tuple[Floats, Positions]:
        values, parents = piece.grower.drawn(piece.chunk)
        seeds = piece.grower.positions[parents[:, 0]]
        return values, seeds if donors is None else np.searchsorted(donors, seeds)

    return Batch(piece.size, make)


def _streamed(made: Synthesis, table: Frames, transform: Transform) -> Frames:
    donors = np.sort(np.concatenate([NONE, *(grower.positions for grower in made.growers)]))
    frame = collect(table, marked(len(table), donors))

    def rows(pieces: Sequence[Piece]) -> pd.DataFrame:
        return assemble(frame, NONE, [_batch(piece, donors) for piece in pieces], transform)

    return made.table(rows) if len(made) else Table.of(frame)


def _inspector(table: Frames, transform: Transform, schema: "Schema", positions: Positions) -> Inspector:
    frame = collect(table, marked(len(table), positions))

    def inspect(values: Floats, seeds: Positions) -> tuple[Mask, str]:
        rows = assemble(frame, NONE, [Batch(len(seeds), lambda: (values, seeds))], transform)
        found = schema.check(rows, transform.named("id")).dropna(subset="row")
        return marked(len(seeds), found["row"].to_numpy(np.int64)), listing(found["rule"].unique(), 3)

    return inspect
