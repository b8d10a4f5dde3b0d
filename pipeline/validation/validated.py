"""A table that has passed validation."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Mask, Positions, count_codes, is_sparse, mask_of
from ..blocks.column_arrays import Ranges
from ..blocks.frames import Frames
from ..io.failures import join_failures
from ..io.kinds import Reading
from .roles import Role


@dataclass(frozen=True)
class Validated:
    """The whole input, with its classes and column roles.

    `labels` has each row's class number. Rows that were set aside or are `unsettled` stay in `table`, with
    the label -1.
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
    gap: str | float | None = None  # the span that every split and fold leaves out before its held-out rows
    entities: tuple[Any, ...] | None = None  # columns whose values link rows; None: find them from the rows
    links: Positions | None = None  # a number for each row, shared by rows that are known to be related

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

    @property
    def unsettled(self) -> Mask:
        """The rows that `label_delay` left out. Read it before `without` takes out others."""
        return (self.labels < 0) & ~mask_of(len(self.labels), self.failures["row"].to_numpy(np.int64))

    def without(self, mask: Mask) -> "Validated":
        """A copy in which the masked rows have the label -1, and so take no part."""
        return (
            replace(self, labels=np.where(mask, np.int32(-1), self.labels), ranges={}) if mask.any() else self
        )

    def named(self, *roles: Role) -> list[Any]:
        """The names of the columns that have one of these roles."""
        return [name for name, role in self.roles.items() if role in roles]
