"""The check's figures, held against their tolerances: centre distance, variance, distribution and rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from ..arrays import Floats, Positions
from ..rules.kinds import Rule
from ..settings import Check
from .distributions import Distribution
from .moments import Moments

ROUNDING = 1e-9  # of the pooled spread: what arithmetic alone can move
UNSEEN = 3  # what n real rows never showed may still happen in this many of n (the rule of three)


@dataclass(frozen=True)
class Figure:
    """One measurement before and after balancing, and the change that is allowed.

    A centre distance has two `classes`, and the other figures one. `subject` is the number of the column
    whose distribution, or of the rule whose share of breaches, is measured.
    """

    classes: tuple[int, ...]
    original: float
    now: float
    allowed: float
    subject: int = -1

    @property
    def passed(self) -> bool:
        return abs(self.now - self.original) <= self.allowed

    @property
    def used(self) -> float:
        """The share of the tolerance that the change takes up."""
        return abs(self.now - self.original) / max(self.allowed, 1e-300)


@dataclass(frozen=True)
class Verdict:
    distances: list[Figure]
    variances: list[Figure]
    shifts: list[float]  # how far each class's centre moved
    distributions: list[Figure]  # each class's worst column, and every column that fails
    rules: list[Figure]  # each rule in the class that breaks it most

    @property
    def figures(self) -> list[Figure]:
        return self.distances + self.variances + self.distributions + self.rules

    @property
    def failures(self) -> list[Figure]:
        return [figure for figure in self.figures if not figure.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def used(self) -> float:
        return max(figure.used for figure in self.figures)


def _apart(first: Floats, second: Floats) -> float:
    return float(np.sqrt(np.nansum((first - second) ** 2)))


def judge_rules(
    rules: Sequence[Rule], breaches: Positions, real: Positions, final: Positions, check: Check
) -> list[Figure]:
    """`breaches` counts the rows that break each rule in each class; `real` and `final` count all rows."""
    figures = []
    for number, (rule, counts) in enumerate(zip(rules, breaches, strict=True)):
        worst = int((counts / final).argmax()) if rule.label is None else rule.label
        chance = 0.0 if rule.exact else UNSEEN / int(real.sum() if rule.label is None else real[worst])
        share = float(counts[worst] / final[worst])
        figures.append(Figure((worst,), 0.0, share, check.rule_tolerance + chance, number))
    return figures


def judge(
    original: list[Moments],
    now: list[Moments],
    check: Check,
    distributions: Mapping[int, Distribution] = {},
    rules: Sequence[Figure] = (),
) -> Verdict:
    """The verdict on the classes' moments, and on their distributions and the rules where those are given."""
    spread = float(np.sqrt(reduce(Moments.__add__, original).variances.sum()))
    noise = ROUNDING * spread
    before, after = [m.centre for m in original], [m.centre for m in now]
    distances = []
    for a, b in combinations(range(len(original)), 2):
        distance = _apart(before[a], before[b])
        allowed = max(check.distance_tolerance * distance, check.spread_tolerance * spread, noise)
        distances.append(Figure((a, b), distance, _apart(after[a], after[b]), allowed))
    variances = []
    for label, (was, is_now) in enumerate(zip(original, now, strict=True)):
        allowed = max(max(check.variance_tolerance, ROUNDING) * was.variance, (noise * 1e-5) ** 2)
        variances.append(Figure((label,), was.variance, is_now.variance, allowed))
    columns = [
        Figure((label,), 0.0, float(found.distances[column]), found.allowed, int(column))
        for label, found in distributions.items()
        for rank, column in enumerate(np.argsort(-found.distances, stable=True))
        if not rank or found.distances[column] > found.allowed
    ]
    return Verdict(distances, variances, list(map(_apart, before, after)), columns, list(rules))
