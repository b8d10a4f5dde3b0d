"""One column of the reference beside the new rows, and the tests that say whether a difference is chance."""

from dataclasses import dataclass, field
from functools import cached_property
from math import asin, ceil, log, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Mask, Positions, run_lengths
from ...statistics.column_profile import ColumnProfile
from ...statistics.history import Correlation, History, group_size

EFFECT = 0.2  # Cohen's h between two shares, which is that from 50% to 60%, or from 1% to 4%
LEAST_SHIFT = 0.03  # of all rows, by which a share must change as well
FAULT_SHARE = 0.004  # of the rows; low enough that a fault in 1% of them reaches it despite chance
FAULT_RATIO = 4  # a fault makes something this many times as likely, which a gentle shift does not


class Change(NamedTuple):
    """One way in which a column changed. `size` runs from 0 to 1, and orders the changes."""

    kind: str
    size: float
    message: str


class Share(NamedTuple):
    """So many rows out of a total."""

    part: float
    total: float

    @property
    def value(self) -> float:
        """The share as a number from 0 to 1."""
        return float(self.part / self.total) if self.total else 0.0

    @property
    def rest(self) -> "Share":
        """The share of the other rows."""
        return Share(self.total - self.part, self.total)

    def independent(self, design_effect: float) -> "Share":
        """The same share among as many independent rows as these are worth."""
        return Share(self.part / design_effect, self.total / design_effect)

    def __str__(self) -> str:
        if 0.1 <= self.value <= 0.99 or self.value in (0, 1):
            return f"{self.value:.0%}"
        return f"{self.value:.1%}" if 0.001 <= self.value <= 0.999 else f"{self.value:.3%}"


@dataclass(frozen=True)
class Significance:
    """Two-sided tests at the level `alpha`."""

    alpha: float

    def among(self, tests: int) -> "Significance":
        """The level for each of several tests: a Bonferroni correction."""
        return Significance(self.alpha / max(tests, 1))

    @property
    def z(self) -> float:
        """The critical value of a standard normal statistic."""
        return -NormalDist().inv_cdf(self.alpha / 2)

    def shares_differ(self, old: Share, new: Share) -> bool:
        """The G-test of two shares, with Yates's correction."""
        pooled = (old.part + new.part) / (old.total + new.total)
        statistic = 0.0
        for share in (old, new):
            for seen, rate in ((share.part, pooled), (share.rest.part, 1 - pooled)):
                expected = rate * share.total
                seen = max(seen - 0.5, expected) if seen > expected else min(seen + 0.5, expected)
                if seen > 0 and expected > 0:
                    statistic += 2 * seen * log(seen / expected)
        return statistic > self.z**2

    def largest_ks(self, old: float, new: float) -> float:
        """The largest Kolmogorov-Smirnov distance that chance explains between samples of these sizes."""
        return sqrt(log(2 / self.alpha) / 2 * (1 / old + 1 / new))


class Effects(NamedTuple):
    """The design effects of both tables: how many of their rows are worth one independent row."""

    old: float = 1.0
    new: float = 1.0


@dataclass(frozen=True)
class Design:
    """How the new rows were drawn.

    Attributes
    ----------
    old_rows, new_rows
        The sizes of the tables. The new rows that are compared may be a sample.
    is_window
        Whether the new rows are a stretch of time, which differs from the whole as earlier stretches did.
    groups
        Each new row's group, if they are known.
    old_group_size
        The mean size of a row's group in the reference.
    """

    old_rows: int
    new_rows: int
    is_window: bool = False
    groups: Positions | None = None
    old_group_size: float = 1.0

    @property
    def share(self) -> float:
        """The size of the new rows relative to the reference."""
        return self.new_rows / self.old_rows

    def effects(self, correlation: Correlation, rows: int, over_time: bool = True) -> Effects:
        """Kish's design effects for a comparison of so many new `rows`."""
        new_size = min(self.old_group_size, rows) if self.groups is None else self._new_group_size
        old = 1 + (self.old_group_size - 1) * correlation.groups
        new = 1 + (new_size - 1) * correlation.groups
        if self.is_window and over_time:
            new = max(new, 1 + (rows - 1) * correlation.within(self.share))

        # Neighbouring rows that are alike, while distant ones are not, are groups without a name.
        short, long = (1 + (self.old_rows / parts - 1) * correlation.within(1 / parts) for parts in (64, 16))
        if 1 < long <= 2 * short:
            old = max(old, long)
            new = max(new, min(long, rows))
        return Effects(old, new)

    @cached_property
    def _new_group_size(self) -> float:
        return 1.0 if self.groups is None else group_size(self.groups)


@dataclass(frozen=True)
class ColumnChange:
    """A column of the reference, and the new rows' `cells` and `levels` as that column encodes them."""

    old: ColumnProfile
    cells: Floats
    levels: list[Any]
    design: Design
    test: Significance
    history: History = field(default_factory=History)

    @cached_property
    def ordered(self) -> Floats:
        """The new values in ascending order, without the missing ones."""
        ordered = np.sort(self.cells)
        return ordered[: ordered.searchsorted(np.inf, "right")]

    @cached_property
    def distinct(self) -> tuple[Floats, Positions]:
        """The distinct new values in ascending order, and how often each occurs."""
        return run_lengths(self.ordered)

    @property
    def missing(self) -> tuple[Share, Share]:
        """The shares of missing cells, the reference's since its first value."""
        old_missing = max(self.old.missing - self.history.start, 0)
        return Share(old_missing, old_missing + self.old.present), Share(
            len(self.cells) - len(self.ordered), len(self.cells)
        )

    @property
    def population(self) -> str:
        """What the shares of values are shares of."""
        return "its values" if self.old.missing or len(self.ordered) < len(self.cells) else "rows"

    def new_counts(self, values: Any) -> Any:
        """How many new cells have each of these values."""
        return self.ordered.searchsorted(values, "right") - self.ordered.searchsorted(values)

    def shares_of(self, value: float) -> tuple[Share, Share]:
        """A value's share in the reference and in the new rows. That of a rare number is an upper bound."""
        values, counts = self.old.counted
        position = int(values.searchsorted(value))
        if position < len(values) and values[position] == value:
            count = counts[position]
        else:
            count = self.old.below(value) - self.old.up_to(value) if self.old.is_number else 0
        return Share(count, self.old.present), Share(self.new_counts(value), len(self.ordered))

    def shown(self, value: float) -> str:
        """An encoded value as a message has it."""
        if not self.old.is_number:
            return repr(self.levels[int(value)])
        return shown_number(value)

    def effects(self, over_time: bool = True) -> Effects:
        """The design effects for comparing the values."""
        return self.design.effects(self.history.values, len(self.ordered), over_time)

    def differ(self, old: Share, new: Share, effects: Effects, tests: int = 1) -> bool:
        """Whether two shares differ by more than chance, in one of so many `tests`."""
        return self.test.among(tests).shares_differ(
            old.independent(effects.old), new.independent(effects.new)
        )

    def has_moved(self, old: Share, new: Share, effects: Effects, tests: int = 1) -> bool:
        """Whether two shares differ by much, and by more than chance."""
        is_large = cohens_h(old, new) >= EFFECT and abs(new.value - old.value) >= LEAST_SHIFT
        return is_large and self.differ(old, new, effects, tests)

    def is_fault(self, old: Share, new: Share, affected: Mask, tests: int = 1, signs: int = 1) -> bool:
        """Whether the `affected` rows are a fault. Those of one group are as alike as its values are.

        With two `signs` of one fault, each as strong as this, their evidence adds up.
        """
        if not is_surge(old, new):
            return False
        effect = self.effects(over_time=False).new
        if self.design.groups is not None:
            effect = 1 + (group_size(self.design.groups[affected]) - 1) * self.history.values.groups
        elif self.design.old_group_size == 1:  # only neighbouring rows are alike, if any
            effect = min(effect, group_size(np.flatnonzero(affected) // ceil(2 * effect)))
        return self.differ(old, new, Effects(effect / signs, effect / signs), tests)

    @cached_property
    def distance(self) -> float:
        """The Kolmogorov-Smirnov distance between the numbers, or the total variation between the levels."""
        if not (self.old.present and self.old.values and len(self.ordered)):
            return 0.0
        if self.old.is_number:
            return float(np.abs(self.lead()).max())
        old, new = self.level_counts()
        return float(np.abs(old / old.sum() - new / new.sum()).sum() / 2)

    def lead(self, without: float | None = None) -> Floats:
        """By how much the new numbers' share below each edge, and up to it, exceeds that in the reference.

        The shape is (2, edges). The cells that equal `without` are left out.
        """
        edges = self.old.counted[0]
        old = np.array([self.old.below(edges), self.old.up_to(edges)], float)
        new = np.array([self.ordered.searchsorted(edges), self.ordered.searchsorted(edges, "right")], float)
        old_share = Share(0, self.old.present)
        new_share = Share(0, len(self.ordered))
        if without is not None:
            old_share, new_share = self.shares_of(without)
            is_past = np.array([edges > without, edges >= without])
            old -= old_share.part * is_past
            new -= new_share.part * is_past
        return np.asarray(new / new_share.rest.part - old / old_share.rest.part)

    def level_counts(self) -> tuple[Positions, Positions]:
        """How often each of the `levels` occurs in the reference and in the new rows."""
        old = np.zeros(len(self.levels), np.int64)
        old[: len(self.old.values)] = self.old.counted[1]
        return old, np.bincount(self.ordered.astype(np.int64), minlength=len(self.levels))


def cohens_h(old: Share, new: Share) -> float:
    """A difference between shares that counts for more near 0% and 100%."""
    return abs(2 * asin(sqrt(new.value)) - 2 * asin(sqrt(old.value)))


def is_surge(old: Share, new: Share, ratio: float = FAULT_RATIO) -> bool:
    """Whether a share has risen as a fault makes it: in enough rows, and to several times the odds."""
    has_higher_odds = new.value * (1 - old.value) >= ratio * old.value * (1 - new.value)
    return has_higher_odds and new.value - old.value >= FAULT_SHARE


def shown_number(number: float) -> str:
    """A number as a message has it.

    >>> shown_number(2024.0), shown_number(99999999.0), shown_number(21.360001)
    ('2024', '100,000,000', '21.36')
    """
    rounded = float(f"{number:.7g}")
    return f"{rounded:,.15g}" if abs(rounded) >= 10_000 else f"{rounded:.6g}"
