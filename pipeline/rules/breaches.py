"""Count the rows of a whole table that break rules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import threads
from ..arrays import Codes, Positions, tally
from ..space.rows import Encoded
from ..space.source import Source, span_rows
from .kinds import Rule

EXAMPLES = 4  # rows that are remembered for each rule


class Breaches(NamedTuple):
    counts: Positions  # a row for each rule, a column for each class
    examples: Positions  # the first rows that break each rule, in ascending order


def find_breaches(source: Source, rules: Sequence[Rule]) -> Breaches:
    classes = len(source.classes)

    def of_block(block: Encoded, start: int, labels: Codes) -> list[list[tuple[Positions, Positions]]]:
        def of_span(span: slice) -> list[tuple[Positions, Positions]]:
            positions = span.start + np.flatnonzero(labels[span] >= 0)
            rows, own, found = block.take(positions), labels[positions], []
            for rule in rules:
                broken = rule.broken(rows) & (rule.label is None or own == rule.label)
                found.append((tally(own[broken], classes), start + positions[broken][:EXAMPLES]))
            return found

        return threads.each(of_span, threads.spans(len(labels), span_rows(block)))

    counts, examples = np.zeros((len(rules), classes), np.int64), [np.empty(0, np.int64) for _ in rules]
    taking_part = source.labels >= 0
    blocks = (
        source.blocks.map(of_block, source.labels, only=taking_part, doing="Checking rules") if rules else ()
    )
    for span in (span for block in blocks for span in block):
        for number, (count, first) in enumerate(span):
            counts[number] += count
            examples[number] = np.append(examples[number], first)[:EXAMPLES]
    return Breaches(counts, np.unique(np.concatenate([np.empty(0, np.int64), *examples])))
