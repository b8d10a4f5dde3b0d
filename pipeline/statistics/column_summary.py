"""Summarise one column block by block, for drafting a schema."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..io.kinds import Kind, kind_of
from .moments import Moments

FEW_LEVELS = 20


@dataclass
class ColumnSummary:
    """The counts, kinds, levels and range of a column's values."""

    role: str
    rows: int = 0  # that hold a value
    missing: int = 0
    floats: bool = False
    kinds: set[Kind | None] = field(default_factory=set)
    levels: Counter[Any] = field(default_factory=Counter)
    hashes: list[np.ndarray] = field(default_factory=list)
    low: float = np.inf
    high: float = -np.inf
    moments: Moments = field(default_factory=lambda: Moments.of_values(np.empty((0, 1))))

    def add(self, column: pd.Series) -> None:
        """Include one block of the column."""
        values = column.dropna()
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.astype(values.dtype.categories.dtype)
        kind = kind_of(values)
        if kind == "text":
            values = values.str.strip()
        self.rows += len(values)
        self.missing += len(column) - len(values)
        if values.empty:
            return
        if kind in ("integer", "number"):
            self.floats |= kind == "number"
            numbers = values.to_numpy(np.float64)
            numbers = numbers[np.isfinite(numbers)]
            self._measure(numbers)
            discrete = self.role in ("integer", "categorical", "target")
            if discrete and np.all((numbers == np.round(numbers)) & (np.abs(numbers) < 2**53)):
                kind = "integer"
        self.kinds.add(kind)
        if self.role == "id":
            self.hashes.append(pd.util.hash_pandas_object(values, index=False).to_numpy())
        elif self.role == "target" or (self.role == "categorical" and len(self.levels) <= FEW_LEVELS):
            self.levels.update(values.value_counts().to_dict())

    @np.errstate(over="ignore", invalid="ignore")
    def _measure(self, numbers: np.ndarray) -> None:
        self.low, self.high = float(numbers.min(initial=self.low)), float(numbers.max(initial=self.high))
        self.moments += Moments.of_values(numbers[:, None].copy())

    @property
    def kind(self) -> Kind | None:
        """The column's kind, or None if it is empty, mixed, or of a type that schemas leave open."""
        # Whole numbers stored as floats, although none is missing, suggest that fractions can occur.
        fractional = self.role == "integer" and self.floats and not self.missing
        if fractional or self.kinds == {"integer", "number"}:
            return "number"
        return next(iter(self.kinds)) if len(self.kinds) == 1 else None

    @property
    def unique(self) -> bool:
        """Whether this is an ID column in which no value repeats."""
        return bool(self.hashes) and pd.Index(np.concatenate(self.hashes)).is_unique
