"""Count the rows of a whole table that break rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._utils import threads
from ..._utils.arrays import Codes, Positions, count_codes
from ...preprocessing.dataset import EncodedDataset, chunk_rows
from ...preprocessing.rows import EncodedBlock
from .kinds import Rule

EXAMPLES = 4  # rows that are remembered for each rule


class Violations(NamedTuple):
    """How often each rule is broken, with examples."""

    counts: Positions  # a row for each rule, a column for each class
    examples: Positions  # the first rows that break each rule, in ascending order


def find_violations(dataset: EncodedDataset, rules: Sequence[Rule]) -> Violations:
    """Check every row of a dataset against every rule."""
    classes = len(dataset.classes)

    def of_block(block: EncodedBlock, start: int, labels: Codes) -> list[list[tuple[Positions, Positions]]]:
        def of_span(span: slice) -> list[tuple[Positions, Positions]]:
            positions = span.start + np.flatnonzero(labels[span] >= 0)
            rows, own, found = block.take(positions), labels[positions], []
            for rule in rules:
                broken = rule.broken(rows) & (rule.label is None or own == rule.label)
                found.append((count_codes(own[broken], classes), start + positions[broken][:EXAMPLES]))
            return found

        return threads.each(of_span, threads.spans(len(labels), chunk_rows(block)))

    counts, examples = np.zeros((len(rules), classes), np.int64), [np.empty(0, np.int64) for _ in rules]
    taking_part = dataset.labels >= 0
    blocks = (
        dataset.blocks.map(of_block, dataset.labels, only=taking_part, description="Checking rules")
        if rules
        else ()
    )
    for span in (span for block in blocks for span in block):
        for number, (count, first) in enumerate(span):
            counts[number] += count
            examples[number] = np.append(examples[number], first)[:EXAMPLES]
    return Violations(counts, np.unique(np.concatenate([np.empty(0, np.int64), *examples])))
