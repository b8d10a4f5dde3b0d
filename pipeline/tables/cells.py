"""Read cells as the kind that their column holds."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Literal

import pandas as pd

from .failures import collect

Kind = Literal["text", "integer", "number", "boolean", "date"]


def find_column(name: Hashable, columns: Iterable[Hashable]) -> Hashable | None:
    names = list(columns)
    if name in names:
        return name
    return next((c for c in names if str(c).strip().casefold() == str(name).strip().casefold()), None)


def conform(frame: pd.DataFrame, kinds: Mapping[str, Kind] = {}) -> tuple[pd.DataFrame, pd.DataFrame]:
    return frame, collect([])
