"""Learn the rules of a table: propose them on a sample, then verify them on every training row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Codes, Mask, is_sparse
from ...preprocessing.dataset import EncodedDataset
from ...preprocessing.rows import Rows
from ...preprocessing.sample import sample_of
from .equations import EquationSearch, precisions_of
from .fixed_values import find_fixed_values
from .kinds import Equation, FixedValue, Inequality, Rule, Sum
from .near_products import find_near_products
from .orders import find_orders, never_above
from .violations import find_violations

WINDOW = 256  # neighbouring number columns that are searched together, which keeps the cost linear
MOST_CONDITIONS = 128  # category columns that are tried, the first ones
FEWEST_ROWS = 12  # of a table or a class that has rules of its own
ROUNDS = 3  # each round adds the rows that disproved the rules of the round before


def learn_rules(dataset: EncodedDataset, classes: Sequence[int]) -> list[Rule]:
    """Return the rules of the whole table and of these classes.

    Equations come in their order of derivation.
    """
    key = tuple(map(int, classes))
    return dataset.cached(("rules", key), partial(_learn, dataset, key)) if key else []


def learn_table_rules(dataset: EncodedDataset) -> list[Rule]:
    """Return only the rules that hold in the whole table."""
    return _learn(dataset, ())


def _learn(dataset: EncodedDataset, classes: Sequence[int]) -> list[Rule]:
    sample = sample_of(dataset)
    rows, labels = sample.rows, sample.labels
    if is_sparse(rows.values) or len(rows) < FEWEST_ROWS:
        return []
    for turn in range(ROUNDS):
        rules = list(_propose(rows, labels, classes, dataset.scaler.binary))
        if len(sample.labels) == dataset.counts.sum():
            break
        violations = find_violations(dataset, rules)
        rules = [rule for rule, counts in zip(rules, violations.counts, strict=True) if not counts.any()]
        if not len(violations.examples) or turn == ROUNDS - 1:
            break
        rows = Rows.join([rows, dataset.rows(violations.examples)])
        labels = np.append(labels, dataset.labels[violations.examples])
    return rules


def _propose(rows: Rows, labels: Codes, classes: Sequence[int], binary: Mask) -> Iterator[Rule]:
    """Yield the rules that hold in these rows. A class gets only those that the whole table lacks."""
    numbers = rows.shape[1]
    two_valued = np.append(rows.two_valued(), binary)
    flags = (numbers + np.flatnonzero(binary))[:MOST_CONDITIONS]
    conditions, precisions = rows.conditions()[:MOST_CONDITIONS], precisions_of(rows)
    scopes = {label: rows.take(np.flatnonzero(labels == label)) for label in classes}
    scopes = {label: own for label, own in scopes.items() if len(own) >= FEWEST_ROWS}

    for span in threads.spans(numbers, WINDOW) or [slice(0, 0)]:
        window = np.arange(span.start, span.stop)
        searched, moving = np.append(window, flags), window[~two_valued[window]]
        general = EquationSearch(rows, searched, two_valued, precisions).rules() if len(searched) > 1 else []
        known, ordered = [rule for rule in general if isinstance(rule, Equation)], never_above(rows, moving)
        fixed = find_fixed_values(rows, moving, conditions)
        near = find_near_products(rows, moving, precisions, known)
        known += near
        for label, own in scopes.items():
            found = (
                EquationSearch(own, searched, two_valued, precisions, known).rules() if len(moving) else []
            )
            particular: list[Rule] = [rule for rule in found if isinstance(rule, Equation)]
            orders = find_orders(own, moving, never_above(own, moving) & ~ordered)
            particular += _unless_implied(orders, [*general, *particular])
            particular += _other_levels(find_fixed_values(own, moving, conditions), fixed)
            yield from (replace(rule, label=label) for rule in particular)
        yield from [*general, *near, *fixed, *_unless_implied(find_orders(rows, moving, ordered), general)]


def _unless_implied(orders: Sequence[Inequality], rules: Sequence[Rule]) -> list[Inequality]:
    """Drop the inequalities between a sum and its parts, which the sum and the parts' ranges imply."""
    sums = [rule for rule in rules if isinstance(rule, Sum)]
    pairs = {frozenset((rule.target, part)) for rule in sums for part in rule.inputs}
    return [order for order in orders if frozenset(order.columns) not in pairs]


def _other_levels(own: Sequence[FixedValue], general: Sequence[FixedValue]) -> Iterator[FixedValue]:
    """A class's fixed values, without the levels that fix them in the whole table too."""
    known = {rule.columns: rule.levels for rule in general}
    for rule in own:
        if (new := ~np.isin(rule.levels, known.get(rule.columns, []))).any():
            yield replace(rule, levels=rule.levels[new], values=rule.values[new])
