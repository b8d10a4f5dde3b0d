"""Check the fidelity of a table that another tool balanced."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .._utils.arrays import Mask
from ..blocks.frames import Frames, read_column
from ..errors import FidelityError, listing
from ..io.kinds import number_columns
from ..io.open_table import Input, name_of
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.transform import Transform, fit_transform
from ..settings import Settings
from ..statistics.moments import class_moments
from ..validation.identity import row_hashes
from ..validation.roles import NUMBERS, named_roles
from ..validation.validated import Validated
from ..validation.values import distinct_values, sort_values
from .check import Fidelity, FinalTable, compare_with_real
from .split import read_like


@dataclass(frozen=True)
class ExternalCheck:
    """The original and the balanced table, with what the check measured."""

    data: Validated
    original: EncodedDataset
    balanced: EncodedDataset
    fidelity: Fidelity
    table: Frames  # the balanced one

    def new_rows(self) -> Mask:
        """Which rows the tool added: all those beyond as many copies of each as the original table has."""
        names = [*self.fidelity.transform.features, self.data.target]
        had, has = (pd.Series(row_hashes(table, names)) for table in (self.data.table, self.table))
        return np.asarray(has.groupby(has).cumcount() >= has.map(had.value_counts()).fillna(0))


def check_external(data: Validated, other: Input, settings: Settings) -> ExternalCheck:
    """Read the balanced table and measure it.

    Flags count as numbers, as other tools put fractions in them.
    """
    declared = {str(name) for name, role in named_roles(settings) if role == "categorical"}
    numbers = set(number_columns(data.table.first))
    flags = [name for name in data.named("categorical") if name in numbers and str(name) not in declared]
    data = replace(data, roles=data.roles | dict.fromkeys(flags, "numeric"))
    table, labels = read_like(other, data, None, data.named(*NUMBERS, "categorical", "target"))
    if missing := [name for label, name in enumerate(data.classes) if label not in labels]:
        raise FidelityError(
            f"The fidelity check failed: {name_of(other)} has no rows of class {listing(missing)}."
        )
    transform = _with_levels_of(table, fit_transform(data.table, data.roles, data.labels >= 0, data.ranges))
    real = EncodedDataset(data.table.view(transform.encode), transform.scaler, data.labels, data.classes)
    now = EncodedDataset(table.view(transform.encode), transform.scaler, labels, data.classes)
    fidelity = compare_with_real(
        real, FinalTable(now, class_moments(now), now), transform, settings, "after balancing"
    )
    return ExternalCheck(data, real, now, fidelity, table)


def _with_levels_of(table: Frames, transform: Transform) -> Transform:
    """Add the categories that the other tool invented to the transform."""
    columns = []
    for item in transform.columns:
        if item.levels is not None:
            new = distinct_values(read_column(table, item.name)) - {None, *item.levels}
            item = replace(item, levels=[*item.levels, *sort_values(new)])
        columns.append(item)
    return Transform(tuple(columns))
