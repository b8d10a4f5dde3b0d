"""Compare the check's measurements with their tolerances: centre distance, variance, distribution, rules."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._utils import threads
from .._utils.arrays import Floats, Positions
from ..settings import CheckSettings
from ..statistics.levels import chance_in_centres
from ..statistics.moments import Moments
from ..statistics.rules.kinds import Rule
from .distributions import Distribution
from .tolerance import TINY, tolerance_used

ROUNDING = 1e-9  # a change this small, as a share of the table's spread, is floating-point error
PAIR_CELLS = 2**15  # held at once, within the cache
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


class CentreDistances(NamedTuple):
    """The `Measurement`s of all pairs of classes, as arrays, since there can be 100,000 of them."""

    pairs: Positions  # a row for each
    original: Floats
    now: Floats
    allowed: Floats

    @property
    def used(self) -> Floats:
        """The share of its tolerance that each change takes up."""
        return np.asarray(np.abs(self.now - self.original) / np.maximum(self.allowed, TINY))


@dataclass(frozen=True)
class Verdict:
    """All measurements of one balanced table."""

    centres: CentreDistances
    variances: list[Measurement]
    shifts: list[float]  # how far each class's centre moved
    distributions: list[Measurement]  # each class's worst column, and every column that fails
    rules: list[Measurement]  # each rule in the class that breaks it most

    @cached_property
    def distances(self) -> list[Measurement]:
        """The distance between each pair of class centres."""
        pairs, *figures = (array.tolist() for array in self.centres)
        return list(map(Measurement, map(tuple, pairs), *figures))

    @property
    def _of_one_class(self) -> list[Measurement]:
        return self.variances + self.distributions + self.rules

    @cached_property
    def shares_used(self) -> Floats:
        """The share of its tolerance that each measurement takes up, the centre distances first."""
        return np.append(self.centres.used, [item.used for item in self._of_one_class])

    @cached_property
    def owners(self) -> Positions:
        """The two classes that each of those measurements is about. If it has only one, the second is -1."""
        return np.concatenate([self.centres.pairs, [(*item.classes, -1) for item in self._of_one_class]])

    @property
    def passed(self) -> bool:
        """Whether every measurement is within its tolerance."""
        _, original, now, allowed = self.centres
        return bool((np.abs(now - original) <= allowed).all()) and all(m.passed for m in self._of_one_class)

    @property
    def used(self) -> float:
        """The largest share of its tolerance that any measurement takes up."""
        return float(self.shares_used.max())


def _lengths(steps: Floats) -> Floats:
    """The length along the last axis, without missing cells. Overwrites `steps`."""
    steps[np.isnan(steps)] = 0
    return np.asarray(np.sqrt(np.einsum("...i,...i->...", steps, steps)))


def _between(centres: Floats, pairs: Positions) -> Floats:
    """The distance between these pairs of rows."""
    spans = threads.spans(len(pairs), 1 + PAIR_CELLS // max(centres.shape[1], 1))
    steps = (centres.take(pairs[span, 0], axis=0) - centres.take(pairs[span, 1], axis=0) for span in spans)
    return np.concatenate(list(map(_lengths, steps)))


def _owed_to_chance(distances: Floats, chance: Floats) -> Floats:
    """How much of each centre distance smoothing may remove, given the squared error from thin levels.

    The best estimate of the levels' shares lies up to twice that error nearer to the other class.
    """
    return np.asarray(distances - np.sqrt((distances**2 - 2 * chance).clip(0)))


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
    was = Moments.stack(original)
    is_now = Moments.stack(now)
    labels = np.arange(len(now))
    spread = float(np.sqrt(was.pooled().variances.sum()))
    noise = ROUNDING * spread
    before = was.centre
    after = is_now.centre
    pairs = np.argwhere(labels[:, None] < labels)
    apart = _between(before, pairs)
    leeway = np.maximum(check.distance_tolerance * apart, max(check.spread_tolerance * spread, noise))
    if len(was.levels):
        leeway = np.maximum(leeway, _owed_to_chance(apart, chance_in_centres(was)[pairs].sum(axis=1)))
    centres = CentreDistances(pairs, apart, _between(after, pairs), leeway)
    share = max(check.variance_tolerance, ROUNDING)
    least = (noise * 1e-5) ** 2
    variances = [
        Measurement((label,), old, new, max(share * old, least))
        for label, (old, new) in enumerate(zip(was.variance.tolist(), is_now.variance.tolist(), strict=True))
    ]
    columns = [
        Measurement((label,), 0.0, float(found.distances[column]), found.allowed, int(column))
        for label, found in distributions.items()
        for column in (-found.distances).argsort(stable=True)[
            : max((found.distances > found.allowed).sum(), 1)
        ]
    ]
    return Verdict(centres, variances, _lengths(before - after).tolist(), columns, list(rules))
