"""The kinds of rule. Columns are numbered as in `Rows.column`: the numbers, then the categories.

A rule says nothing about a row in which one of its cells is missing. Releases store the fields of these
classes by name, so a new field needs a default that keeps the meaning of the rules stored without it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ..._utils.arrays import Floats, Mask
from ...errors import listing
from ...preprocessing.rows import Rows
from ...preprocessing.transform import Column
from .grids import SINGLE_ERROR, ValueGrid

SHOWN_LEVELS = 3


@dataclass(frozen=True, eq=False)
class Rule(ABC):
    """A relation between columns. `label` is the class in which it holds, or None if it holds in all rows."""

    kind: ClassVar[str]
    exact: ClassVar[bool] = True  # False if a rare real row could break it without being wrong

    label: int | None = field(default=None, kw_only=True)
    exceptions: int = field(default=0, kw_only=True)  # how many real rows break it

    @property
    @abstractmethod
    def columns(self) -> tuple[int, ...]:
        """The columns that the rule involves."""

    @abstractmethod
    def broken(self, rows: Rows) -> Mask:
        """Which rows break the rule, whatever their class."""

    @abstractmethod
    def describe(self, columns: Sequence[Column]) -> str:
        """The rule as a formula or a phrase."""

    def covered(self, rows: Rows) -> Mask:
        """Which rows the rule says anything about."""
        return np.asarray(~np.isnan(cells_of(rows, self.columns)).any(axis=1))

    def forbidden(self, rows: Rows) -> Mask:
        """Which rows may not be synthetic ones: those that are not sure to keep the rule."""
        return self.broken(rows)

    def applies_to(self, label: int) -> bool:
        """Whether the rule holds in this class."""
        return self.label in (None, label)


@dataclass(frozen=True, eq=False)
class Inequality(Rule):
    """`factor * lesser + offset` never exceeds `greater`, beyond a floating-point error of `slack`."""

    kind = "order"
    exact = False

    lesser: int
    greater: int
    strict: bool
    factor: float = 1.0
    offset: float = 0.0
    slack: float = 0.0

    @property
    def columns(self) -> tuple[int, ...]:
        return self.lesser, self.greater

    def broken(self, rows: Rows) -> Mask:
        least = self.factor * rows.column(self.lesser) + (self.offset - self.slack)
        greater = rows.column(self.greater)
        return least >= greater if self.strict else least > greater

    def describe(self, columns: Sequence[Column]) -> str:
        lesser = _sum_text([(self.factor, columns[self.lesser].name)], self.offset)
        return f"{lesser} {'<' if self.strict else '<='} {columns[self.greater].name}"


@dataclass(frozen=True, eq=False)
class FixedValue(Rule):
    """Where the column `by` has one of the sorted `levels`, `column` has the matching one of `values`."""

    kind = "fixed value"
    exact = False

    by: int
    column: int
    levels: Floats
    values: Floats

    @property
    def columns(self) -> tuple[int, ...]:
        return self.column, self.by

    def covered(self, rows: Rows) -> Mask:
        return super().covered(rows) & np.isin(rows.column(self.by), self.levels)

    def broken(self, rows: Rows) -> Mask:
        by = rows.column(self.by)
        slot = np.minimum(np.searchsorted(self.levels, by), len(self.levels) - 1)
        differs = np.abs(rows.column(self.column) - self.values[slot]) > 0
        return np.asarray((self.levels[slot] == by) & differs)

    def describe(self, columns: Sequence[Column]) -> str:
        by = columns[self.by]
        name = columns[self.column].name
        levels = [by.levels[int(level)] if by.levels else _plain(level) for level in self.levels]
        shown = listing(levels, SHOWN_LEVELS)
        if np.ptp(self.values) > 0:
            return f"{by.name} fixes {name} where it is one of {shown}"
        which = "is" if len(levels) == 1 else "is one of"
        return f"{name} = {_plain(self.values[0])} where {by.name} {which} {shown}"


@dataclass(frozen=True, eq=False)
class Tie(Rule):
    """One or two `keys` fix other columns, as a city does its state, or an age its age group.

    It is a table of entries, sorted by key. Entry i says that a row whose keys lie from `first[i]` to
    `last[i]` has `values[i]` in the `fixed` columns. A key that no entry has breaks no rule, as next month's
    rows may have new cities. But a synthetic row may not move to one, since its state would be a guess.
    """

    kind = "tie"
    exact = False

    keys: tuple[int, ...]
    fixed: tuple[int, ...]
    first: Floats  # shape (entries, keys)
    last: Floats  # the same, unless an entry is a band of a number's values
    values: Floats  # shape (entries, fixed)

    @property
    def columns(self) -> tuple[int, ...]:
        return *self.keys, *self.fixed

    def covered(self, rows: Rows) -> Mask:
        return self._look_up(rows)[0]

    def broken(self, rows: Rows) -> Mask:
        known, expected = self._look_up(rows)
        # A file that stores the same numbers as float32 breaks no rule.
        differs = np.abs(cells_of(rows, self.fixed) - expected) > SINGLE_ERROR * np.abs(expected)
        return np.asarray(known & differs.any(axis=1))

    def forbidden(self, rows: Rows) -> Mask:
        known, expected = self._look_up(rows)
        cells = cells_of(rows, self.fixed)
        differs = (cells != expected) & ~np.isnan(cells)
        return np.asarray(~known | differs.any(axis=1))

    def _look_up(self, rows: Rows) -> tuple[Mask, Floats]:
        """Which rows have an entry, and the values that it gives them."""
        keys = sortable(cells_of(rows, self.keys))
        entry = np.searchsorted(sortable(self.first), keys, "right") - 1
        with np.errstate(invalid="ignore"):
            known = (entry >= 0) & (keys <= sortable(self.last)[entry])
        return known, self.values[entry]

    def describe(self, columns: Sequence[Column]) -> str:
        keys = " and ".join(str(columns[column].name) for column in self.keys)
        fixed = ", ".join(str(columns[column].name) for column in self.fixed)
        return f"{keys} {'fixes' if len(self.keys) == 1 else 'fix'} {fixed}"


@dataclass(frozen=True, eq=False)
class OneHot(Rule):
    """Exactly one of the columns has its `on` value, and the others have their `off` values."""

    kind = "one-hot"

    group: tuple[int, ...]
    off: Floats
    on: Floats

    @property
    def columns(self) -> tuple[int, ...]:
        return self.group

    def broken(self, rows: Rows) -> Mask:
        cells = cells_of(rows, self.group)
        on = (cells == self.on).sum(axis=1)
        off = (cells == self.off).sum(axis=1)
        return np.asarray(((on != 1) | (off != len(self.group) - 1)) & ~np.isnan(cells).any(axis=1))

    def describe(self, columns: Sequence[Column]) -> str:
        return f"exactly one of {listing(columns[column].name for column in self.group)} is set"


@dataclass(frozen=True, eq=False)
class Equation(Rule):
    """The column `target` is a formula of the columns `inputs`, up to rounding.

    The allowed error is `absolute`, plus `relative` times the size of the terms, plus what an error of
    `slack` in each input would cause. A `derived` target is computed from the inputs in synthetic rows.
    """

    target: int
    inputs: tuple[int, ...]
    weights: tuple[float, ...]
    constant: float
    precision: ValueGrid  # of the target
    absolute: float
    relative: float
    slack: tuple[float, ...]
    derived: bool = False

    @property
    def columns(self) -> tuple[int, ...]:
        return self.target, *self.inputs

    @abstractmethod
    def evaluate(self, rows: Rows) -> tuple[Floats, Floats]:
        """The formula's value in each row, and the error that is allowed there."""

    @np.errstate(invalid="ignore")
    def broken(self, rows: Rows) -> Mask:
        value, allowed = self.evaluate(rows)
        return np.asarray(np.isfinite(value) & (np.abs(rows.column(self.target) - value) > allowed))

    def predict(self, rows: Rows, base: Rows) -> Floats:
        """Compute the target for synthetic rows whose base rows are `base`."""
        return self.evaluate(rows)[0]

    @np.errstate(invalid="ignore")
    def derive(self, rows: Rows, base: Rows) -> Floats:
        """Compute the target and round it as the column is rounded.

        Rows with missing cells keep their value.
        """
        value = self.predict(rows, base)
        old = rows.column(self.target)
        return np.where(np.isnan(value) | np.isnan(old), old, self.precision.round(value))


@dataclass(frozen=True, eq=False)
class Sum(Equation):
    """A weighted sum of the inputs, plus a constant."""

    kind = "sum"

    def evaluate(self, rows: Rows) -> tuple[Floats, Floats]:
        value = np.zeros(len(rows))
        size = np.full(len(rows), abs(self.constant), float)
        for column, weight in zip(self.inputs, self.weights, strict=True):
            term = weight * rows.column(column)
            value += term
            size += np.abs(term)
        rounding = self.absolute + np.abs(self.weights) @ self.slack
        return value + self.constant, rounding + self.relative * size

    def describe(self, columns: Sequence[Column]) -> str:
        names = [columns[column].name for column in self.inputs]
        formula = _sum_text(zip(self.weights, names, strict=True), self.constant)
        return f"{columns[self.target].name} = {formula}"


@dataclass(frozen=True, eq=False)
class Product(Equation):
    """A constant times the inputs, each to a whole power. Negative powers divide.

    Where columns were shifted, `zeros` has the value from which each of `columns` counts.
    """

    kind = "product"

    zeros: tuple[float, ...] = ()

    @np.errstate(all="ignore")
    def evaluate(self, rows: Rows) -> tuple[Floats, Floats]:
        target_zero, *zeros = self._zeros
        numerator = np.ones(len(rows))
        denominator = np.ones(len(rows))
        error = np.full(len(rows), self.relative, float)
        for column, power, slack, zero in zip(self.inputs, self.weights, self.slack, zeros, strict=True):
            values = rows.column(column) - zero
            if power > 0:
                numerator *= values**power
            else:
                denominator *= values**-power
            if slack:
                error += abs(power) * slack / np.maximum(np.abs(values), slack)
        value = self.constant * numerator / denominator
        return target_zero + value, self.absolute + error * np.abs(value)

    @property
    def _zeros(self) -> tuple[float, ...]:
        return self.zeros or (0.0,) * len(self.columns)

    def describe(self, columns: Sequence[Column]) -> str:
        target_zero, *zeros = self._zeros
        formula = str(_plain(self.constant))
        factors = zip(self.inputs, self.weights, zeros, strict=True)
        for column, power, zero in sorted(factors, key=lambda factor: factor[1] < 0):
            name = columns[column].name
            formula += " / " if power < 0 else " * "
            formula += f"({_sum_text([(1, name)], -zero)})" if zero else str(name)
            if abs(power) != 1:
                formula += f"^{abs(power):g}"
        formula = _sum_text([(1, formula.removeprefix("1 * "))], target_zero)
        return f"{columns[self.target].name} = {formula}"


@dataclass(frozen=True, eq=False)
class NearProduct(Product):
    """A product that is off by up to `relative`, as a customer's total is from months times price."""

    kind = "near product"
    exact = False

    @np.errstate(all="ignore")
    def predict(self, rows: Rows, base: Rows) -> Floats:
        """Compute the product, and give each row the same relative error that its base row has."""
        return self.evaluate(rows)[0] * (base.column(self.target) / self.evaluate(base)[0])

    def describe(self, columns: Sequence[Column]) -> str:
        return f"{super().describe(columns)}, within {self.relative:.0%}"


def cells_of(rows: Rows, columns: Iterable[int]) -> Floats:
    """Some columns as floats, of shape (rows, columns). Each column is contiguous in memory."""
    return np.array([rows.column(column) for column in columns]).T


def sortable(keys: Floats) -> NDArray[Any]:
    """One value for each row of one or two columns, which sorts and compares as the rows do.

    NumPy orders complex numbers by their real part, then their imaginary part.
    """
    return keys[:, 0] if keys.shape[1] == 1 else keys[:, 0] + 1j * keys[:, 1]


def _sum_text(terms: Iterable[tuple[float, Any]], constant: float) -> str:
    """Write weighted names and a constant as a sum, with what is subtracted last.

    >>> _sum_text([(-1, "school"), (2.5, "age")], -6)
    '2.5 * age - school - 6'
    """
    parts = [(w < 0, str(name) if abs(w) == 1 else f"{_plain(abs(w))} * {name}") for w, name in terms]
    if constant:
        parts.append((constant < 0, str(_plain(abs(constant)))))
    parts.sort(key=lambda part: part[0])
    return " ".join(f"{'-' if negative else '+'} {text}" for negative, text in parts).removeprefix("+ ")


def _plain(number: float) -> int | float:
    """A number as people write it: 3 rather than 3.0, and without the noise of its last bits."""
    rounded = number if number % 1 == 0 else float(f"{number:.7g}")
    return int(rounded) if rounded % 1 == 0 and abs(rounded) < 1e15 else float(rounded)
