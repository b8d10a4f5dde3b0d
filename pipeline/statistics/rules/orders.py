"""Find pairs of columns of which one never exceeds the other.

That `years_employed < income` in every row is an accident of units, which no longer holds in thousands. An
order is a rule only if it shows in a plot without axis labels: as a straight wall that the rows press
against, where unrelated or merely correlated columns would thin out. That is so in two cases.

- Rows lie on the wall, at several places: some have worked all their years at this company.
- The gap is a duration: the same along the whole wall, and commonest near zero.

Other orders may be true too, as that a shell's diameter is less than its length. The numbers cannot tell
those from accidents, so they are not called rules. They are `precautions`, which only the sampler keeps.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Positions
from ...preprocessing.rows import Rows
from .evidence import MAX_EXCEPTIONS, is_convincing
from .formulas import DIGITS, significant
from .grids import ValueGrid
from .kinds import Inequality

# A pair is tried if few rows are above one of these quantiles in one column and below one in the other.
HIGH_QUANTILES = (0.5, 0.75, 0.93)
LOW_QUANTILES = (0.05, 0.15, 0.35)
MIN_EXPECTED = 8  # rows that should be in that corner, or beyond a wall, and are not
CORNER_CELLS = 2**16  # of the table, in which corners are counted
CORNER_ROWS = (512, 4096)  # on the widest tables, and at most
MAX_CORNERS = 4096
MAX_PAIRS = 64  # of those, to which a wall is fitted
WALL_ROWS = 1024  # to which a wall is fitted
WALL_STEPS = 5
MIN_PLACES = 3  # at which rows lie on a wall
MIN_PLACES_WITH_EXCEPTIONS = 4
MIN_DURATION_ROWS = 200
MIN_DURATION_CROSSING = 0.2  # share of rows that would be beyond the wall if the columns were unrelated
MIN_PRECAUTION_CROSSING = 0.05
FIRST_LOOK = 64  # rows that are tried first, to rule out most pairs cheaply
STRETCHES = 4  # of a wall, in which the gaps are compared
MAX_GAP_RATIO = 1.8  # between the median gaps of two stretches
# The 1% to 10% quantiles of the gaps span this share of their median. It is 0.14 for an exponential
# distribution, 0.18 for a uniform one, 0.32 for a gamma with shape 4, and 0.45 for a normal one.
MAX_TAPER = 0.25


class Wall(NamedTuple):
    """The line `factor * x + offset`, below which there is hardly any y."""

    factor: float
    offset: float

    def gaps(self, x: Floats, y: Floats) -> Floats:
        """How far each point is above the line."""
        return y - self.factor * x - self.offset


class Corner(NamedTuple):
    """Two columns of which `lesser` is hardly ever above `cut` while `greater` is low."""

    lesser: int
    greater: int
    cut: float


def find_orders(rows: Rows, corners: Sequence[Corner], grids: Sequence[ValueGrid]) -> list[Inequality]:
    """Return the orders that cut off the first of these `empty_corners`."""
    found: dict[frozenset[int], Inequality] = {}
    for corner in sorted(corners[:MAX_PAIRS]):
        rule = _order(rows, corner, grids)
        pair = frozenset((corner.lesser, corner.greater))
        # A duration with an upper limit has two walls. One says what there is to say.
        if rule and (pair not in found or _is_plain(rule)):
            found[pair] = rule
    return _without_implied(list(found.values()), rows)


def precautions(rows: Rows, corners: Sequence[Corner]) -> list[Inequality]:
    """The orders that nearly all rows keep as the numbers stand, though the columns' ranges overlap much."""
    few = rows.values[:FIRST_LOOK]
    above = few[:, [corner.lesser for corner in corners]] > few[:, [corner.greater for corner in corners]]
    found = []
    for number in np.flatnonzero(above.sum(axis=0) <= 2)[:MAX_PAIRS]:
        lesser, greater, _ = corners[number]
        x, y = _complete(rows, lesser, greater)
        rule = Inequality(lesser, greater, strict=not (x == y).any())
        exceptions = _exceptions(rule, x, y)
        chance = _crossing(rule, x, y)
        if chance >= MIN_PRECAUTION_CROSSING and is_convincing(len(x), exceptions, chance, len(corners)):
            found.append(rule)
    return _without_implied(found, rows)


def empty_corners(rows: Rows, columns: Positions) -> list[Corner]:
    """The pairs of these number columns that may be in order, the clearest first."""
    width = len(columns)
    if width < 2:
        return []
    values = rows.values[: int(np.clip(CORNER_CELLS // width, *CORNER_ROWS))].T[columns]
    present = (~np.isnan(values)).astype(np.float32)
    both = np.maximum(present @ present.T, 1)
    ordered = np.sort(values, axis=1)

    def quantiles(share: float) -> Floats:
        return np.take_along_axis(ordered, (share * (present.sum(axis=1)[:, None] - 1)).astype(int), axis=1)

    highs = [(values > quantiles(share)).astype(np.float32) for share in HIGH_QUANTILES]
    lows = [(values <= quantiles(share)).astype(np.float32) for share in LOW_QUANTILES]
    low_counts = [present @ low.T for low in lows]
    missing_rows = np.zeros((width, width))
    cuts = np.zeros((width, width))
    for high, share in zip(highs, HIGH_QUANTILES, strict=True):
        high_shares = high @ present.T / both
        for low, low_count in zip(lows, low_counts, strict=True):
            expected = high_shares * low_count
            clearer = (high @ low.T <= expected / 10) & (expected > missing_rows)
            missing_rows = np.where(clearer, expected, missing_rows)
            cuts = np.where(clearer, quantiles(share), cuts)
    np.fill_diagonal(missing_rows, 0)
    first, second = np.nonzero(missing_rows >= MIN_EXPECTED)
    order = np.argsort(-missing_rows[first, second], stable=True)[:MAX_CORNERS]
    first = first[order]
    second = second[order]
    return list(map(Corner, columns[first].tolist(), columns[second].tolist(), cuts[first, second].tolist()))


def _order(rows: Rows, corner: Corner, grids: Sequence[ValueGrid]) -> Inequality | None:
    """The order between two columns, if their wall is one."""
    lesser, greater, cut = corner
    all_x, all_y = _complete(rows, lesser, greater)
    x = all_x[:WALL_ROWS]
    y = all_y[:WALL_ROWS]
    for wall, is_outermost in _walls(x, y, cut):
        noise = 4 * (grids[greater].noise + wall.factor * grids[lesser].noise)
        rule = Inequality(lesser, greater, False, wall.factor, wall.offset, noise)
        gaps = wall.gaps(x, y)
        # Two rows lie on any wall, since it was drawn through them.
        if np.count_nonzero(np.abs(gaps) <= noise) > 3 and _rows_lie_on(wall, all_x, all_y, noise):
            least_chance = 0.0
        elif not is_outermost and _is_duration(x, gaps):
            least_chance = MIN_DURATION_CROSSING
            # The wall was drawn through the lowest rows, and belongs just below them.
            gaps = wall.gaps(all_x, all_y)
            rule = replace(rule, offset=wall.offset + gaps[gaps > -np.median(gaps) / 2].min())
        else:
            continue
        chance = _crossing(rule, all_x, all_y)
        exceptions = _exceptions(rule, all_x, all_y)
        if chance >= least_chance and is_convincing(len(all_x), exceptions, chance, len(grids) ** 2):
            return _simplified(rule, all_x, all_y, chance, exceptions)
    return None


def _complete(rows: Rows, first: int, second: int) -> tuple[Floats, Floats]:
    """Two columns, in the rows that have both."""
    x = rows.column(first)
    y = rows.column(second)
    present = ~np.isnan(x + y)
    return (x, y) if present.all() else (x[present], y[present])


def _walls(x: Floats, y: Floats, cut: float) -> Iterator[tuple[Wall, bool]]:
    """Yield the rising line under all points at `x = cut`, then the one that leaves exceptions below it.

    Each step finds the lowest point on each side of the cut, measured from the last line, and joins the two.
    """
    left = x <= cut
    if left.all() or not left.any():
        return
    sides = [(x[left], y[left]), (x[~left], y[~left])]
    factor = (y.max() - y.min()) / (x.max() - x.min())
    for exceptions in sorted({0, int(MAX_EXCEPTIONS * len(x))}):
        for _ in range(WALL_STEPS):
            left_x, left_y = _lowest(*sides[0], factor, exceptions)
            right_x, right_y = _lowest(*sides[1], factor, exceptions)
            before = factor
            factor = (right_y - left_y) / (right_x - left_x)
            if abs(factor - before) <= 1e-9 * abs(factor):
                break
        if factor > 0:
            yield Wall(factor, left_y - factor * left_x), not exceptions


def _lowest(x: Floats, y: Floats, factor: float, exceptions: int) -> tuple[float, float]:
    """The lowest point but for some exceptions, measured from a line of this slope."""
    heights = y - factor * x
    rank = min(exceptions, len(x) // 12)  # a small side cannot have them all
    lowest = heights.argpartition(rank)[rank] if rank else heights.argmin()
    return float(x[lowest]), float(y[lowest])


def _rows_lie_on(wall: Wall, x: Floats, y: Floats, noise: float) -> bool:
    """Whether so many rows lie on a wall that some should be beyond it, if it were only their thin end.

    Counts of whole numbers such as 400, 90, 12 towards the wall just thin out, but 400, 350, 300 end there.
    """
    gaps = wall.gaps(x, y)
    on_wall = np.abs(gaps) <= noise
    if on_wall.sum() <= MIN_EXPECTED or not (gaps > noise).any():
        return False
    if np.count_nonzero(np.abs(gaps) <= 10 * noise) > 1.5 * on_wall.sum():  # a curve only grazes the line
        return False
    inner = (x > x.min()) & (x < x.max()) & (y > y.min())  # at the ends of a range, any line is a wall
    touching = y[on_wall & inner]
    counts = np.unique(np.rint((touching - y.min()) / (100 * noise)), return_counts=True)[1]
    beyond = np.count_nonzero(gaps < -noise)
    if len(counts) < (MIN_PLACES_WITH_EXCEPTIONS if beyond else MIN_PLACES) or len(touching) < 5 * beyond:
        return False
    beside = np.count_nonzero(inner & (gaps > noise) & (gaps <= gaps[gaps > noise].min() + noise))
    decay = min(len(touching) / max(int(beside), 1), 1)
    return bool((len(touching) - counts.max()) * decay >= MIN_EXPECTED)


def _is_duration(x: Floats, gaps: Floats) -> bool:
    """Whether the gaps are alike along the whole wall, and do not thin out towards it."""
    if len(x) < MIN_DURATION_ROWS:
        return False
    first, tenth, median = np.sort(gaps)[[len(gaps) // 100, len(gaps) // 10, len(gaps) // 2]]
    uncertainty = 0.5 / len(gaps) ** 0.5
    if not 0 < tenth - first < (MAX_TAPER - uncertainty) * (median - first):
        return False
    stretches = [np.sort(part) for part in np.array_split(gaps[np.argsort(x, stable=True)], STRETCHES)]
    medians = np.array([part[len(part) // 2] for part in stretches])
    lows = np.array([part[len(part) // 10] for part in stretches])
    return bool(medians.max() < MAX_GAP_RATIO * medians.min() and (lows < 1.5 * MAX_TAPER * medians).all())


def _exceptions(rule: Inequality, x: Floats, y: Floats) -> int:
    return int(np.count_nonzero(rule.factor * x + (rule.offset - rule.slack) > y))


def _crossing(rule: Inequality, x: Floats, y: Floats) -> float:
    """The share of all pairs of an x and a y that break the rule."""
    least = rule.factor * x + (rule.offset - rule.slack)
    return float(np.sort(y).searchsorted(np.sort(least)).mean() / len(y))


def _simplified(rule: Inequality, x: Floats, y: Floats, chance: float, exceptions: int) -> Inequality:
    """An order in the roundest numbers that say nearly as much: best of all, `x <= y`."""
    plain = Inequality(rule.lesser, rule.greater, strict=not (x == y).any())
    same_unit = abs(rule.factor - 1) < 0.2
    if same_unit and _exceptions(plain, x, y) <= exceptions and _crossing(plain, x, y) >= 0.8 * chance:
        return plain
    for digits, scale in product(DIGITS, (0, 1)):
        factor = significant(rule.factor, digits)
        trial = replace(rule, factor=factor, offset=scale * significant(rule.offset, digits))
        if _exceptions(trial, x, y) <= exceptions and _crossing(trial, x, y) >= 0.99 * chance:
            return trial
    return rule


def _is_plain(rule: Inequality) -> bool:
    return rule.factor == 1 and not rule.offset


def _without_implied(rules: list[Inequality], rows: Rows) -> list[Inequality]:
    """Drop `a <= c` where `a <= b <= c`, unless b can be missing."""
    kept = {rule.columns: rule for rule in rules}
    middles = {rule.greater for rule in rules if not np.isnan(rows.column(rule.greater)).any()}
    for rule in rules:
        if any((rule.lesser, b) in kept and (b, rule.greater) in kept for b in middles):
            del kept[rule.columns]
    return list(kept.values())
