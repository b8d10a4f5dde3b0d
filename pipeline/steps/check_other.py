"""Judge a table that any tool balanced."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..arrays import Mask
from ..blocks.frames import Frames, column, hashes
from ..errors import FidelityError, listing
from ..fidelity.moments import measure
from ..settings import Settings
from ..space.source import Source
from ..space.transform import Transform, fit
from ..tables.opening import Input, name_of
from ..tables.roles import NUMBERS, named_roles, number_columns
from ..tables.values import distinct, in_order
from .check import Fidelity, FinalTable, compare_with_real
from .split import read_alike
from .validate import Validated


@dataclass(frozen=True)
class Comparison:
    data: Validated
    transform: Transform
    original: Source
    balanced: Source
    fidelity: Fidelity
    table: Frames  # the balanced one

    def new_rows(self) -> Mask:
        """The rows that the tool added: all but as many of each as the original table has."""
        names = [*self.transform.features, self.transform.target]
        had, has = (pd.Series(hashes(table, names)) for table in (self.data.table, self.table))
        return np.asarray(has.groupby(has).cumcount() >= has.map(had.value_counts()).fillna(0))


def check_other(data: Validated, other: Input, settings: Settings) -> Comparison:
    """Other tools put fractions in flags, so those are taken as numbers."""
    declared = {str(name) for name, role in named_roles(settings) if role == "categorical"}
    numbers = set(number_columns(data.table.first))
    flags = [name for name in data.named("categorical") if name in numbers and str(name) not in declared]
    data = replace(data, roles=data.roles | dict.fromkeys(flags, "numeric"))
    table, labels = read_alike(other, data, None, data.named(*NUMBERS, "categorical", "target"))
    if missing := [name for label, name in enumerate(data.classes) if label not in labels]:
        raise FidelityError(
            f"The fidelity check failed: {name_of(other)} has no rows of class {listing(missing)}."
        )
    transform = _with_levels_of(table, fit(data.table, data.roles, data.labels >= 0, data.ranges))
    real = Source(data.table.view(transform.encode), transform.scale, data.labels, data.classes)
    now = Source(table.view(transform.encode), transform.scale, labels, data.classes)
    fidelity = compare_with_real(
        real, FinalTable(now, measure(now), now), transform, settings, "after balancing"
    )
    return Comparison(data, transform, real, now, fidelity, table)


def _with_levels_of(table: Frames, transform: Transform) -> Transform:
    """Categories that the other tool invented count as categories too."""
    columns = []
    for item in transform.columns:
        if item.levels is not None:
            new = distinct(column(table, item.name)) - {None, *item.levels}
            item = replace(item, levels=[*item.levels, *in_order(new)])
        columns.append(item)
    return Transform(tuple(columns))
