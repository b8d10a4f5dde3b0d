"""Find sums, products and one-hot groups, and decide which column each equation derives.

A sum is a linear dependency between columns, and a product is one between their logarithms. Each candidate is
rewritten with the roundest numbers that hold in every row, at the precision of the columns.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..._utils.arrays import Floats, Mask, Positions
from ...preprocessing.precision import Precision, precision_of
from ...preprocessing.rows import Rows
from .dependencies import Dependency, dependencies
from .evidence import evidence, required_evidence, shuffle_columns
from .kinds import Equation, OneHot, Product, Rule, Sum

MOST_FAILURES = 32  # candidates that may turn out false before the search for one kind ends
MOST_TARGETS = 6  # columns of one equation that are tried as its target
DIGITS = (1, 2, 3, 4, 6, 8, 15)  # significant digits that are tried for a coefficient
NEGLIGIBLE = 0.01  # a term's deviation, as a share of the largest term's
MOST_POWER = 3
MOST_FACTORS = 4  # in a rounded product, or weights other than 1 in a rounded sum
ARITHMETIC, SINGLE = 1e-12, 1e-5  # relative errors: of float64, and of float32 or six printed digits
# A rounded equation counts if its target's deviation is this many times the error allowed at its level.
FINE = (5, 5, 5, 25)


@dataclass(frozen=True)
class EquationSearch:
    """A search for equations among some `columns`. `two_valued` marks the flags among all columns.

    The `known` equations are not reported again, and their targets are not derived a second time.
    """

    rows: Rows
    columns: Positions
    two_valued: Mask
    precisions: Sequence[Precision]
    known: Sequence[Equation] = ()

    def rules(self) -> list[Rule]:
        """Return the one-hot groups, then the equations in their order of derivation."""
        values = np.column_stack([self.rows.column(column) for column in self.columns])
        flags = self.two_valued[self.columns]
        steps = np.array([self.precisions[column].step for column in self.columns]) * ~flags
        rounding = np.broadcast_to(steps**2 / 12, values.shape)
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(np.where(flags, np.nan, values)))
            candidates: list[tuple[type[Equation], Floats, Floats]] = [
                (Sum, values, rounding),
                (Product, logs, rounding / values**2),
            ]
        groups: list[Rule] = []
        known = {frozenset(rule.columns) for rule in self.known}
        choices: dict[frozenset[int], list[Equation]] = {columns: [] for columns in known}
        for kind, cells, noise in candidates:
            solved = np.isin(self.columns, [rule.target for rule in self.known if type(rule) is kind])
            failures = 0
            for slots, coefficients in dependencies(np.where(solved, np.nan, cells), noise):
                columns = self.columns[slots]
                if flags[slots].all():
                    groups += self._one_hot(np.sort(columns))
                elif frozenset(columns) not in choices:
                    choices[frozenset(columns)] = self._shortest(
                        kind, Dependency(columns, coefficients), cells[:, slots]
                    )
                    failures += not choices[frozenset(columns)]
                if failures == MOST_FAILURES:
                    break
        unique = {group.columns: group for group in groups}
        found = {frozenset(forms[0].columns): forms for forms in choices.values() if forms}
        new = [forms for columns, forms in found.items() if columns not in known]
        return [*unique.values(), *_in_order_of_derivation(new)]

    @cached_property
    def _unrelated(self) -> Rows:
        return shuffle_columns(self.rows)

    def _holds(self, rule: Rule) -> bool:
        if rule.broken(self.rows).any():
            return False
        return evidence(rule, self._unrelated) >= required_evidence(len(self.columns) ** 3)

    def _one_hot(self, columns: Positions) -> list[Rule]:
        cells = np.array([self.rows.column(column) for column in columns])
        rule = OneHot(tuple(columns.tolist()), np.fmin.reduce(cells, axis=1), np.fmax.reduce(cells, axis=1))
        return [rule] if self._holds(rule) else []

    def _shortest(self, kind: type[Equation], found: Dependency, cells: Floats) -> list[Equation]:
        """Try a dependency without its tiny terms first, as those may only absorb rounding."""
        sizes = np.abs(found.coefficients) * cells[np.isfinite(cells).all(axis=1)].std(axis=0)
        main = sizes > NEGLIGIBLE * sizes.max()
        short = Dependency(found.columns[main], found.coefficients[main])
        return (1 < main.sum() < len(main) and self._forms(kind, short)) or self._forms(kind, found)

    def _forms(self, kind: type[Equation], found: Dependency) -> list[Equation]:
        """Solve an equation for each column that could be derived from it, with the most natural form first.

        A rounded ratio also gives its numerator back, but only roughly. So a form counts only if the rows
        that it derives also keep the form with the smallest error.
        """
        taken = {rule.target for rule in self.known}
        targets = [c for c in found.columns if not self.two_valued[c] and c not in taken][:MOST_TARGETS]
        if not targets or not self._is_plausible(kind, found, targets[0]):
            return []
        forms = [rule for target in targets if (rule := next(self._solved(kind, found, target), None))]
        if not forms:
            return []
        tightest = min(forms, key=lambda rule: self._looseness(rule, found))
        kept = [rule for rule in forms if self._keeps(rule, tightest)] or [tightest]
        return sorted(
            kept, key=lambda rule: (bool(rule.absolute) and rule is not tightest, _complexity(rule))
        )

    def _is_plausible(self, kind: type[Equation], found: Dependency, target: int) -> bool:
        """Test a candidate loosely, to spare most false ones the search for round coefficients."""
        return any(
            not replace(rule, absolute=4 * rule.absolute, relative=4 * rule.relative).broken(self.rows).any()
            for rule in self._written(kind, found, target, DIGITS[-1], 3)
        )

    def _solved(self, kind: type[Equation], found: Dependency, target: int) -> Iterator[Equation]:
        """Yield the forms with this target that hold, the strictest and roundest first."""
        deviation = np.nanstd(self.rows.column(target))
        for level, digits in product(range(len(FINE)), DIGITS):
            for rule in self._written(kind, found, target, digits, level):
                if (level < 2 or _is_simple(rule, digits)) and self._holds(rule):
                    allowed = rule.evaluate(self.rows)[1]
                    if FINE[level] * np.median(allowed[np.isfinite(allowed)]) < deviation:
                        yield rule

    @np.errstate(all="ignore")
    def _looseness(self, rule: Equation, found: Dependency) -> float:
        """A form's allowed error, in units that all forms of one equation share."""
        value, allowed = rule.evaluate(self.rows)
        errors = allowed / np.abs(value) if isinstance(rule, Product) else allowed
        weight = abs(found.coefficients[found.columns == rule.target][0])
        return float(np.median(errors[np.isfinite(errors)]) * weight)

    @np.errstate(all="ignore")
    def _keeps(self, rule: Equation, other: Equation) -> bool:
        """Whether rows that are derived by `rule` also keep `other`."""
        trial = Rows(self._unrelated.values.copy(), self._unrelated.codes)
        trial.values[:, rule.target] = rule.derive(trial, trial)
        return not other.broken(trial).any()

    def _written(
        self, kind: type[Equation], found: Dependency, target: int, digits: int, level: int
    ) -> Iterator[Equation]:
        """Yield the equation with coefficients of so many `digits`, without and with a fitted constant.

        `level` is the error that is allowed for: 0 none, 1 float32, 2 a rounded target, 3 rounded inputs too.
        """
        order = [slot for slot in np.argsort(found.columns) if found.columns[slot] != target]
        weights = -found.coefficients[order] / found.coefficients[found.columns == target]
        if kind is Product:
            powers = np.rint(weights)
            if np.abs(weights - powers).max() > 0.2 or not powers.all() or np.abs(powers).max() > MOST_POWER:
                return
            weights = powers
        inputs, precision = tuple(found.columns[order].tolist()), self.precisions[target]
        rounded = tuple(_significant(weight, digits) for weight in weights)
        errors = precision.step * (0, 0, 0.5, 1)[level], SINGLE if level in (1, 3) else ARITHMETIC
        slack = tuple(self.precisions[c].step / 2 * (level == 3 and not self.two_valued[c]) for c in inputs)
        rule = kind(int(target), inputs, rounded, float(kind is Product), precision, *errors, slack)
        if level == 2 and any(self.precisions[column].single for column in rule.columns):
            rule = replace(rule, relative=SINGLE / 10)
        yield rule
        if np.isfinite(constant := _constant(rule, self.rows)):
            yield replace(rule, constant=_significant(constant, digits))


def _is_simple(rule: Equation, digits: int) -> bool:
    """Whether a rounded equation is one that a person would write, and not just a good regression."""
    if isinstance(rule, Product):
        return len(rule.inputs) <= MOST_FACTORS
    weighted = sum(abs(weight) != 1 for weight in rule.weights)
    return len(rule.inputs) == 1 or (digits <= 4 and weighted <= MOST_FACTORS)


def _complexity(rule: Equation) -> tuple[bool, int, int]:
    """A sort key: first an evidently computed target, then few minus signs, then short numbers."""
    lengths = [len(f"{abs(number):.15g}".strip("0.")) for number in (*rule.weights, rule.constant)]
    return not rule.precision.computed, sum(weight < 0 for weight in rule.weights), sum(lengths)


@np.errstate(all="ignore")
def _constant(rule: Equation, rows: Rows) -> float:
    """Fit an equation's constant, as the middle of the range that all rows allow."""
    (value, allowed), target = rule.evaluate(rows), rows.column(rule.target)
    if isinstance(rule, Product):
        best, leeway = target / value, (allowed - rule.absolute) / np.abs(value) * np.abs(target / value)
        leeway += rule.absolute / np.abs(value)
    else:
        best, leeway = target - value, allowed
    usable = np.isfinite(best + leeway)
    return (
        float((best - leeway)[usable].max() + (best + leeway)[usable].min()) / 2 if usable.any() else np.nan
    )


def _significant(number: float, digits: int) -> float:
    return float(f"{number:.{digits}g}")


def _in_order_of_derivation(choices: list[list[Equation]]) -> list[Equation]:
    """Choose one form of each equation, and order them so that no target is used before it is derived.

    An equation whose target no other one uses can go last, so such equations are removed one by one. Those
    that are left in a cycle derive nothing.
    """
    peeled: list[Equation] = []
    while choices:
        uses = Counter(column for forms in choices for column in forms[0].columns)
        free = (
            (forms, forms[rank])
            for rank, forms in product(range(MOST_TARGETS), choices)
            if rank < len(forms) and uses[forms[rank].target] == 1
        )
        forms, rule = next(free, (choices[-1], None))
        peeled.append(replace(rule, derived=True) if rule else forms[0])
        choices = [other for other in choices if other is not forms]
    return peeled[::-1]


def precisions_of(rows: Rows) -> list[Precision]:
    """The precision of every column. Category codes count as unrounded."""
    return [*map(precision_of, rows.values.T), *[Precision()] * rows.codes.shape[1]]
