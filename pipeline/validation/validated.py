"""A table that has passed validation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Mask, Positions, count_codes, is_sparse
from ..blocks.column_arrays import Ranges
from ..blocks.frames import Frames
from ..io.failures import join_failures
from ..io.reading import Reading
from .roles import Role


@dataclass(frozen=True)
class Validated:
    """The whole input, with its classes and column roles.

    `labels` has each row's class number. Rows that were set aside stay in `table`, with the label -1.
    """

    name: str
    table: Frames
    roles: dict[Any, Role]
    classes: list[Any]
    labels: Codes
    failures: pd.DataFrame = field(default_factory=lambda: join_failures([]))
    notes: tuple[str, ...] = ()
    ranges: Mapping[Any, Ranges] = field(default_factory=dict)  # of the valid rows, where known
    reading: Reading = field(default_factory=Reading)
    time: Any = None  # the column that orders the rows

    @property
    def target(self) -> Any:
        """The name of the column that holds the class."""
        return self.named("target")[0]

    @property
    def counts(self) -> Positions:
        """How many rows each class has."""
        return count_codes(self.labels, len(self.classes))

    @property
    def is_sparse(self) -> bool:
        """Whether `table` is one SciPy sparse matrix instead of DataFrames."""
        return is_sparse(self.table.in_memory)

    def without(self, mask: Mask) -> "Validated":
        """A copy in which the masked rows have the label -1, and so take no part."""
        return (
            replace(self, labels=np.where(mask, np.int32(-1), self.labels), ranges={}) if mask.any() else self
        )

    def named(self, *roles: Role) -> list[Any]:
        """The names of the columns that have one of these roles."""
        return [name for name, role in self.roles.items() if role in roles]
