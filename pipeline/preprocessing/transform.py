"""The transform that is fitted on the training rows: each column's range, median and categories."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Floats, Mask, Positions, mask_of
from ..blocks.column_arrays import ColumnArrays, Ranges, column_ranges
from ..blocks.frames import Frames, as_floats, filter_rows, read_column
from ..io.kinds import Kind, kinds_of
from ..validation.labels import distinct_values, plain_value, sort_values
from ..validation.roles import NUMBERS, Role
from .rows import EncodedBlock, Rows
from .scaler import Scaler, min_max
from .tails import Bulk, find_bulk

EXACT = 2.0**53  # above this, floats skip whole numbers
SCREENED_ROWS = 1024  # that show which columns may have wild values, so that only those are read whole


@dataclass(frozen=True)
class Column:
    """One column's role, and what the training rows showed of it. `missing` says that some lack a value."""

    name: Any
    role: Role
    kind: Kind | None = None  # how new rows are read
    low: float | None = None
    high: float | None = None
    median: float | None = None  # only if values are missing in the training rows
    levels: list[Any] | None = None
    missing: bool = False
    bulk: Bulk | None = None  # only if it has wild values, which are drawn in before scaling

    @property
    def bounds(self) -> tuple[float, float]:
        """The range.

        For integers too large for floats to hold exactly, it is narrowed to be safely inside.
        """
        low = self.low or 0.0
        high = self.high or 0.0
        if self.role == "integer":
            low = low if abs(low) < EXACT else float(np.nextafter(low, np.inf))
            high = high if abs(high) < EXACT else float(np.nextafter(high, -np.inf))
        return low, high

    def scaled(self, values: "pd.Series[Any]") -> Floats:
        """The values min-max scaled, without clipping. A constant column maps to 0."""
        return np.asarray(self.scaled_number(as_floats(values).copy()))

    def scaled_number(self, number: Any) -> Any:
        """Scale one number, or an array of floats, whose memory may be reused."""
        origin, span = self._scale
        if not span:
            return abs(number * 0.0)
        return min_max(self.bulk.compress(number) if self.bulk else number, origin, span)

    def unscaled(self, values: "pd.Series[Any]") -> Floats:
        """Scaled values in the column's own units again, and whole if the column is."""
        origin, span = self._scale
        # Rounding off the error of scaling makes a 0 or a 2.5 exactly that again.
        largest = max(abs(origin), abs(origin + span), 1e-280)
        numbers = as_floats(values) * span + origin
        unscaled = numbers.round(13 - int(np.log10(largest)))
        if self.bulk:
            wild = (unscaled < self.bulk.low) | (unscaled > self.bulk.high)
            unscaled[wild] = [float(f"{number:.11g}") for number in self.bulk.expand(numbers[wild])]
        return unscaled.round() if self.role == "integer" else unscaled

    @cached_property
    def _scale(self) -> tuple[float, float]:
        """The value that scales to 0, and the distance from it to the one that scales to 1."""
        ends = np.array([self.low or 0.0, self.high or 0.0])
        low, high = (self.bulk.compress(ends) if self.bulk else ends).tolist()
        return low, high - low

    def codes(self, values: "pd.Series[Any]") -> Codes:
        """Each category's position in `levels`: -1 if missing, and `len(levels)` if it is new."""
        found, uniques = pd.factorize(values)
        known = [self._code_of.get(plain_value(value), len(self._code_of)) for value in uniques.tolist()]
        return np.array([*known, -1], np.int32)[found]

    @cached_property
    def _code_of(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels or ())}

    def to_json(self) -> dict[str, Any]:
        """The column as transform.json stores it."""
        stored = {key: getattr(self, name) for name, key in STORED_KEYS.items()}
        return stored | {"bulk": list(self.bulk)} if self.bulk else stored

    @staticmethod
    def from_json(stored: Mapping[str, Any]) -> "Column":
        """The inverse of `to_json`."""
        bulk = Bulk(*stored["bulk"]) if "bulk" in stored else None
        return Column(**{name: stored[key] for name, key in STORED_KEYS.items()}, bulk=bulk)


STORED_KEYS = {item.name: item.name for item in fields(Column) if item.name != "bulk"} | {"missing": "gaps"}


@dataclass(frozen=True)
class Transform:
    """Every column of the table in order, including the target."""

    columns: tuple[Column, ...]

    def named(self, *roles: Role) -> list[Any]:
        """The names of the columns that have one of these roles."""
        return [item.name for item in self.columns if item.role in roles]

    @property
    def target(self) -> Any:
        """The name of the column that holds the class."""
        return self.named("target")[0]

    @property
    def features(self) -> list[Any]:
        """The names of the number and category columns."""
        return self.named(*NUMBERS, "categorical")

    @cached_property
    def numbers(self) -> list[Column]:
        """The number columns that vary. Constant ones are copied to synthetic rows, and otherwise ignored."""
        return [c for c in self.columns if c.role in NUMBERS and c.bounds[0] < c.bounds[1]]

    @cached_property
    def categories(self) -> list[Column]:
        """The category columns that vary."""
        return [c for c in self.columns if c.role == "categorical" and len(c.levels or ()) + c.missing > 1]

    @property
    def measured(self) -> list[Column]:
        """The columns in the order in which `Rows.column` numbers them."""
        return [*self.numbers, *self.categories]

    @cached_property
    def scaler(self) -> Scaler:
        """The same ranges as arrays, for scaling encoded rows."""
        return Scaler(
            np.array([c.low for c in self.numbers], float),
            np.array([c.high for c in self.numbers], float),
            np.array([c.median for c in self.numbers], float),
            np.array([c.role == "integer" for c in self.numbers], bool),
            np.zeros(len(self.numbers), bool),
            np.array([len(c.levels or ()) for c in self.categories], np.int64),
            np.array([c.levels == [0, 1] for c in self.categories], bool),
            tuple((position, c.bulk) for position, c in enumerate(self.numbers) if c.bulk),
        )

    def encode(self, frame: pd.DataFrame) -> EncodedBlock:
        """View a frame's varying features as arrays."""
        codes = np.empty((len(frame), len(self.categories)), np.int32)
        for position, item in enumerate(self.categories):
            codes[:, position] = item.codes(frame[item.name])
        return _EncodedFrame(ColumnArrays.of(frame, [item.name for item in self.numbers]), codes)

    def normalized(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame with its number columns min-max scaled."""
        scaled = {item.name: item.scaled(frame[item.name]) for item in self.columns if item.role in NUMBERS}
        return pd.DataFrame(dict(frame.items()) | scaled, index=frame.index, copy=False)

    def unscaled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The inverse of `normalized`, to about 13 digits."""
        numbers = {
            item.name: item.unscaled(frame[item.name]) for item in self.columns if item.role in NUMBERS
        }
        return pd.DataFrame(dict(frame.items()) | numbers, index=frame.index, copy=False)

    def to_json(self) -> list[dict[str, Any]]:
        """The columns as transform.json stores them."""
        return [item.to_json() for item in self.columns]

    @staticmethod
    def from_json(columns: Iterable[Mapping[str, Any]]) -> "Transform":
        """The inverse of `to_json`."""
        return Transform(tuple(map(Column.from_json, columns)))


@dataclass(frozen=True)
class _EncodedFrame:
    arrays: ColumnArrays
    codes: Codes

    @property
    def shape(self) -> tuple[int, ...]:
        return self.arrays.shape

    def take(self, positions: Positions) -> Rows:
        return Rows(self.arrays.take(positions), self.codes[positions])


def fit_transform(
    table: Frames, roles: Mapping[Any, Role], among: Mask, surveyed: Mapping[Any, Ranges] = {}
) -> Transform:
    """Fit a transform on the masked rows. `surveyed` may hold ranges that were found on exactly those."""
    numbers = [name for name, role in roles.items() if role in NUMBERS]
    ranges = (
        surveyed if surveyed.keys() >= set(numbers) else column_ranges(table, numbers, among).by_name(numbers)
    )
    levels = _levels(table, [name for name, role in roles.items() if role == "categorical"], among)
    bulks = _bulks(table, {name: ranges[name] for name in numbers}, among)
    columns = []
    for name, kind in zip(table.first.columns.tolist(), kinds_of(table.first, 1000), strict=True):
        facts: dict[str, Any] = {}
        if name in levels:
            facts = {"levels": sort_values(levels[name] - {None}), "missing": None in levels[name]}
        elif roles[name] in NUMBERS:
            found = ranges[name]
            facts = {"missing": bool(found.missing), "bulk": bulks.get(name)}
            if not np.isnan(found.low):
                facts |= {"low": float(found.low), "high": float(found.high)}
                if found.missing:
                    all_values = as_floats(read_column(table, name, among))
                    facts["median"] = float(np.nanmedian(all_values))
        columns.append(Column(name, roles[name], kind, **facts))
    return Transform(tuple(columns))


def _bulks(table: Frames, ranges: Mapping[Any, Ranges], among: Mask) -> dict[Any, Bulk | None]:
    """Find the bulk of each number column that has wild values."""
    names = list(ranges)
    positions = np.flatnonzero(among)
    screened = mask_of(len(among), positions[:: 1 + len(positions) // SCREENED_ROWS])

    def of_block(frame: pd.DataFrame, start: int, mask: Mask) -> Floats:
        return ColumnArrays.of(frame, names).take(np.flatnonzero(mask))

    sample = list(table.map(of_block, screened, columns=names, only=screened)) if names else []
    ends = [[found.low for found in ranges.values()], [found.high for found in ranges.values()]]
    return {
        name: find_bulk(as_floats(read_column(table, name, among)))
        for name, values in zip(names, np.vstack([*sample, ends]).T, strict=True)
        if find_bulk(values)
    }


def _levels(table: Frames, names: list[Any], among: Mask) -> dict[Any, set[Any]]:
    def of_block(frame: pd.DataFrame, start: int, mask: Mask) -> dict[Any, set[Any]]:
        return {name: distinct_values(values) for name, values in filter_rows(frame[names], mask).items()}

    levels: dict[Any, set[Any]] = {name: set() for name in names}
    for part in table.map(of_block, among, columns=names, only=among) if names else ():
        for name, found in part.items():
            levels[name] |= found
    return levels
