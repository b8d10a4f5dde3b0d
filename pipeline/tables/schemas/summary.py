"""What a draft needs to know of one column, gathered block by block."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ..cells import Kind

FEW_LEVELS = 20
_KINDS: dict[str, Kind] = {  # by pandas' name for what a column holds
    "string": "text",
    "integer": "integer",
    "floating": "number",
    "mixed-integer-float": "number",
    "decimal": "number",
    "boolean": "boolean",
    "datetime64": "date",
    "datetime": "date",
    "date": "date",
}


@dataclass
class Summary:
    role: str
    rows: int = 0  # that hold a value
    gaps: int = 0
    floats: bool = False
    kinds: set[Kind | None] = field(default_factory=set)
    levels: Counter[Any] = field(default_factory=Counter)
    hashes: list[np.ndarray] = field(default_factory=list)
    numbers: int = 0
    low: float = np.inf
    high: float = -np.inf
    mean: float = 0.0
    squares: float = 0.0  # about the mean

    def add(self, column: pd.Series) -> None:
        values = column.dropna()
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.astype(values.dtype.categories.dtype)
        kind = _KINDS.get(pd.api.types.infer_dtype(values))
        if kind == "text":
            values = values.str.strip()
        self.rows += len(values)
        self.gaps += len(column) - len(values)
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
        if not len(numbers):
            return
        before, self.numbers = self.numbers, self.numbers + len(numbers)
        shift = numbers.mean() - self.mean
        self.squares += float(len(numbers) * (numbers.var() + shift**2 * before / self.numbers))
        self.mean += float(shift * len(numbers) / self.numbers)
        self.low, self.high = min(self.low, float(numbers.min())), max(self.high, float(numbers.max()))

    @property
    def kind(self) -> Kind | None:
        """None for a column that is empty, mixed, or of a type that schemas leave open."""
        # Whole numbers stored as floats, with no gap to explain it, come from a source of fractions.
        fractional = self.role == "integer" and self.floats and not self.gaps
        if fractional or self.kinds == {"integer", "number"}:
            return "number"
        return next(iter(self.kinds)) if len(self.kinds) == 1 else None

    @property
    def unique(self) -> bool:
        return bool(self.hashes) and pd.Index(np.concatenate(self.hashes)).is_unique
