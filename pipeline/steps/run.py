"""The order of the steps. Every interface, every fold and every DVC stage goes through `Run`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from .._utils.arrays import Codes, Mask, Positions, mask_of
from .._utils.lazy import lazy as step
from .._utils.random import keyed_generator
from ..blocks.frames import Frames, filter_table, to_memory
from ..blocks.table import Engine, Table, serial_engine
from ..io.open_table import Input
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.sparse import SparseTransform
from ..preprocessing.transform import Transform, fit_transform
from ..sampling.plan import Deletions, propose_deletions
from ..settings import Settings
from ..validation.schemas.schema import Schema
from ..validation.sparse import SparseInput
from ..validation.table_checks import raise_if_invalid, schema_failures
from ..validation.validated import Validated
from .check import Fidelity, check
from .oversample import Oversampled, check_size, oversample
from .split import Split, split
from .validate import validate


def normalize(data: Validated, split: Split) -> Transform:
    """Fit the transform. Test rows and rows that were set aside have no influence on it."""
    among = split.training_labels(data) >= 0
    if data.is_sparse:
        return SparseTransform.fit(data, among)
    return fit_transform(
        data.table, data.roles, among, data.ranges if among.sum() == data.counts.sum() else {}
    )


@dataclass(eq=False)
class Run:
    """One table's way through validate, split, normalize, clean, oversample and check.

    Each step runs when its result is first read. A DVC stage or a fold passes the results that it already
    has to `resume`, and only the remaining steps run.

    Rows are known by position: the input's rows count from 0, and the synthetic rows count on from the last.

    Attributes
    ----------
    source
        The input. It may be left out if `resume` supplies `data`.
    test_table
        Test rows to use instead of the file that the settings name.
    choice
        What `method: auto` chose, as `selection.choose_method` records it.
    in_one_piece
        Whether to build the balanced table as one DataFrame, which saves a copy if it is needed whole.
    """

    settings: Settings
    source: Input | SparseInput = Path()
    schema: Schema | None = None
    test_table: Input | None = None
    engine: Engine = serial_engine
    choice: dict[str, Any] | None = None
    in_one_piece: bool = True

    def resume(self, **results: Any) -> Self:
        """Take the results of earlier steps, named as the properties below, instead of computing them."""
        vars(self).update(results)
        return self

    # The steps, in order.

    @step
    def data(self) -> Validated:
        """Validate: the input with its classes and column roles."""
        return validate(self.source, self.settings, self.schema, self.engine)

    @step
    def split(self) -> Split:
        """Split: which rows are held out."""
        return split(self.data, self.settings, self.schema, self.test_table)

    @step
    def transform(self) -> Transform:
        """Normalize: the scaling and category codes, fitted on the training rows."""
        return normalize(self.data, self.split)

    @step
    def dataset(self) -> EncodedDataset:
        """The training rows as arrays."""
        blocks = self.data.table.view(self.transform.encode)
        labels = self.split.training_labels(self.data)
        return EncodedDataset(blocks, self.transform.scaler, labels, self.data.classes)

    @step
    def proposed(self) -> Deletions:
        """Clean: the rows proposed for deletion. Oversampling may spare some, to pass the check."""
        return propose_deletions(self.dataset, self.settings.clean, self.settings.seed)

    @step
    def oversampled(self) -> Oversampled:
        """Oversample: the final deletions and the synthetic rows."""
        check_size(self.data, self.dataset, self.settings)
        prepared = self.data, self.transform, self.dataset, self.proposed
        return oversample(*prepared, self.chosen_settings, self.schema, self.in_one_piece)

    @step
    def fidelity(self) -> Fidelity:
        """Check: how far the balanced table moved from the real training rows."""
        return check(self.dataset, self.synthetic, self.deletions.rows, self.transform, self.settings)

    def complete(self) -> Self:
        """Run the steps up to oversampling, and validate the balanced table against the input's schema."""
        balanced = self._unscaled
        if self.schema:
            failures = schema_failures(balanced, self.schema, self.transform.named("id"))
            remedy = "If a key must be unique, list one of its columns under `id`; else loosen the rule."
            raise_if_invalid(failures, "The balanced table", remedy)
        return self

    # What follows from the steps.

    @property
    def chosen_settings(self) -> Settings:
        """The settings, with the choice of `method: auto` filled in."""
        return self.settings.changed(**self.choice["settings"]) if self.choice else self.settings

    @property
    def deletions(self) -> Deletions:
        """The rows that were deleted."""
        return self.oversampled.deletions

    @step
    def synthetic(self) -> EncodedDataset:
        """The synthetic rows as arrays, including any that `overlap: after` deleted again."""
        blocks = self.oversampled.synthetic.view(self.transform.encode)
        return replace(self.dataset, blocks=blocks, labels=self.oversampled.labels)

    @step
    def labels(self) -> Codes:
        """The class number of every input and synthetic row; -1 for test rows and rows set aside."""
        return np.concatenate([self.dataset.labels, self.oversampled.labels])

    @step
    def kept(self) -> Mask:
        """Which of the input and synthetic rows are in the balanced table."""
        return (self.labels >= 0) & ~mask_of(len(self.labels), self.deletions.rows)

    @step
    def order(self) -> Positions | slice:
        """The order in which the kept rows are given out."""
        if not self.settings.release.shuffle:
            return slice(None)
        return keyed_generator(self.settings.seed, "shuffle").permutation(int(self.kept.sum()))

    @property
    def output_rows(self) -> Positions:
        """The position of each row of the balanced table."""
        return np.flatnonzero(self.kept)[self.order]

    @property
    def kept_labels(self) -> Codes:
        """The class number of each row of the balanced table."""
        some_left_out = len(self.deletions.rows) or self.labels.min() < 0
        return (self.labels[self.kept] if some_left_out else self.labels)[self.order]

    @step
    def source_rows(self) -> Positions:
        """For each row of the balanced table, the input row that it is, or that is its base row."""
        sources = np.concatenate([np.arange(len(self.data.labels)), self.oversampled.parents()[:, 0]])
        return np.asarray(sources[self.kept][self.order])

    @property
    def table(self) -> Frames:
        """The balanced table: the kept real rows in order, then the synthetic ones, unless it is shuffled."""
        if not self.settings.release.shuffle:
            return self.as_released(self._unscaled)
        return self.as_released(Table.of(to_memory(self._unscaled).iloc[self.order].reset_index(drop=True)))

    @property
    def test(self) -> Frames:
        """The test rows."""
        return self.as_released(self.split.test(self.data))

    @property
    def validation(self) -> Frames:
        """The validation rows."""
        return self.as_released(filter_table(self.data.table, self.split.validation))

    def as_released(self, table: Frames) -> Frames:
        """A table with its numbers min-max scaled, if the settings ask for that."""
        return table.view(self.transform.normalized) if self.settings.release.normalized else table

    @property
    def _unscaled(self) -> Frames:
        if self.oversampled.assembled is not None:
            return Table.of(self.oversampled.assembled)
        return filter_table(self.data.table + self.oversampled.synthetic, self.kept)
