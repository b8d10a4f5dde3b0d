"""Find sums, products and one-hot groups, and decide which column each equation derives.

A sum is a linear dependency between columns, and a product is one between their logarithms.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Mask, Positions
from ...preprocessing.rows import Rows
from .dependencies import dependencies, standardised
from .evidence import is_convincing, shuffle_columns
from .formulas import Error, Fit, ProposedEquation
from .grids import ValueGrid
from .kinds import Equation, OneHot, Product, Rule, Sum, cells_of
from .shifted_products import shifted_products

# Decide whether a candidate is an equation that someone applied, and which columns it could derive.

MAX_TARGETS = 6  # columns of one equation that are tried as its target
NEGLIGIBLE = 0.01  # a term's deviation, as a share of the largest term's
# A rounded equation counts if its target's deviation is this many times the error that it allows. With less,
# the target is only a coarse grouping of its input, as the hour is of a time written like 1745.
MIN_RESOLUTION = 20
MIN_RESOLUTION_OF_A_MEAN = 6  # whose inputs have equal weights, which no mere fit gives them
MIN_FILL = 0.65  # errors that fall short of half a step are not from rounding, but from digits cut off a code
SHUFFLED_ROWS = 1024  # from which the chance of breaking a rule is estimated


class Forms(NamedTuple):
    """One equation, solved for each column that it could derive, with the most natural form first."""

    rules: list[Equation]
    error: Error
    fit: Fit

    @property
    def columns(self) -> set[int]:
        """The columns that the equation involves."""
        return set(self.rules[0].columns)

    @property
    def weakness(self) -> tuple[int, int, int]:
        """A sort key: the best equation is exact, has no exceptions, and is short."""
        return self.error, self.rules[0].exceptions, len(self.rules[0].inputs)


@dataclass(frozen=True)
class Solver:
    """Solves candidates on some rows. `grids` and `derivable` have an item for each column of the table."""

    rows: Rows
    grids: Sequence[ValueGrid]
    derivable: Mask  # the columns that may be an equation's target
    candidates: int  # how many equations could have been proposed

    @cached_property
    def _unrelated(self) -> Rows:
        return shuffle_columns(self.rows, SHUFFLED_ROWS)

    def is_convincing(self, rule: Rule) -> bool:
        """Whether the rows keep a rule far better than they would if its columns were unrelated."""
        rows = int(rule.covered(self.rows).sum())
        exceptions = int(rule.broken(self.rows).sum())
        chance = rule.broken(self._unrelated).sum() / max(rule.covered(self._unrelated).sum(), 1)
        return is_convincing(rows, exceptions, chance, self.candidates)

    def solve(self, candidate: ProposedEquation) -> Forms | None:
        """Solve a candidate without its tiny terms, which may only absorb rounding, or else with them."""
        whole = Fit(candidate, self.rows, self.grids)
        sizes = np.abs(candidate.coefficients) * standardised(whole.terms.T)[1]
        main = sizes > NEGLIGIBLE * sizes.max()
        if not 1 < main.sum() < len(main):
            return self._forms(whole)
        short = self._forms(Fit(candidate.only(main), self.rows, self.grids))
        if short and short.error == Error.NONE and not short.rules[0].exceptions:
            return short
        long = self._forms(whole)
        is_better = long and short and long.error == Error.NONE and long.weakness < short.weakness
        return long if is_better or not short else short

    def _forms(self, fit: Fit) -> Forms | None:
        """Solve an equation exactly if it can be, and otherwise with the rounding that explains most rows."""
        columns = fit.candidate.columns
        targets = columns[self.derivable[columns]][:MAX_TARGETS].tolist()
        # Most false candidates fail even with the largest error, which spares them the rest.
        if not any(fit.solved(target, Error.ALL_ROUNDED) for target in targets[:2]):
            return None
        best = None
        for error in Error:
            if error == Error.ROUNDED_TARGET and fit.is_regression():
                break
            solved = (fit.solved(target, error) for target in targets)
            rules = [rule for rule in solved if rule and self._is_fine(rule, error)]
            if not rules:
                continue
            if error == Error.ROUNDED_TARGET:
                rules.sort(key=lambda rule: abs(fit.fill(rule) - 1))  # the result is the one that was rounded
                if fit.fill(rules[0]) < MIN_FILL:
                    break
            if best is None or rules[0].exceptions < best.rules[0].exceptions:
                best = Forms(self._consistent(rules, error), error, fit)
            if error == Error.NONE or not rules[0].exceptions:
                break
        return best if best and self.is_convincing(best.rules[0]) else None

    def _is_fine(self, rule: Equation, error: Error) -> bool:
        """Whether the error that an equation allows is small beside its target's spread."""
        if error == Error.NONE:
            return True
        allowed = rule.evaluate(self._unrelated)[1]
        allowed = allowed[np.isfinite(allowed)]
        parts = np.abs(rule.weights) * [self.grids[column].step for column in rule.inputs]
        is_mean = isinstance(rule, Sum) and len(parts) > 1 and np.ptp(parts) < 0.1 * parts.max()
        least = MIN_RESOLUTION_OF_A_MEAN if is_mean else MIN_RESOLUTION
        target = self.rows.column(rule.target)
        deviation = standardised(target[None, ~np.isnan(target)])[1][0]
        return bool(len(allowed) and deviation >= least * np.median(allowed))

    def _consistent(self, forms: list[Equation], error: Error) -> list[Equation]:
        """The forms whose rounded results keep the equation best.

        A total gives back its price, but a price that is rounded to cents then gives another total.
        """
        if len(forms) == 1:
            return forms
        failures = []
        for form in forms:
            trial = Rows(self._unrelated.values.copy("F"), self._unrelated.codes)
            trial.values[:, form.target] = form.derive(trial, trial)
            failures.append(sum(other.broken(trial).sum() for other in forms))
        # A target that was evidently rounded is the result, however the others fare.
        most = failures[0] if error == Error.ROUNDED_TARGET else min(failures)
        return [form for form, count in zip(forms, failures, strict=True) if count <= most]


# The search for one kind ends after so many false candidates, or so many terms in all. A table that has
# more is a matrix of low rank, whose equations tell nobody anything.
MAX_FAILURES = 16
MAX_TERMS = 384
MAX_PRODUCT_CANDIDATES = 128
MAX_TRIES = 2  # of one set of columns, with coefficients from different samples
SEARCHED_ROWS = 2048  # among which complete ones are sought; candidates are then solved on all


@dataclass(frozen=True)
class EquationSearch:
    """A search for equations among some `columns`. `two_valued` and `grids` cover all columns.

    The `known` equations are not reported again, and their targets are not derived a second time. Only
    a `thorough` search finds shifted products, and equations that exceptions hide; it takes twice as long.
    """

    rows: Rows
    columns: Positions
    two_valued: Mask
    grids: Sequence[ValueGrid]
    known: Sequence[Equation]
    thorough: bool
    _tried: dict[frozenset[int], Forms | None] = field(default_factory=dict, init=False)
    _groups: dict[frozenset[int], OneHot] = field(default_factory=dict, init=False)

    def rules(self) -> list[Rule]:
        """Return the one-hot groups, then the equations in their order of derivation."""
        self._try(self._sums())
        self._try(self._products())
        if self.thorough:
            self._try(self._shifted_products())
        kept: list[Forms] = []
        for forms in sorted(filter(None, self._tried.values()), key=lambda forms: forms.weakness):
            # Of two nested equations, the weaker is an approximation of the other, or that plus noise.
            if not any(forms.columns <= other.columns or forms.columns > other.columns for other in kept):
                kept.append(forms)
        kept.sort(key=lambda forms: sorted(forms.columns))
        return [*self._groups.values(), *_in_order_of_derivation(kept)]

    def _try(self, candidates: Iterable[ProposedEquation]) -> None:
        """Solve the candidates that are new, until too many have failed or been found."""
        failures: Counter[frozenset[int]] = Counter()
        terms = 0
        for candidate in candidates:
            columns = frozenset(candidate.columns.tolist())
            if self._tried.get(columns) or any(columns == set(rule.columns) for rule in self.known):
                continue
            if failures[columns] >= MAX_TRIES:
                continue
            terms += len(columns)
            if self.two_valued[candidate.columns].all():
                self._try_one_hot(sorted(columns))
            else:
                self._tried[columns] = self._solver.solve(candidate)
                failures[columns] += self._tried[columns] is None
            if failures.total() >= MAX_FAILURES or terms >= MAX_TERMS:
                return

    def _try_one_hot(self, columns: list[int]) -> None:
        cells = cells_of(self.rows, columns)
        rule = OneHot(tuple(columns), np.fmin.reduce(cells), np.fmax.reduce(cells))
        if self._solver.is_convincing(rule):
            self._groups[frozenset(columns)] = rule

    @cached_property
    def _solver(self) -> Solver:
        derivable = ~self.two_valued
        derivable[[rule.target for rule in self.known]] = False
        return Solver(self.rows, self.grids, derivable, len(self.columns) ** 3)

    @cached_property
    def _cells(self) -> Floats:
        return cells_of(Rows(self.rows.values[:SEARCHED_ROWS], self.rows.codes[:SEARCHED_ROWS]), self.columns)

    @cached_property
    def _steps(self) -> Floats:
        return np.array([self.grids[column].step for column in self.columns])

    def _without(self, kind: type[Equation]) -> Floats:
        """The cells, with NaN in the columns that cannot be part of a new equation of this kind."""
        found = [*self.known, *(forms.rules[0] for forms in self._tried.values() if forms)]
        left_out = np.isin(self.columns, [rule.target for rule in found if type(rule) is kind])
        if kind is Product:
            left_out |= self.two_valued[self.columns]
        return np.where(left_out, np.nan, self._cells) if left_out.any() else self._cells

    def _sums(self) -> Iterator[ProposedEquation]:
        steps = np.broadcast_to(self._steps, self._cells.shape)
        for slots, coefficients in dependencies(self._without(Sum), steps, self.thorough):
            yield ProposedEquation(Sum, self.columns[slots], coefficients, np.zeros(len(slots)))

    def _products(self) -> Iterator[ProposedEquation]:
        cells = self._without(Product)
        with np.errstate(all="ignore"):
            logs = np.log(np.abs(cells))
            steps = self._steps / np.abs(cells)
        for slots, coefficients in islice(dependencies(logs, steps, self.thorough), MAX_PRODUCT_CANDIDATES):
            proportional = len(slots) == 2 and np.isclose(coefficients[0], -coefficients[1], rtol=0.2)
            if not proportional:  # that is a sum
                yield ProposedEquation(Product, self.columns[slots], coefficients, np.zeros(len(slots)))

    def _shifted_products(self) -> Iterator[ProposedEquation]:
        grids = [self.grids[column] for column in self.columns]
        for slots, powers, zeros in shifted_products(self._without(Product), grids):
            yield ProposedEquation(Product, self.columns[slots], powers, zeros)


def _in_order_of_derivation(equations: list[Forms]) -> list[Equation]:
    """Choose one form of each equation, and order them so that no target is used before it is derived.

    An equation whose target no other one uses can go last, so such equations are removed one by one. If none
    is left, some equation follows from the others, and the weakest is dropped.
    """
    waiting = list(equations)
    last_first = []
    while waiting:
        uses = Counter(column for forms in waiting for column in forms.columns)
        free = (
            (number, forms.rules[rank])
            for rank, (number, forms) in product(range(MAX_TARGETS), enumerate(waiting))
            if rank < len(forms.rules) and uses[forms.rules[rank].target] == 1
        )
        number, rule = next(free, (0, None))
        if rule:
            last_first.append(waiting.pop(number).fit.simplified(replace(rule, derived=True)))
        else:
            waiting.pop(max(range(len(waiting)), key=lambda number: (waiting[number].weakness, number)))
    return last_first[::-1]
