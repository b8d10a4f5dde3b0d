"""Summarise one column block by block, and choose its bounds, for drafting a schema."""

import math
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from ..io.kinds import Kind, kind_of
from .moments import Moments

# Summarise one column block by block, for drafting a schema.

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
        self.low = float(numbers.min(initial=self.low))
        self.high = float(numbers.max(initial=self.high))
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


# Choose round bounds for a drafted schema, loose enough for rows that the sample did not show.

MIN_ROWS_FOR_BOUNDS = 30
LIGHT_TAIL = 3.0  # an extreme within this many standard deviations of the mean
MARGIN = 2.0  # beyond a light tail, as a multiple of the extreme's distance from the mean
WIDEST_MARGIN = 15.0


def loose_bounds(summary: ColumnSummary) -> tuple[Decimal | None, Decimal | None]:
    """The lowest and highest value to allow. Each is None if the sample cannot tell."""
    if summary.moments.count[0] < MIN_ROWS_FOR_BOUNDS:
        return None, None
    mean = float(summary.moments.mean[0])
    return bounds_beyond(summary.low, summary.high, mean, math.sqrt(summary.moments.variance))


def bounds_beyond(
    lowest: float, highest: float, mean: float, deviation: float
) -> tuple[Decimal | None, Decimal | None]:
    """`loose_bounds` for a column with this range, mean and standard deviation.

    Schemas that were drafted before version 0.4.0 are recognised by these bounds, so they must not change.
    """
    low = high = None
    if lowest < highest and 0 < deviation < math.inf:
        low = -_beyond(-lowest, -mean, deviation)
        high = _beyond(highest, mean, deviation)
    if lowest >= 0 and highest > 0:
        low = max(Decimal(0), low or Decimal(0))
    return low, high


def _beyond(extreme: float, mean: float, deviation: float) -> Decimal:
    """A round number above the maximum, which lies further out the heavier the tail is."""
    reach = max(extreme - mean, deviation)
    margin = reach * min(MARGIN * max(1, reach / deviation / LIGHT_TAIL) ** 2, WIDEST_MARGIN)
    step = Decimal(10) ** math.floor(math.log10(2 * margin))
    return math.ceil(Decimal(extreme + margin) / step) * step
