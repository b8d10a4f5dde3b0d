"""What is fitted on the training rows: each column's range, median and categories."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Codes, Mask, Positions
from ..blocks.frames import Frames, column, where
from ..tables.cells import Kind
from ..tables.roles import NUMBERS, Role, kind_of
from ..tables.values import distinct, in_order, plain
from .panels import Panels, Ranges, survey
from .rows import Encoded, Rows, Scale

AS_RELEASED = "steelyard_as_released"  # marks, in its attrs, a frame that a release has scaled
EXACT = 2.0**53  # above this, floats skip whole numbers


@dataclass(frozen=True)
class Column:
    name: Any
    role: Role
    kind: Kind | None = None  # how new rows are read
    low: float | None = None
    high: float | None = None
    median: float | None = None  # only where the training rows have gaps
    levels: list[Any] | None = None
    gaps: bool = False

    @property
    def bounds(self) -> tuple[float, float]:
        """The range; for huge integers, whose floats are rounded, a range that is surely inside it."""
        low, high = self.low or 0.0, self.high or 0.0
        if self.role == "integer":
            low = low if abs(low) < EXACT else float(np.nextafter(low, np.inf))
            high = high if abs(high) < EXACT else float(np.nextafter(high, -np.inf))
        return low, high

    def codes(self, values: "pd.Series[Any]") -> Codes:
        """-1 for a gap, and one past the last level for a category that training lacks."""
        found, uniques = pd.factorize(values)
        known = [self._code_of.get(plain(value), len(self._code_of)) for value in uniques.tolist()]
        return np.array([*known, -1], np.int32)[found]

    @cached_property
    def _code_of(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels or ())}


@dataclass(frozen=True)
class Transform:
    """Every column of the table, in order, the target among them."""

    columns: tuple[Column, ...]

    def named(self, *roles: Role) -> list[Any]:
        return [item.name for item in self.columns if item.role in roles]

    @property
    def target(self) -> Any:
        return self.named("target")[0]

    @property
    def features(self) -> list[Any]:
        return self.named(*NUMBERS, "categorical")

    @cached_property
    def numbers(self) -> list[Column]:
        """The number columns that vary. The others are copied like categories, and ignored."""
        return [c for c in self.columns if c.role in NUMBERS and c.bounds[0] < c.bounds[1]]

    @cached_property
    def categories(self) -> list[Column]:
        return [c for c in self.columns if c.role == "categorical" and len(c.levels or ()) + c.gaps > 1]

    @property
    def measured(self) -> list[Column]:
        """The columns in the order in which `Rows.column` numbers them."""
        return [*self.numbers, *self.categories]

    @cached_property
    def scale(self) -> Scale:
        return Scale(
            np.array([c.low for c in self.numbers], float),
            np.array([c.high for c in self.numbers], float),
            np.array([c.median for c in self.numbers], float),
            np.array([c.role == "integer" for c in self.numbers], bool),
            np.zeros(len(self.numbers), bool),
            np.array([len(c.levels or ()) for c in self.categories], np.int64),
            np.array([c.levels == [0, 1] for c in self.categories], bool),
        )

    def encode(self, frame: pd.DataFrame) -> Encoded:
        codes = np.empty((len(frame), len(self.categories)), np.int32)
        for position, item in enumerate(self.categories):
            codes[:, position] = item.codes(frame[item.name])
        return _EncodedFrame(Panels.of(frame, [item.name for item in self.numbers]), codes)

    def normalized(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Number columns min-max scaled. A constant column maps to 0; nothing is clipped."""
        columns: dict[Any, Any] = dict(frame.items())
        for item in self.columns:
            if item.role in NUMBERS:
                values = frame[item.name].to_numpy(np.float64, na_value=np.nan)
                low, high = item.low or 0.0, item.high or 0.0
                columns[item.name] = (values - low) / (high - low) if high > low else np.abs(values * 0)
        return pd.DataFrame(columns, index=frame.index, copy=False)

    def to_json(self) -> list[dict[str, Any]]:
        return [{key: getattr(item, key) for key in Column.__dataclass_fields__} for item in self.columns]

    @staticmethod
    def from_json(columns: Iterable[Mapping[str, Any]]) -> "Transform":
        return Transform(tuple(Column(**item) for item in columns))


@dataclass(frozen=True)
class _EncodedFrame:
    panels: Panels
    codes: Codes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.panels.shape

    def take(self, positions: Positions) -> Rows:
        return Rows(self.panels.take(positions), self.codes[positions])


def fit(
    table: Frames, roles: Mapping[Any, Role], among: Mask, surveyed: Mapping[Any, Ranges] = {}
) -> Transform:
    """Fit on the masked rows. `surveyed` may hold ranges already found on exactly those."""
    numbers = [name for name, role in roles.items() if role in NUMBERS]
    ranges = surveyed if surveyed.keys() >= set(numbers) else survey(table, numbers, among).by_name(numbers)
    levels = _levels(table, [name for name, role in roles.items() if role == "categorical"], among)
    columns = []
    for name, values in table.first.iloc[:1000].items():
        facts: dict[str, Any] = {}
        if name in levels:
            facts = {"levels": in_order(levels[name] - {None}), "gaps": None in levels[name]}
        elif roles[name] in NUMBERS:
            found = ranges[name]
            facts = {"gaps": bool(found.gaps)}
            if not np.isnan(found.low):
                facts |= {"low": float(found.low), "high": float(found.high)}
                if found.gaps:
                    all_values = column(table, name, among).to_numpy(np.float64, na_value=np.nan)
                    facts["median"] = float(np.nanmedian(all_values))
        columns.append(Column(name, roles[name], kind_of(values), **facts))
    return Transform(tuple(columns))


def _levels(table: Frames, names: list[Any], among: Mask) -> dict[Any, set[Any]]:
    def of_block(frame: pd.DataFrame, start: int, mask: Mask) -> dict[Any, set[Any]]:
        return {name: distinct(values) for name, values in where(frame[names], mask).items()}

    levels: dict[Any, set[Any]] = {name: set() for name in names}
    for part in table.map(of_block, among, columns=names, only=among) if names else ():
        for name, found in part.items():
            levels[name] |= found
    return levels
