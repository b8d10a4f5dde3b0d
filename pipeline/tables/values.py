"""Categories and class names as plain values, which compare alike in every block and survive JSON."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd


def plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def distinct(values: "pd.Series[Any]") -> set[Any]:
    """The plain values of a column, with None for a gap."""
    codes, uniques = pd.factorize(values)
    return {*map(plain, uniques.tolist()), *([None] if (codes < 0).any() else [])}


def in_order(values: Iterable[Any]) -> list[Any]:
    return sorted(values, key=lambda value: (isinstance(value, str), value))
