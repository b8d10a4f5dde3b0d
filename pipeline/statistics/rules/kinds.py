"""The kinds of rule. Columns are numbered as in `Rows.column`: the numbers, then the categories.

A rule says nothing about a row in which one of its numbers is missing.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from ..._utils.arrays import Floats, Mask
from ...errors import listing
from ...preprocessing.precision import Precision
from ...preprocessing.rows import Rows
from ...preprocessing.transform import Column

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

    def applies_to(self, label: int) -> bool:
        """Whether the rule holds in this class."""
        return self.label in (None, label)


@dataclass(frozen=True, eq=False)
class Inequality(Rule):
    """One column never exceeds another."""

    kind, exact = "order", False

    lesser: int
    greater: int
    strict: bool

    @property
    def columns(self) -> tuple[int, ...]:
        return self.lesser, self.greater

    def broken(self, rows: Rows) -> Mask:
        lesser, greater = rows.column(self.lesser), rows.column(self.greater)
        return lesser >= greater if self.strict else lesser > greater

    def describe(self, columns: Sequence[Column]) -> str:
        return f"{columns[self.lesser].name} {'<' if self.strict else '<='} {columns[self.greater].name}"


@dataclass(frozen=True, eq=False)
class FixedValue(Rule):
    """Where the column `by` has one of the sorted `levels`, `column` has the matching one of `values`."""

    kind, exact = "fixed value", False

    by: int
    column: int
    levels: Floats
    values: Floats

    @property
    def columns(self) -> tuple[int, ...]:
        return self.column, self.by

    def broken(self, rows: Rows) -> Mask:
        by, found = rows.column(self.by), rows.column(self.column)
        slot = np.minimum(np.searchsorted(self.levels, by), len(self.levels) - 1)
        return np.asarray((self.levels[slot] == by) & (np.abs(found - self.values[slot]) > 0))

    def describe(self, columns: Sequence[Column]) -> str:
        by, name = columns[self.by], columns[self.column].name
        levels = [by.levels[int(level)] if by.levels else _plain(level) for level in self.levels]
        if np.ptp(self.values) == 0:
            which = "is" if len(levels) == 1 else "is one of"
            return (
                f"{name} = {_plain(self.values[0])} where {by.name} {which} {listing(levels, SHOWN_LEVELS)}"
            )
        return f"{by.name} fixes {name} where it is one of {listing(levels, SHOWN_LEVELS)}"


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
        cells = np.column_stack([rows.column(column) for column in self.group])
        on, off = (cells == self.on).sum(axis=1), (cells == self.off).sum(axis=1)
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
    precision: Precision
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

    def derive(self, rows: Rows, base: Rows) -> Floats:
        """Compute the target and round it as the column is rounded.

        Rows with missing cells keep their value.
        """
        value, old = self.predict(rows, base), rows.column(self.target)
        rounded = value if self.precision.computed else self.precision.round(value)
        return np.where(np.isnan(value) | np.isnan(old), old, rounded)


@dataclass(frozen=True, eq=False)
class Sum(Equation):
    """A weighted sum of the inputs, plus a constant."""

    kind = "sum"

    def evaluate(self, rows: Rows) -> tuple[Floats, Floats]:
        value, size = np.zeros(len(rows)), np.full(len(rows), abs(self.constant))
        for column, weight in zip(self.inputs, self.weights, strict=True):
            term = weight * rows.column(column)
            value += term
            size += np.abs(term)
        rounding = self.absolute + np.abs(self.weights) @ self.slack
        return value + self.constant, rounding + self.relative * size

    def describe(self, columns: Sequence[Column]) -> str:
        terms = [
            (weight, f"{_plain(abs(weight))} * " * (abs(weight) != 1) + str(columns[column].name))
            for column, weight in zip(self.inputs, self.weights, strict=True)
        ]
        terms += [(self.constant, str(_plain(abs(self.constant))))] * bool(self.constant)
        terms.sort(key=lambda term: term[0] < 0)
        formula = " ".join(f"{'-' if weight < 0 else '+'} {text}" for weight, text in terms)
        return f"{columns[self.target].name} = {formula.removeprefix('+ ')}"


@dataclass(frozen=True, eq=False)
class Product(Equation):
    """A constant times the inputs, each to a whole power. Negative powers divide."""

    kind = "product"

    @np.errstate(all="ignore")
    def evaluate(self, rows: Rows) -> tuple[Floats, Floats]:
        above, below, error = np.ones(len(rows)), np.ones(len(rows)), np.full(len(rows), self.relative)
        for column, power, slack in zip(self.inputs, self.weights, self.slack, strict=True):
            values, side = rows.column(column), above if power > 0 else below
            side *= values ** abs(power)
            if slack:
                error += abs(power) * slack / np.abs(values)
        value = self.constant * above / below
        return value, self.absolute + error * np.abs(value)

    def describe(self, columns: Sequence[Column]) -> str:
        factors = sorted(zip(self.inputs, self.weights, strict=True), key=lambda factor: factor[1] < 0)
        formula = str(_plain(self.constant)) + "".join(
            f" {'/' if power < 0 else '*'} {columns[column].name}" + f"^{abs(power):g}" * (abs(power) != 1)
            for column, power in factors
        )
        return f"{columns[self.target].name} = {formula.removeprefix('1 * ')}"


@dataclass(frozen=True, eq=False)
class NearProduct(Product):
    """A product that is off by up to `relative`, as a customer's total is from months times price."""

    kind, exact = "near product", False

    @np.errstate(all="ignore")
    def predict(self, rows: Rows, base: Rows) -> Floats:
        """Compute the product, and give each row the same relative error that its base row has."""
        return self.evaluate(rows)[0] * (base.column(self.target) / self.evaluate(base)[0])

    def describe(self, columns: Sequence[Column]) -> str:
        return f"{super().describe(columns)}, within {self.relative:.0%}"


def _plain(number: float) -> int | float:
    """A number as people write it: 3 rather than 3.0, and without the noise of its last bits."""
    return int(number) if number % 1 == 0 and abs(number) < 1e15 else float(f"{number:.7g}")
