"""Learn the rules of a table: propose them on a sample, then count their exceptions in every training row."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Mask, Positions, count_codes, is_sparse
from ...preprocessing.dataset import EncodedDataset, Sample, sample_of
from ...preprocessing.rows import Rows
from .enforcing import count_violations
from .equations import EquationSearch
from .evidence import MAX_EXCEPTIONS, is_convincing
from .fixed_values import find_fixed_values
from .grids import ValueGrid, grid_of
from .kinds import Equation, Inequality, NearProduct, Rule
from .near_products import find_near_products
from .orders import Corner, empty_corners, find_orders, precautions
from .ties import find_ties

WINDOW = 256  # neighbouring number columns that are searched together, which keeps the cost linear
MAX_CONDITIONS = 128  # category columns that are tried, the first ones
MIN_CLASS_ORDER_ROWS = 150  # fewer seldom show a wall
MAX_CLASS_EXCEPTIONS = 0.25  # share of one class's rows that may break a rule of the table
GRID_ROWS = 2048  # from which a column's grid is found
MIN_ROWS = 12  # of a table or a class that has rules of its own


def learn_rules(dataset: EncodedDataset, classes: Sequence[int]) -> list[Rule]:
    """Return the rules of the whole table and of these classes.

    Equations come in their order of derivation.
    """
    key = tuple(map(int, classes))
    return dataset.cached(("rules", key), partial(_learn, dataset, key)) if key else []


def learn_table_rules(dataset: EncodedDataset) -> list[Rule]:
    """Return only the rules that hold in the whole table."""
    return _learn(dataset, ())


def learn_constraints(dataset: EncodedDataset, classes: Sequence[int]) -> list[Rule]:
    """Return what synthetic rows must keep: `learn_rules`, and the orders that may be rules too."""
    rules = learn_rules(dataset, classes)
    search = _search_of(dataset)
    if search is None:
        return rules
    claimed = {rule.columns for rule in rules if rule.label is None}
    sample = sample_of(dataset)
    sizes = count_codes(sample.labels, len(dataset.classes))
    unclaimed = []
    for rule in search.precautions:
        if rule.columns not in claimed:
            exceptions = count_codes(sample.labels[rule.broken(sample.rows)], len(sizes))
            unclaimed += _where_it_holds(rule, exceptions, sizes, classes)
    return rules + unclaimed


def _search_of(dataset: EncodedDataset) -> "_Search | None":
    """The search in a dataset's sample, or None if the dataset can have no rules."""
    rows = sample_of(dataset).rows
    if is_sparse(rows.values) or len(rows) < MIN_ROWS:
        return None
    table_rows = int(dataset.counts.sum())
    return dataset.cached("rule search", lambda: _Search(_shuffled(rows), dataset.scaler.binary, table_rows))


def _learn(dataset: EncodedDataset, classes: Sequence[int]) -> list[Rule]:
    search = _search_of(dataset)
    if search is None:
        return []
    sample = sample_of(dataset)
    general = search.table_rules()
    particular = [rule for label in classes for rule in search.class_rules(sample, label, general)]
    proposed = [*particular, *general]
    kept = []
    for rule, counts in zip(proposed, count_violations(dataset, proposed), strict=True):
        exceptions = int(counts.sum())
        if not exceptions or exceptions <= MAX_EXCEPTIONS * _rows_covered(rule, sample, dataset.counts):
            kept += _where_it_holds(rule, counts, dataset.counts, classes)
    return kept


def _where_it_holds(
    rule: Rule, exceptions: Positions, sizes: Positions, classes: Sequence[int]
) -> list[Rule]:
    """The rule with its exceptions counted; or, if one of the classes often breaks it, a rule for each other.

    All the rows of a rare class can be under 1% of the table, and its synthetic rows would be copies.
    """
    breaking = [label for label in classes if exceptions[label] > MAX_CLASS_EXCEPTIONS * sizes[label]]
    if not breaking:
        return [replace(rule, exceptions=int(exceptions.sum()))]
    others = [label for label in classes if label not in breaking and rule.applies_to(label)]
    return [replace(rule, label=label, exceptions=int(exceptions[label])) for label in others]


def _rows_covered(rule: Rule, sample: Sample, counts: Positions) -> float:
    """Estimate how many rows of the table, whose classes have these `counts`, a rule says anything about."""
    labels = sample.labels[rule.covered(sample.rows)]
    if rule.label is not None:
        labels = labels[labels == rule.label]
    return float((counts[labels] / np.bincount(sample.labels)[labels]).sum())


@dataclass(frozen=True)
class _Search:
    """The searches for each kind of rule, in an order in which none repeats what an earlier one explains."""

    rows: Rows  # in random order, so that the first ones are a fair sample
    binary: Mask  # the categories whose levels are 0 and 1
    table_rows: int  # of which `rows` are a sample

    @cached_property
    def two_valued(self) -> Mask:
        """Which columns are flags, whether they are categories or a scaler has made them numbers."""
        return np.append(self.rows.two_valued(), self.binary)

    @cached_property
    def grids(self) -> list[ValueGrid]:
        """The grid of each column. Flags and category codes count as unrounded."""
        grids = [grid_of(values) for values in self.rows.values[:GRID_ROWS].T] + [ValueGrid()] * len(
            self.binary
        )
        for column in np.flatnonzero(self.two_valued):
            grids[column] = grids[column]._replace(step=0.0)
        return grids

    @cached_property
    def windows(self) -> list[Positions]:
        """The sets of number columns that are searched together."""
        spans = threads.spans(self.rows.shape[1], WINDOW) or [slice(0, 0)]
        return [np.arange(span.start, span.stop) for span in spans]

    @cached_property
    def corners(self) -> list[Corner]:
        """The pairs of columns that may be in order in the whole table."""
        return self._corners(self.rows)

    @cached_property
    def _conditions(self) -> Positions:
        return self.rows.conditions()[:MAX_CONDITIONS]

    @cached_property
    def _cornered(self) -> set[tuple[int, int]]:
        return {(corner.lesser, corner.greater) for corner in self.corners}

    @cached_property
    def precautions(self) -> list[Inequality]:
        """The orders that the numbers keep as they stand, whether or not those are rules."""
        return precautions(self.rows, self.corners)

    def table_rules(self) -> list[Rule]:
        """The rules that all classes keep."""
        rules = self._equations(self.rows, [], thorough=True)
        for window in self.windows:
            rules += find_near_products(self.rows, self._moving(window), self.grids, _equations_among(rules))
        # A column that is another in other units is tied to whatever that one is.
        copies = [rule.target for rule in _equations_among(rules) if len(rule.inputs) == 1 and rule.exact]
        ties = find_ties(self.rows, self.table_rows, copies, [frozenset(rule.columns) for rule in rules])
        # "minutes = 0 where plan is 'no'" says more than "minutes fixes plan", so such ties wait.
        of_flags = [tie for tie in ties if len(tie.columns) == 2 and len(np.unique(tie.values)) == 2]
        rules += [tie for tie in ties if tie not in of_flags]
        rules += self._rules_of_pairs(self.rows, self.corners, rules)
        related = [set(rule.columns) for rule in rules]
        return rules + [tie for tie in of_flags if set(tie.columns) not in related]

    def class_rules(self, sample: Sample, label: int, general: Sequence[Rule]) -> Iterator[Rule]:
        """Yield the rules that one class keeps, and that the other classes clearly do not."""
        own = _shuffled(sample.of_class(label))
        if len(own) < MIN_ROWS:
            return
        rules: list[Rule] = [*_equations_among(self._equations(own, general, thorough=False))]
        corners = self._corners(own) if len(own) >= MIN_CLASS_ORDER_ROWS else []
        corners = [c for c in corners if (c.lesser, c.greater) not in self._cornered]
        rules += self._rules_of_pairs(own, corners, [*general, *rules])
        for rule in rules:
            others = sample.labels != label
            chance = rule.broken(sample.rows)[others].sum() / max(rule.covered(sample.rows)[others].sum(), 1)
            size = int(rule.covered(own).sum())
            if is_convincing(size, int(rule.broken(own).sum()), chance, len(self.grids) ** 2):
                yield replace(rule, label=label)

    def _moving(self, window: Positions) -> Positions:
        return window[~self.two_valued[window]]

    def _corners(self, rows: Rows) -> list[Corner]:
        return [corner for window in self.windows for corner in empty_corners(rows, self._moving(window))]

    def _equations(self, rows: Rows, known: Sequence[Rule], thorough: bool) -> list[Rule]:
        flags = (rows.shape[1] + np.flatnonzero(self.binary))[:MAX_CONDITIONS]
        equations = _equations_among(known)
        found = []
        for window in self.windows:
            columns = np.append(window, flags)
            if len(columns) > 1:
                search = EquationSearch(rows, columns, self.two_valued, self.grids, equations, thorough)
                found += search.rules()
        return found

    def _rules_of_pairs(self, rows: Rows, corners: Sequence[Corner], known: Sequence[Rule]) -> list[Rule]:
        """The fixed values and orders, between columns that no `known` rule relates already."""
        explained = {
            frozenset(pair)
            for rule in known
            if not isinstance(rule, NearProduct)
            for pair in combinations(rule.columns, 2)
        }
        found: list[Rule] = []
        for window in self.windows:
            found += find_fixed_values(rows, self._moving(window), self._conditions, explained)
        corners = [c for c in corners if frozenset((c.lesser, c.greater)) not in explained]
        return found + find_orders(rows, corners, self.grids)


def _shuffled(rows: Rows) -> Rows:
    """The rows in random order, with each column contiguous in memory, as the searches read them.

    In a table that is sorted by time, neighbouring rows agree in much, and exceptions come in runs.
    """
    order = np.random.default_rng(0).permutation(len(rows))
    return Rows(rows.values.T.take(order, axis=1).T, rows.codes.T.take(order, axis=1).T)


def _equations_among(rules: Iterable[Rule]) -> list[Equation]:
    return [rule for rule in rules if isinstance(rule, Equation)]
