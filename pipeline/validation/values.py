"""Turn categories and class names into plain values, which compare alike in every block and survive JSON."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def plain_value(value: Any) -> Any:
    """A value as a Python str, int, float or bool."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def distinct_values(values: "pd.Series[Any]") -> set[Any]:
    """The set of a column's plain values, with None if any is missing."""
    codes, uniques = pd.factorize(values)
    return {*map(plain_value, uniques.tolist()), *([None] if (codes < 0).any() else [])}


def sort_values(values: Iterable[Any]) -> list[Any]:
    """Sort plain values of mixed types: numbers first, then text."""
    return sorted(values, key=lambda value: (isinstance(value, str), value))
