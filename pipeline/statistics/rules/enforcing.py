"""Make synthetic rows keep the learned rules, and count the rows of a table that break them."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Codes, Floats, Mask, Positions, count_codes
from ...preprocessing.dataset import EncodedDataset, chunk_rows
from ...preprocessing.rows import EncodedBlock, Rows
from .kinds import Equation, FixedValue, OneHot, Rule, Tie, cells_of

# Make synthetic rows keep the learned rules, after a draw and when they take cells from a donor row.

ROUNDS = 8  # after these, a row that still breaks a rule becomes a copy of its base row


def enforce(rules: Sequence[Rule], rows: Rows, base: Floats, low: Floats, high: Floats) -> None:
    """Change `rows` in place, so that they keep the rules and each cell lies between `low` and `high`.

    Dependent columns are derived from the others. Cells that still break a rule or a bound go back to their
    values in `base`, the synthetic rows' base rows. A base row that is an exception to a rule passes on its
    cells in that rule's columns, so that the rule is broken as seldom as in the real rows, and in their way.
    """
    numbers = rows.shape[1]
    rules = [rule for rule in rules if min(rule.columns) < numbers]  # a draw changes no category
    equations = [rule for rule in rules if isinstance(rule, Equation) and rule.derived]
    # Twice, if a class's equations and the table's may feed each other.
    equations *= len({rule.label for rule in equations})

    copied = np.zeros(rows.shape, bool)
    for rule in rules:
        if rule.exceptions:
            _mark(copied, rule.broken(Rows(base, rows.codes)), rule.columns)
    np.copyto(rows.values, base, where=copied)

    unsettled = np.arange(len(rows))
    part = rows
    for _ in range(ROUNDS):
        for equation in equations:
            derived = equation.derive(part, Rows(base, part.codes))
            np.copyto(part.values[:, equation.target], derived, where=~copied[:, equation.target])
        wrong = (part.values < low) | (part.values > high)
        for rule in rules:
            _mark(wrong, rule.forbidden(part), rule.columns)
        for equation in reversed(equations):
            _mark(wrong, wrong[:, equation.target], equation.inputs)
        np.copyto(part.values, base, where=wrong)
        if part is not rows:
            rows.values[unsettled] = part.values

        again = np.flatnonzero((wrong & ~copied).any(axis=1))
        if not len(again) or not rules:
            return
        unsettled = unsettled[again]
        part = part.take(again)
        copied = (copied | wrong)[again]
        base = base[again]
        low = low[again]
        high = high[again]
    rows.values[unsettled] = base


def _mark(cells: Mask, rows: Mask, columns: Sequence[int]) -> None:
    """Set the `cells` of the masked rows in those of the columns that are numbers."""
    numbers = [column for column in columns if column < cells.shape[1]]
    cells[np.flatnonzero(rows)[:, None], np.array(numbers, np.int64)] = True


def tied_columns(rules: Sequence[Rule], column: int) -> tuple[int, ...]:
    """The columns that must come from the same real row as `column`, itself included, in ascending order."""
    ties = [set(rule.columns) for rule in rules if isinstance(rule, FixedValue | Tie | OneHot)]
    group = {column}
    while reached := [tie for tie in ties if tie & group and not tie <= group]:
        group = group.union(*reached)
    return tuple(sorted(group))


def take_from_donors(
    rules: Sequence[Rule], rows: Rows, donors: Rows, columns: Sequence[int], low: Floats, high: Floats
) -> Mask:
    """Give each finished row its donor's cells in `columns`, in place, and return which rows took them.

    `columns` is a result of `tied_columns`. What equations derive from those columns is derived again. A row
    stays as it was if it would then break a rule, or have a derived value outside `low` to `high`, which
    have a bound for each number column.
    """
    numbers = rows.shape[1]
    trial = rows.take(np.arange(len(rows)))
    for column in columns:
        if column < numbers:
            trial.values[:, column] = donors.values[:, column]
        else:
            trial.codes[:, column - numbers] = donors.codes[:, column - numbers]

    changed = set(columns)
    refused = np.zeros(len(rows), bool)
    for rule in rules:
        if not isinstance(rule, Equation) or not rule.derived:
            continue
        if changed & set(rule.inputs) and rule.target not in columns:
            values = rule.derive(trial, rows)
            trial.values[:, rule.target] = values
            refused |= (values < low[rule.target]) | (values > high[rule.target])
            changed.add(rule.target)
    for rule in rules:
        if changed & set(rule.columns):
            refused |= rule.broken(trial)

    taken = ~refused
    rows.values[taken] = trial.values[taken]
    rows.codes[taken] = trial.codes[taken]
    return taken


# Count the rows of a whole table that break rules.

Value = TypeVar("Value")


def count_violations(dataset: EncodedDataset, rules: Sequence[Rule]) -> Positions:
    """How many rows break each rule, of shape (rules, classes)."""
    return _count(dataset, rules, {})


def count_new_violations(real: EncodedDataset, new: EncodedDataset, rules: Sequence[Rule]) -> Positions:
    """`count_violations` for the `new` rows, except where they repeat an exception of the `real` rows."""
    broken = [rule for rule in rules if rule.exceptions]

    def exceptions(rows: Rows, labels: Codes) -> list[list[bytes]]:
        return [_identities(rule, rows, _breaks(rule, rows, labels)) for rule in broken]

    known: dict[int, set[bytes]] = {rules.index(rule): set() for rule in broken}
    for chunk in _each_chunk(real, exceptions) if broken else ():
        for identities, found in zip(known.values(), chunk, strict=True):
            identities.update(found)
    return _count(new, rules, known)


def _count(dataset: EncodedDataset, rules: Sequence[Rule], known: dict[int, set[bytes]]) -> Positions:
    """Count violations, except those that are `known` under the rule's number."""
    shape = len(rules), len(dataset.classes)

    def count(rows: Rows, labels: Codes) -> Positions:
        counts = np.zeros(shape, np.int64)
        for number, rule in enumerate(rules):
            broken = _breaks(rule, rows, labels)
            if number in known:
                broken[broken] = [found not in known[number] for found in _identities(rule, rows, broken)]
            counts[number] = count_codes(labels[broken], shape[1])
        return counts

    return sum(_each_chunk(dataset, count) if rules else (), np.zeros(shape, np.int64))


def _breaks(rule: Rule, rows: Rows, labels: Codes) -> Mask:
    broken = rule.broken(rows)
    return broken if rule.label is None else broken & (labels == rule.label)


def _identities(rule: Rule, rows: Rows, chosen: Mask) -> list[bytes]:
    """The chosen rows' cells in a rule's columns, in a form that a set can hold."""
    cells: Floats = cells_of(rows.take(np.flatnonzero(chosen)), rule.columns)
    return [row.tobytes() for row in np.where(np.isnan(cells), np.inf, cells + 0.0)]


def _each_chunk(dataset: EncodedDataset, work: Callable[[Rows, Codes], Value]) -> Iterator[Value]:
    """Yield `work(rows, labels)` for each chunk of the rows that take part."""

    def of_block(block: EncodedBlock, start: int, labels: Codes) -> list[Value]:
        def of_span(span: slice) -> Value:
            positions = span.start + np.flatnonzero(labels[span] >= 0)
            return work(block.take(positions), labels[positions])

        return threads.each(of_span, threads.spans(len(labels), chunk_rows(block)))

    taking_part = dataset.labels >= 0
    for block in dataset.blocks.map(of_block, dataset.labels, only=taking_part, description="Checking rules"):
        yield from block
