"""Changes in the label's rates, and in a feature's relation to the label."""

from collections.abc import Iterator, Sequence
from math import log
from typing import Any

import numpy as np

from ..._utils.arrays import Positions
from ...statistics.buckets import Buckets
from .evidence import Change, Comparison, Effects, Share
from .faults import USUAL
from .shifts import roughly

CLASS_RATIO = 1.5
FEWEST_CLASS_ROWS = 10  # on each side, for a class's relation to a feature to be judged
ODDS_RATIO = 2.5  # by this factor, a question's odds ratio with the class must change
GAP = 0.15  # and by this much, the difference between the class's share of yes and the other rows'


def class_changes(label: Comparison) -> Iterator[Change]:
    """A class is new or gone, or its rate changed."""
    old_counts = label.level_counts()[0]
    tests = len(old_counts) - 1  # the last class follows from the others
    for level in np.argsort(old_counts, stable=True):
        before, after = label.shares_of(level)
        low, high = sorted((before.value, after.value))
        is_lasting = label.design.new_rows > USUAL * label.history.absence_of(level)
        effects = label.effects(over_time=low > 0 or not is_lasting)
        if high < CLASS_RATIO * low or not label.differ(before, after, effects, tests):
            continue
        name = label.shown(level)
        rates = f"{after} of {label.population}, against {before}"
        if not before.part:
            yield Change("new class", 1.0, f"class {name} is new, with {after} of {label.population}")
            continue
        if after.part:
            message = f"the rate of class {name} is {roughly(after.value / before.value)} times what it was"
        else:
            message = f"class {name} is gone"
        yield Change("class rate", 1 - low / high, f"{message}: {rates}")
        if len(old_counts) == 2:
            return


def relation_change(
    column: Comparison, label: Comparison, old: Positions, new: Positions, classes: Sequence[Any]
) -> Iterator[Change]:
    """A feature tells the classes apart otherwise than it did.

    `old` and `new` count the feature's buckets in each of the `classes`. Each yes-or-no question about the
    feature has an odds ratio with each class, which a shift of the feature or of the class's rate leaves
    alone. Woolf's test says whether it changed.
    """
    buckets = Buckets.of(column.old)
    is_missing = np.arange(old.shape[1]) == 0
    yes = np.column_stack([buckets.questions(), is_missing])
    if buckets.is_number and len(buckets.marks) > 3:  # a class may lie at both ends
        yes = np.column_stack([yes, yes[:, 1] - yes[:, len(buckets.marks) - 2]])
    no = 1 - yes
    no[0] = 0  # a missing cell answers only the question whether it is missing

    # A relation varies between sets of rows no more than both of its sides do.
    effects = Effects(*map(min, column.effects(), label.effects()))
    class_sizes = label.old.counted[1][list(classes)]
    tested = range(1, 2) if len(classes) == 2 else range(len(classes))
    critical = column.test.among(len(tested) * yes.shape[1]).z
    for position in tested:
        is_own = np.arange(len(classes)) == position
        # The reference's classes were sampled apart, so the other rows' shares are weighted by their sizes.
        weights = ~is_own * class_sizes / np.maximum(old.sum(axis=1), 1)
        old_counts = np.array([old[position], weights @ old / max(weights.max(), 1e-12)])
        new_counts = np.array([new[position], new[~is_own].sum(axis=0)])
        tables = np.array([[counts @ yes, counts @ no] for counts in (old_counts, new_counts)])
        sizes = tables.sum(axis=1)  # shape (side, own or other, question)
        shares = tables[:, 0] / np.maximum(sizes, 1)
        gaps = shares[:, 0] - shares[:, 1]
        size = np.abs(gaps[1] - gaps[0])
        if size.max() < GAP:
            continue
        logs = np.log(tables + 0.5)
        log_odds_ratios = logs[:, 0, 0] - logs[:, 1, 0] - logs[:, 0, 1] + logs[:, 1, 1]
        change = np.abs(log_odds_ratios[1] - log_odds_ratios[0])
        variance = np.array(effects) @ (1 / (tables + 0.5)).sum(axis=(1, 2))
        is_changed = (change >= log(ODDS_RATIO)) & (size >= GAP) & (change**2 > critical**2 * variance)
        is_changed &= sizes.min(axis=(0, 1)) >= FEWEST_CLASS_ROWS
        if is_changed.any():
            question = int((size * is_changed).argmax())
            before, after = ([Share(share, 1) for share in side[:, question]] for side in shares)
            message = (
                f"its relation to the label changed: it is {_question(column, buckets, question)} in "
                f"{after[0]} of class {label.shown(classes[position])} and {after[1]} of the other rows, "
                f"against {before[0]} and {before[1]}"
            )
            yield Change("relation", min(float(size[question]), 1.0), message)
            return


def _question(column: Comparison, buckets: Buckets, position: int) -> str:
    marks = [column.shown(mark) for mark in buckets.marks]
    if position < len(marks):
        return f"above {marks[position]}" if buckets.is_number else marks[position]
    return "missing" if position == len(marks) else f"between {marks[1]} and {marks[-2]}"
