"""Judge which columns of a table have drifted from a reference, and say how.

A change counts only if it is both large and significant. Size alone would raise alarms on 50 rows, and
significance alone on five million.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import asin, log, sqrt
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Floats
from ..errors import listing
from ..preprocessing.rows import Rows
from ..preprocessing.transform import Transform
from ..statistics.distances import ks_distance
from ..statistics.profile import ColumnProfile, Profile
from ..validation.roles import NUMBERS

FALSE_ALARMS = 0.02  # chance that any feature of an unchanged table is significant
TESTS_PER_COLUMN = 2
DISTANCE = 0.1  # Kolmogorov-Smirnov or total variation
EFFECT = 0.2  # Cohen's h between two shares, which is that from 50% to 60%, or from 1% to 4%
LEAST_SHARE = 0.03  # of all rows, by which a share must change as well
NEW_SHARE = 0.02  # of rows in new categories, beyond those that the reference's rare ones predict
BROKEN_SHARE = 0.01  # of rows that break a rule
CLASS_RATIO = 1.5
UNIT_RATIO = 2.0
FEWEST_ROWS = 30  # of a served batch that is judged


class Finding(NamedTuple):
    """One way in which a column changed. `size` runs from 0 to 1, and orders the findings."""

    column: Any
    kind: str
    size: float
    message: str


class Share(NamedTuple):
    """So many rows out of a total."""

    part: float
    total: int

    @property
    def value(self) -> float:
        """The share as a number from 0 to 1."""
        return self.part / max(self.total, 1)

    def __str__(self) -> str:
        rough = 0.1 <= self.value <= 0.99 or self.value in (0, 1)
        return f"{self.value:.{0 if rough else 1 if 0.001 <= self.value <= 0.999 else 3}%}"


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
            for seen, expected in (
                (share.part, pooled * share.total),
                (share.total - share.part, (1 - pooled) * share.total),
            ):
                seen = max(seen - 0.5, expected) if seen > expected else min(seen + 0.5, expected)
                statistic += 2 * seen * log(seen / expected) if seen else 0
        return statistic > self.z**2

    def largest_ks(self, old: int, new: int) -> float:
        """The largest Kolmogorov-Smirnov distance that chance explains between samples of these sizes."""
        return sqrt(log(2 / self.alpha) / 2 * (1 / old + 1 / new))


def effect(old: Share, new: Share) -> float:
    """Cohen's h: a difference between shares that counts for more near 0% and 100%."""
    return abs(2 * asin(sqrt(new.value)) - 2 * asin(sqrt(old.value)))


def _moved(old: Share, new: Share, test: Significance, least: float = LEAST_SHARE) -> bool:
    return effect(old, new) >= EFFECT and abs(new.value - old.value) >= least and test.shares_differ(old, new)


def find_drift(old: Profile, new: Profile, transform: Transform, sample: Rows) -> list[Finding]:
    """Return every finding, the largest first.

    `transform` is that of the reference, and `sample` has some of the new rows as it encodes them.
    """
    test = Significance(FALSE_ALARMS).among(TESTS_PER_COLUMN * len(old.columns) + len(old.rules))
    found = [
        Finding(name, "absent", 1.0, "the column is gone")
        for name in transform.features
        if name not in new.columns
    ]
    for name, now in new.columns.items():
        if name in old.columns:
            found += [Finding(name, *change) for change in _changes(old.columns[name], now, test)]
    moved = {finding.column for finding in found}
    for rule in old.rules:
        broken = Share(int(rule.broken(sample).sum()), len(sample))
        if broken.value >= BROKEN_SHARE and test.shares_differ(Share(0, old.rows), broken):
            names = [transform.measured[column].name for column in rule.columns]
            message = f"a rule broke in {broken} of rows: {rule.describe(transform.measured)}"
            # A column that moved explains the break, which is then no news about the others.
            found += [
                Finding(name, "rule", broken.value / 2, message)
                for name in [name for name in names if name in moved] or names
            ]
    return sorted(found, key=lambda finding: -finding.size)


Change = tuple[str, float, str]


def _changes(old: ColumnProfile, new: ColumnProfile, test: Significance) -> Iterator[Change]:
    before, after = (Share(c.missing, c.missing + c.present) for c in (old, new))
    if old.role not in ("target", "id") and _moved(before, after, test):  # served rows may lack those two
        size = abs(after.value - before.value)
        yield "missing", size, f"{after} of its values are now missing, against {before}"
    if not old.present or not new.present:
        return
    if old.role == "target":
        yield from _class_changes(old, new)
    elif old.role == "categorical":
        unseen = list(_new_levels(old, new, test))
        yield from unseen or list(_takeover(old, new, test)) or _level_changes(old, new, test)
    elif old.role in NUMBERS:
        yield from list(_takeover(old, new, test)) or _number_changes(old, new, test)


def _shares(old: ColumnProfile, new: ColumnProfile, value: Any) -> tuple[Share, Share]:
    return Share(old.exact_counts.get(value, 0), old.present), Share(
        new.exact_counts.get(value, 0), new.present
    )


def _commonest(column: ColumnProfile) -> Any:
    return max(column.exact_counts, key=column.exact_counts.__getitem__)


def _shown(value: Any) -> str:
    return f"{value:,.6g}" if isinstance(value, float) else repr(value)


def _roughly(factor: float) -> str:
    return f"{float(f'{factor:.2g}'):,.15g}"


def _class_changes(old: ColumnProfile, new: ColumnProfile) -> Iterator[Change]:
    classes = sorted({**new.exact_counts, **old.exact_counts}, key=lambda name: old.exact_counts.get(name, 0))
    # The label matters most, so it has a test of its own. Two classes make one test, as they move together.
    test = Significance(FALSE_ALARMS / 2).among(len(classes) - 1)
    for name in classes:
        before, after = _shares(old, new, name)
        low, high = sorted((before.value, after.value))
        if high >= CLASS_RATIO * low and test.shares_differ(before, after):
            if not before.part:
                yield "new class", 1.0, f"class {name!r} is new, with {after} of rows"
                continue
            times = (
                f"is {_roughly(after.value / before.value)} times what it was" if after.part else "is gone"
            )
            what = f"the rate of class {name!r}" if after.part else f"class {name!r}"
            yield "class rate", 1 - low / high, f"{what} {times}: {after} of rows, against {before}"
            if len(classes) == 2:
                return


def _takeover(old: ColumnProfile, new: ColumnProfile, test: Significance) -> Iterator[Change]:
    """One value now has most rows, and all others together have lost at least two thirds of their share."""
    value = _commonest(new)
    before, after = _shares(old, new, value)
    if 3 * (1 - after.value) <= 1 - before.value and _moved(before, after, test, least=0):
        size = after.value - before.value
        yield (
            "one value",
            size,
            f"one value took over: {_shown(value)} is in {after} of rows, against {before}",
        )


def _new_levels(old: ColumnProfile, new: ColumnProfile, test: Significance) -> Iterator[Change]:
    unseen = {level: count for level, count in new.exact_counts.items() if level not in old.exact_counts}
    # Good and Turing: new levels turn up about as often as the reference has levels with a single row.
    expected, found = Share(old.counts.count(1), old.present), Share(sum(unseen.values()), new.present)
    if found.value >= expected.value + NEW_SHARE and test.shares_differ(expected, found):
        names = listing(sorted(unseen, key=lambda level: -unseen[level]), 3)
        start = "a category is" if len(unseen) == 1 else f"{len(unseen):,} categories are"
        yield "new category", found.value, f"{start} new, in {found} of rows: {names}"


def _level_changes(old: ColumnProfile, new: ColumnProfile, test: Significance) -> Iterator[Change]:
    levels = list({**old.exact_counts, **new.exact_counts})
    counts = np.array([[column.exact_counts.get(level, 0) for level in levels] for column in (old, new)])
    gaps = np.abs(counts[0] / old.present - counts[1] / new.present)
    each = test.among(min(len(levels) - 1, round(1 / LEAST_SHARE)))
    for position in np.argsort(-gaps)[: int((gaps >= LEAST_SHARE).sum())]:
        before, after = _shares(old, new, levels[position])
        if _moved(before, after, each):
            message = f"{_shown(levels[position])} is now in {after} of rows, against {before}"
            yield "shares", float(gaps[position]), message
            return
    # Many small levels can move together. Their distance is judged by how far it exceeds that of chance.
    pooled, inverse = counts.sum(axis=0) / counts.sum(), 1 / old.present + 1 / new.present
    by_chance = np.sqrt(pooled * (1 - pooled) * inverse * 2 / np.pi).sum() / 2
    if gaps.sum() / 2 - by_chance >= max(DISTANCE, test.largest_ks(old.present, new.present)):
        yield "shares", float(gaps.sum() / 2), f"{gaps.sum() / 2:.0%} of rows moved between categories"


def _number_changes(old: ColumnProfile, new: ColumnProfile, test: Significance) -> Iterator[Change]:
    """Compare the values. If most are one value, such as 0, compare its share and the others separately."""
    common = _commonest(old)
    before, after = _shares(old, new, common)
    views = [(None, old.present, new.present)]
    if before.value >= 0.5:
        views.insert(0, (common, old.present - int(before.part), new.present - int(after.part)))
    for without, *sizes in views:
        if min(sizes) and (
            distance := float(ks_distance(was := old.typical(without), now := new.typical(without)))
        ):
            if distance < max(DISTANCE, test.largest_ks(*sizes)):
                continue
            if factor := _unit_factor(was, now):
                how = (
                    f"{_roughly(factor)} times as large"
                    if factor > 1
                    else f"{_roughly(1 / factor)} times smaller"
                )
                yield "unit", distance, f"the unit seems to have changed: values are about {how}"
            else:
                others = "values" if without is None else f"values other than {_shown(without)}"
                yield "shift", distance, f"its {others} moved: {_where_most(was, now)}"
            return
    if _moved(before, after, test):
        size = abs(after.value - before.value)
        yield "shares", size, f"{_shown(common)} is now in {after} of rows, against {before}"


def _unit_factor(old: Floats, new: Floats) -> float | None:
    """The factor by which the values grew, if their size and their spread grew alike, as in another unit."""
    cut = len(old) // 20
    old, new = old[cut:-cut], new[cut:-cut]
    if not (np.ptp(old) and np.ptp(new)):
        return None
    size, spread = float(np.abs(new).mean() / np.abs(old).mean()), float(new.std() / old.std())
    same_sign = old.mean() * new.mean() > 0 or abs(old.mean()) < old.std() / 2
    alike = same_sign and abs(log(size / spread)) < max(log(1.25), abs(log(size)) / 5)
    return size if alike and abs(log(size)) >= log(UNIT_RATIO) else None


def _where_most(old: Floats, new: Floats) -> str:
    """Say where two sorted samples of equal size differ most."""
    shares = np.array([part.searchsorted(np.append(old, new), "right") for part in (old, new)]) / len(old)
    widest = int(np.abs(shares[0] - shares[1]).argmax())
    value = np.append(old, new)[widest]
    return f"{1 - shares[1, widest]:.0%} are now above {value:,.4g}, against {1 - shares[0, widest]:.0%}"


def distance_between(old: ColumnProfile, new: ColumnProfile) -> float:
    """How far apart two columns are, from 0 to 1, whether or not that is significant.

    It is the larger of the change in the missing share, and the distance between the other values.
    """
    missing = abs(old.missing / (old.missing + old.present) - new.missing / (new.missing + new.present))
    if not (old.present and new.present and old.values):
        return missing
    if old.role in NUMBERS:
        return max(missing, float(ks_distance(old.typical(), new.typical())))
    pairs = (_shares(old, new, level) for level in {**old.exact_counts, **new.exact_counts})
    return max(missing, sum(abs(before.value - after.value) for before, after in pairs) / 2)
