"""Decide whether a candidate is an equation that someone applied, and which columns it could derive."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Mask
from ...preprocessing.rows import Rows
from .dependencies import standardised
from .evidence import is_convincing, shuffle_columns
from .formulas import Candidate, Error, Fit
from .grids import Grid
from .kinds import Equation, Rule, Sum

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
    grids: Sequence[Grid]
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

    def solve(self, candidate: Candidate) -> Forms | None:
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
