"""Compare the check's measurements with their tolerances: centre distance, variance, distribution, rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from .._utils.arrays import Floats, Positions
from ..settings import CheckSettings
from ..statistics.moments import Moments
from ..statistics.rules.kinds import Rule
from .distributions import Distribution
from .tolerance import tolerance_used

ROUNDING = 1e-9  # a change this small, as a share of the table's spread, is floating-point error
UNSEEN = 3  # what n real rows never showed may still happen in this many of n (the rule of three)


@dataclass(frozen=True)
class Measurement:
    """One quantity before and after balancing, with the change that is allowed.

    A centre distance has two `classes`, and other quantities have one. `subject` is the number of the column
    or rule that is measured, if any.
    """

    classes: tuple[int, ...]
    original: float
    now: float
    allowed: float
    subject: int = -1

    @property
    def passed(self) -> bool:
        """Whether the change is within the tolerance."""
        return abs(self.now - self.original) <= self.allowed

    @property
    def used(self) -> float:
        """The share of the tolerance that the change takes up."""
        return abs(tolerance_used(self.now - self.original, self.allowed))


@dataclass(frozen=True)
class Verdict:
    """All measurements of one balanced table."""

    distances: list[Measurement]
    variances: list[Measurement]
    shifts: list[float]  # how far each class's centre moved
    distributions: list[Measurement]  # each class's worst column, and every column that fails
    rules: list[Measurement]  # each rule in the class that breaks it most

    @property
    def measurements(self) -> list[Measurement]:
        """The measurements of every kind."""
        return self.distances + self.variances + self.distributions + self.rules

    @property
    def failures(self) -> list[Measurement]:
        """The measurements that exceed their tolerance."""
        return [item for item in self.measurements if not item.passed]

    @property
    def passed(self) -> bool:
        """Whether every measurement is within its tolerance."""
        return not self.failures

    @property
    def used(self) -> float:
        """The largest share of its tolerance that any measurement takes up."""
        return max(item.used for item in self.measurements)


def _distance(first: Floats, second: Floats) -> float:
    return float(np.sqrt(np.nansum((first - second) ** 2)))


def evaluate_rules(
    rules: Sequence[Rule], violations: Positions, real: Positions, final: Positions, check: CheckSettings
) -> list[Measurement]:
    """Measure each rule in the class that breaks it most.

    `violations` counts the rows that break each rule in each class. `real` and `final` count all rows of each
    class, before and after balancing.
    """
    measurements = []
    for number, (rule, counts) in enumerate(zip(rules, violations, strict=True)):
        worst = int((counts / final).argmax()) if rule.label is None else rule.label
        chance = 0.0 if rule.exact else UNSEEN / int(real.sum() if rule.label is None else real[worst])
        share = float(counts[worst] / final[worst])
        measurements.append(Measurement((worst,), 0.0, share, check.rule_tolerance + chance, number))
    return measurements


def evaluate_fidelity(
    original: list[Moments],
    now: list[Moments],
    check: CheckSettings,
    distributions: Mapping[int, Distribution] = {},
    rules: Sequence[Measurement] = (),
) -> Verdict:
    """Compare the classes' moments before and after, and add the `distributions` and `rules` if given."""
    spread = float(np.sqrt(reduce(Moments.__add__, original).variances.sum()))
    noise = ROUNDING * spread
    before, after = [m.centre for m in original], [m.centre for m in now]
    distances = []
    for a, b in combinations(range(len(original)), 2):
        distance = _distance(before[a], before[b])
        allowed = max(check.distance_tolerance * distance, check.spread_tolerance * spread, noise)
        distances.append(Measurement((a, b), distance, _distance(after[a], after[b]), allowed))
    variances = []
    for label, (was, is_now) in enumerate(zip(original, now, strict=True)):
        allowed = max(max(check.variance_tolerance, ROUNDING) * was.variance, (noise * 1e-5) ** 2)
        variances.append(Measurement((label,), was.variance, is_now.variance, allowed))
    columns = [
        Measurement((label,), 0.0, float(found.distances[column]), found.allowed, int(column))
        for label, found in distributions.items()
        for rank, column in enumerate(np.argsort(-found.distances, stable=True))
        if not rank or found.distances[column] > found.allowed
    ]
    return Verdict(distances, variances, list(map(_distance, before, after)), columns, list(rules))
