"""Turn a dependency between columns into the equations that hold, one for each column that it could derive.

Whether an equation holds is decided with fitted coefficients, which follow the columns' units. It is then
rewritten with the roundest numbers that hold as well.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from ..._utils.arrays import Floats, Mask, Positions
from ...preprocessing.rows import Rows
from .dependencies import SPARE_ROWS, are_typical, middle, refined
from .evidence import MAX_EXCEPTIONS
from .grids import DOUBLE_ERROR, SINGLE_ERROR, ValueGrid
from .kinds import Equation, Product, Sum, cells_of

DIGITS = (1, 2, 3, 4, 6, 8, 12)  # significant digits that are tried for the coefficients
MAX_POWER = 3
MAX_INPUTS = 4  # of a rounded equation, unless it is a plain sum of parts
PRINTED_ERROR = 1e-5  # the relative error of numbers in float32, or printed with six digits
FITTING_MARGIN = 1.25  # on the error allowed for rounding, since fitted coefficients are slightly off


class Error(IntEnum):
    """The error that an equation allows for."""

    NONE = 0
    PRINTING = 1
    ROUNDED_TARGET = 2
    ALL_ROUNDED = 3


@dataclass(frozen=True)
class ProposedEquation:
    """A dependency that may be an equation of this `kind`.

    For a product, the `coefficients` are powers of the columns' distances from their `zeros`.
    """

    kind: type[Equation]
    columns: Positions
    coefficients: Floats
    zeros: Floats

    def only(self, kept: Mask) -> "ProposedEquation":
        """The same dependency with some of its columns."""
        return ProposedEquation(self.kind, self.columns[kept], self.coefficients[kept], self.zeros[kept])


@dataclass(frozen=True)
class Fit:
    """A candidate with its coefficients fitted to `rows`. `grids` has one for each column of the table."""

    candidate: ProposedEquation
    rows: Rows
    grids: Sequence[ValueGrid]
    _by_target: dict[int, Equation | None] = field(default_factory=dict, init=False)

    @cached_property
    def terms(self) -> Floats:
        """What the dependency is linear in, for the rows that have it all: the cells, or their logarithms."""
        terms = cells_of(self.rows, self.candidate.columns)
        if self.candidate.kind is Product:
            with np.errstate(divide="ignore"):
                terms = np.log(np.abs(terms - self.candidate.zeros))
        return terms[np.isfinite(terms).all(axis=1)]

    @cached_property
    def _linear(self) -> tuple[Floats, float]:
        return refined(self.terms, self.candidate.coefficients)

    def is_regression(self) -> bool:
        """Whether the equation, if it is rounded, is a good fit rather than a formula that someone applied.

        Among many columns, some fit well. A formula has few terms, or adds up parts that are rounded alike.
        """
        columns = self.candidate.columns
        if len(np.unique(self.terms @ np.linspace(1, np.pi, len(columns)))) < len(columns) + 2 * SPARE_ROWS:
            return True
        if len(columns) <= 1 + MAX_INPUTS:
            return False
        steps = np.abs(self._linear[0]) * [self.grids[column].step for column in columns]
        multiples = np.log10(steps[steps > 0] / steps.max())
        return self.candidate.kind is Product or bool((np.abs(multiples - multiples.round()) > 0.01).any())

    def solved(self, target: int, error: Error) -> Equation | None:
        """The equation for this target, if it holds in nearly all rows when it allows for this error."""
        if target not in self._by_target:
            self._by_target[target] = self._equation(target)
        rule = self._by_target[target]
        if rule is None:
            return None
        rule = self._allowing(rule, error)
        exceptions = int(rule.broken(self.rows).sum())
        return replace(rule, exceptions=exceptions) if exceptions <= MAX_EXCEPTIONS * len(self.rows) else None

    @np.errstate(all="ignore")
    def fill(self, rule: Equation) -> float:
        """How far a form's errors reach, in half steps of its target. Rounding the target gives about 1."""
        errors = np.abs(self.rows.column(rule.target) - rule.evaluate(self.rows)[0])
        errors = np.sort(errors[np.isfinite(errors)])
        reach = errors[int((1 - 2 * MAX_EXCEPTIONS) * len(errors))] if len(errors) else 0.0
        return float(reach / (rule.absolute / FITTING_MARGIN))

    def simplified(self, rule: Equation) -> Equation:
        """A solved equation with the roundest numbers that cause no more exceptions."""
        means = [np.nanmean(self.rows.column(column)) for column in rule.inputs]
        for digits in DIGITS:
            if isinstance(rule, Product):
                weights = rule.weights
                constants = [rule.constant]
            else:
                weights = tuple(significant(weight, digits) for weight in rule.weights)
                constants = [0, rule.constant + np.subtract(rule.weights, weights) @ means]
            for constant in constants:
                trial = replace(rule, weights=weights, constant=significant(constant, digits))
                if trial.broken(self.rows).sum() <= rule.exceptions:
                    return trial
        return rule

    def _equation(self, target: int) -> Equation | None:
        """The dependency solved for a column, allowing for no error yet. None if its powers are not whole."""
        columns = self.candidate.columns
        own = int(np.flatnonzero(columns == target)[0])
        others = [slot for slot in np.argsort(columns) if slot != own]
        inputs = tuple(columns[others].tolist())
        grid = self.grids[target]
        if self.candidate.kind is Sum:
            coefficients, constant = self._linear
            weights = tuple((-coefficients[others] / coefficients[own]).tolist())
            return Sum(target, inputs, weights, float(constant / coefficients[own]), grid, 0, 0, ())

        fitted = -self.candidate.coefficients[others] / self.candidate.coefficients[own]
        powers = np.rint(fitted)
        if np.abs(fitted - powers).max() > 0.2 or not powers.all() or np.abs(powers).max() > MAX_POWER:
            return None
        zeros = self.candidate.zeros[[own, *others]]
        rule = Product(target, inputs, tuple(powers.tolist()), 1, grid, 0, 0, (0,) * len(inputs))
        rule = replace(rule, zeros=tuple(zeros.tolist()) if zeros.any() else ())
        return replace(rule, constant=self._factor(rule, zeros[0]))

    @np.errstate(all="ignore")
    def _factor(self, rule: Product, zero: float) -> float:
        """The constant for a product. The rows in which rounding matters least count most."""
        from_zero = replace(rule, zeros=(0.0, *rule.zeros[1:]) if rule.zeros else ())
        product, allowed = self._allowing(from_zero, Error.ALL_ROUNDED).evaluate(self.rows)
        target = self.rows.column(rule.target) - zero
        ratios = target / product
        own_error = self.grids[rule.target].step + self.grids[rule.target].noise
        errors = (allowed - own_error) / np.abs(product) + own_error / np.abs(target)  # relative
        usable = np.isfinite(ratios + errors)
        if not usable.any():
            return 1.0
        ratios = ratios[usable]
        errors = np.maximum(errors[usable], DOUBLE_ERROR)
        typical = are_typical((ratios / middle(ratios) - 1) / errors)
        return float(np.average(ratios[typical], weights=errors[typical] ** -2))

    def _allowing(self, rule: Equation, error: Error) -> Equation:
        """The equation with the tolerances for this error."""
        target = self.grids[rule.target]
        inputs = [self.grids[column] for column in rule.inputs]
        absolute = target.noise
        slack = [grid.noise for grid in inputs]
        relative = DOUBLE_ERROR
        if error == Error.PRINTING:
            relative = PRINTED_ERROR
            if not target.single:  # where all terms are 0, the fitted constant is still off by this much
                absolute *= SINGLE_ERROR / DOUBLE_ERROR
        elif error == Error.ROUNDED_TARGET:
            absolute += FITTING_MARGIN * target.step / 2
        elif error == Error.ALL_ROUNDED:
            absolute += target.step  # it may have been cut off instead of rounded
            slack = [grid.noise + grid.step / 2 for grid in inputs]
            relative = PRINTED_ERROR
        return replace(rule, absolute=absolute, relative=relative, slack=tuple(slack))


def significant(number: float, digits: int) -> float:
    """A number rounded to so many significant digits."""
    return float(f"{number:.{digits}g}")
