"""Wang's two measures, centre distance and variance, held against their tolerances."""

from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from ..arrays import Floats
from ..settings import Check
from .moments import Moments

ROUNDING = 1e-9  # of the pooled spread: what arithmetic alone can move


@dataclass(frozen=True)
class Figure:
    """A class's variance, or the distance between two classes' centres."""

    classes: tuple[int, ...]
    original: float
    now: float
    allowed: float

    @property
    def passed(self) -> bool:
        return abs(self.now - self.original) <= self.allowed

    @property
    def used(self) -> float:
        """The share of the tolerance that the change takes up."""
        return abs(self.now - self.original) / self.allowed if self.allowed else 0.0


@dataclass(frozen=True)
class Verdict:
    distances: list[Figure]
    variances: list[Figure]
    shifts: list[float]  # how far each class's centre moved

    @property
    def failures(self) -> list[Figure]:
        return [figure for figure in self.distances + self.variances if not figure.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def used(self) -> float:
        return max(figure.used for figure in self.distances + self.variances)


def _apart(first: Floats, second: Floats) -> float:
    return float(np.sqrt(np.nansum((first - second) ** 2)))


def judge(original: list[Moments], now: list[Moments], check: Check) -> Verdict:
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
    return Verdict(distances, variances, list(map(_apart, before, after)))
