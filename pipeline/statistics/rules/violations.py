"""Count the rows of a whole table that break rules."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Codes, Floats, Mask, Positions, count_codes
from ...preprocessing.dataset import EncodedDataset, chunk_rows
from ...preprocessing.rows import EncodedBlock, Rows
from .kinds import Rule, cells_of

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
