"""Labels that arrive late, as chargebacks do: leave out the rows that wait for one, or notice them."""

from typing import Any

import numpy as np

from .._utils.arrays import Codes, Mask, count_codes
from ..errors import DataError
from .times import Timeline

LATE = "Labels may be late"  # how the note begins
TAIL_SHARES = (0.03, 0.05, 0.08, 0.12, 0.17, 0.25, 0.33)  # the ends of a table that are examined
THIN = 0.7  # a tail is thin if it has less than this share of the rare rows that one would expect
BEYOND_CHANCE = 3.3  # deviations; a table with a steady rate is then flagged less than once in 100


def unsettled_rows(timeline: Timeline, delay: str | float, source: str) -> tuple[Mask, str]:
    """Find the rows that are newer than `delay` before the newest one. Also return a note on them."""
    last_settled = np.nanmax(timeline.values) - timeline.length(delay, "label_delay")
    if last_settled < np.nanmin(timeline.values):
        covered = timeline.span_text(np.nanmax(timeline.values) - np.nanmin(timeline.values))
        raise DataError(f"label_delay is {delay}, and {source} covers only {covered}, so no row is left.")
    unsettled = np.asarray(timeline.values > last_settled)
    note = (
        f"The {unsettled.sum():,} rows after {timeline.text(last_settled)} are left out, as their labels "
        f"may still change (label_delay: {delay})."
    )
    return unsettled, note


def late_label_notes(timeline: Timeline, labels: Codes, classes: list[Any]) -> list[str]:
    """A note if the rarest class thins out towards the end of the table, and otherwise none."""
    label = int(count_codes(labels, len(classes)).argmin())
    timed = (labels >= 0) & ~np.isnan(timeline.values)
    order = np.argsort(timeline.values[timed], kind="stable")
    times = timeline.values[timed][order]
    rare = labels[timed][order] == label
    if not len(times):
        return []
    # Rows of one time stay together, as their order in the file means nothing.
    starts = {int(np.searchsorted(times, times[int(len(times) * (1 - share))])) for share in TAIL_SHARES}
    evidence = {start: _thinning(rare, start) for start in sorted(starts) if start >= len(times) / 2}
    if max(evidence.values(), default=0) < BEYOND_CHANCE:
        return []
    start = max(evidence, key=evidence.__getitem__)
    # The thinning begins where the shortfall, summed from the newest row back, stops growing.
    shortfall = np.cumsum(THIN * rare[:start].mean() - rare[::-1][: len(rare) // 2])
    span = timeline.span_text(times[-1] - times[min(start, len(times) - int(shortfall.argmax())) - 1])
    return [
        f"{LATE}: class {classes[label]!r} is {rare[start:].mean():.2%} of the newest "
        f"{len(rare) - start:,} rows, and {rare[:start].mean():.2%} of those before. Scores on such rows "
        f"mislead. If labels take time to arrive, set label_delay to that time: {span} or more."
    ]


def _thinning(rare: Mask, start: int) -> float:
    """By how many deviations the rows from `start` on lack rare ones; 0 if there were such lulls before."""
    size = len(rare) - start
    found = rare[start:].sum()
    earlier = rare[start % size : start].reshape(-1, size).sum(axis=1)  # in stretches as long as the tail
    expected = np.median(earlier)
    if found >= THIN * expected or found >= earlier.min():
        return 0.0
    # The square root of a count has a deviation of one half, and `expected` is uncertain too.
    return float(2 * (np.sqrt(expected) - np.sqrt(found + 0.5)) / np.sqrt(1 + 1 / len(earlier)))
