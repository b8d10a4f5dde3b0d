"""The oversample step: plan the deletions and the synthetic rows, and turn those into rows of the table."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils import memory
from .._utils.arrays import Codes, Mask, Positions, is_sparse, mask_of
from ..blocks.frames import Frames, collect
from ..blocks.table import Table
from ..errors import SettingsError, listing
from ..io.names import find_column
from ..preprocessing.assembly import Batch, Recipe, assemble
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.sparse import assemble_sparse
from ..preprocessing.transform import Transform
from ..sampling.class_sampler import RowValidator
from ..sampling.counts import rows_to_add, undersampled_counts
from ..sampling.plan import Deletions, plan_balancing
from ..sampling.synthesis import Chunk, SyntheticRows
from ..settings import Settings
from ..validation.schemas.schema import Schema
from ..validation.validated import Validated

NONE = np.empty(0, np.int64)
IN_MEMORY_ONLY = ("svm-smote", "auto")  # they fit models on all rows


class Oversampled(NamedTuple):
    """What the oversample step decided and drew."""

    deletions: Deletions
    synthetic: Frames
    labels: Codes  # of the synthetic rows
    parents: Callable[[], Codes]  # computes their parents' positions: the base row first, padded with -1
    notes: tuple[str, ...]
    assembled: pd.DataFrame | None = None  # the whole balanced table, if it was built in one piece
    attempts: int = 0  # how often the class that needed most was drawn


def check_engine(settings: Settings) -> None:
    """Raise SettingsError if a setting cannot run on the chosen engine."""
    if settings.run.engine == "dask" and settings.release.shuffle:
        raise SettingsError(
            "shuffle needs the whole balanced table in memory, so it cannot run on the dask engine. Shuffle "
            "as you read the rows for training, or use the local engine."
        )
    if settings.run.engine == "dask" and settings.oversample.method in IN_MEMORY_ONLY:
        raise SettingsError(
            f"Method {settings.oversample.method} fits models on the whole table, so it cannot run on the "
            "dask engine. Choose another method, or the local engine."
        )


def check_size(data: Validated, dataset: EncodedDataset, settings: Settings) -> None:
    """Refuse at once a result that the class counts alone show to be impossible or too large."""
    counts = undersampled_counts(dataset.counts, settings.clean.undersample)
    rows = int((counts + rows_to_add(counts, dataset.classes, settings.oversample)).sum())
    if data.table.in_memory is not None:
        memory.check_result(rows, _row_bytes(data.table.in_memory) + 24)
    elif data.table.is_streamed:
        memory.check_held(int(dataset.counts.sum() - dataset.counts.max()), 8 * len(data.roles))


def _row_bytes(frame: Any) -> float:
    if is_sparse(frame):
        return float(12 * frame.nnz / frame.shape[0])
    return sum(
        dtype.itemsize if hasattr(dtype, "itemsize") else frame[name].nbytes / len(frame)
        for name, dtype in frame.dtypes.items()
    )


def named_as_numeric(transform: Transform, settings: Settings) -> Mask:
    """Which number columns the user named as numeric, which asks for fractions in them."""
    if not settings.validate.numeric:
        return np.zeros(len(transform.scaler.low), bool)
    names = [item.name for item in transform.numbers]
    named = {find_column(name, names) for name in settings.validate.numeric}
    return np.array([name in named for name in names], bool)


def oversample(
    data: Validated,
    transform: Transform,
    dataset: EncodedDataset,
    proposed: Deletions,
    settings: Settings,
    schema: Schema | None,
    in_one_piece: bool,
) -> Oversampled:
    """Plan and draw the synthetic rows. With `in_one_piece`, a table in memory is also assembled whole."""
    table = data.table
    validators = None
    assembled = None
    if schema and not schema.interpolation_safe:
        validators = partial(_row_validator, table, transform, schema)
    plan = plan_balancing(dataset, proposed, settings, validators, named_as_numeric(transform, settings))
    new = plan.synthetic_rows
    deleted = plan.deletions.rows
    batches = [_batch(chunk, None) for chunk in new.chunks]
    if table.in_memory is None:
        synthetic = _streamed(new, table, transform)
    elif data.is_sparse:
        synthetic = Table.of(assemble_sparse(table.in_memory, batches))
    else:
        whole = in_one_piece and int(deleted.max(initial=-1)) < len(table)
        kept = np.flatnonzero(dataset.without(deleted).labels >= 0) if whole else NONE
        rows = assemble(table.in_memory, kept, batches, transform)
        synthetic = Table.of(rows.iloc[len(kept) :])
        assembled = rows if whole else None
    return Oversampled(
        plan.deletions, synthetic, new.labels, cache(new.parents), plan.notes, assembled, plan.attempts
    )


def _batch(chunk: Chunk, held: Positions | None) -> Batch:
    """Wrap a chunk for `assemble`. `held` lists the table's rows that the frame holds, if not all."""

    def make() -> Recipe:
        recipe = chunk.sampler.recipe(chunk.span)
        return recipe if held is None else recipe.among(held)

    return Batch(chunk.size, make)


def _streamed(new: SyntheticRows, table: Frames, transform: Transform) -> Frames:
    """The synthetic rows as a lazy table. Only the real rows that give them cells are read into memory."""
    held = np.unique(np.concatenate([NONE, *(sampler.sources for sampler in new.samplers)]))
    frame = collect(table, mask_of(len(table), held))

    def rows(chunks: Sequence[Chunk]) -> pd.DataFrame:
        return assemble(frame, NONE, [_batch(chunk, held) for chunk in chunks], transform)

    return new.table(rows) if len(new) else Table.of(frame)


def _row_validator(table: Frames, transform: Transform, schema: Schema, held: Positions) -> RowValidator:
    """Build the function that checks synthetic rows, made from the rows `held`, against the schema."""
    frame = collect(table, mask_of(len(table), held))

    def validator(recipe: Recipe) -> tuple[Mask, str]:
        size = len(recipe.base_rows)
        rows = assemble(frame, NONE, [Batch(size, partial(recipe.among, held))], transform)
        found = schema.check(rows, transform.named("id")).dropna(subset="row")
        return mask_of(size, found["row"].to_numpy(np.int64)), listing(found["rule"].unique(), 3)

    return validator
