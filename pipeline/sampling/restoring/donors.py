"""Find the real rows from which a synthetic row may borrow a level, without becoming implausible.

A donor must *match* the synthetic row in the columns that go with the level: a city is only replaced by one
of the same state, and a diagnosis by one that the same sex has. Columns that are tied to the level, such as a
city's latitude, *move* with it.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Codes, Floats, Mask, Positions, safe_divide
from ...preprocessing.dataset import EncodedDataset, chunk_rows, sample_of
from ...preprocessing.rows import EncodedBlock, Rows

BINS = 8  # in which a number must match
MIN_Z_SCORE = 4.0  # of a link between two columns: chance gives it to one pair in 30,000
MIN_KAPPA_TO_MATCH = 0.02  # a weaker link is not worth having fewer donors for
MIN_KAPPA_TO_MOVE = 0.5
MIN_KAPPA_TO_FIX = 0.9
MAX_SAME_LEVEL = 0.25  # no more columns are matched once a donor would this often have the row's own level
MAX_MATCHED = 8  # columns that are tried, those with the strongest links


class Cells(NamedTuple):
    """Sorts rows into cells by some columns, which are numbered as in `Rows.column`."""

    edges: dict[int, Floats]  # for each column, the highest value of each bin

    def of(self, rows: Rows) -> Positions:
        """A number for each row, which the rows of one cell share."""
        cells = np.zeros(len(rows), np.int64)
        for column, edges in self.edges.items():
            cells = cells * (len(edges) + 2) + _bins(rows.column(column), edges)
        return cells


@dataclass(frozen=True)
class Donors:
    """One real row for each rare level in each cell, in the order of the cells."""

    cells: Cells
    moved: list[int]  # the columns that come from the donor, the category itself among them
    rows: Rows
    positions: Positions  # in the table
    cell: Positions
    counts: Positions  # of the table's rows that each one stands for


def donors_of(dataset: EncodedDataset, category: int, rare: Mask) -> Donors:
    """The donors for one category column, whose `rare` levels are marked."""
    sample = sample_of(dataset).rows
    cells, moved = _links(sample.take(np.flatnonzero(_has_level(sample, category, rare))), category)
    positions, counts = _first_rows(dataset, cells, category, rare)
    rows = dataset.rows(positions)
    cell = cells.of(rows)
    order = np.argsort(cell, stable=True)
    return Donors(cells, moved, rows.take(order), positions[order], cell[order], counts[order])


def _links(sample: Rows, category: int) -> tuple[Cells, list[int]]:
    """Find the columns in which a donor must match, and those that move with the category."""
    numbers = sample.shape[1]
    columns = np.array([sample.column(column) for column in range(numbers + sample.codes.shape[1])])
    levels = columns[numbers + category]
    edges = [_edges(values, column < numbers) for column, values in enumerate(columns)]
    strength = _kappas(levels, np.array(list(map(_bins, columns, edges)), float))

    cells = Cells({})
    for column in np.argsort(-strength, stable=True)[:MAX_MATCHED].tolist():
        finer = Cells(cells.edges | {column: edges[column]})
        leaves_choice = _same_level(finer.of(sample), sample.codes[:, category]) <= MAX_SAME_LEVEL
        if strength[column] >= MIN_KAPPA_TO_MATCH and leaves_choice:
            cells = finer

    follows_level = np.maximum(strength, _kappas(levels, columns)) >= MIN_KAPPA_TO_MOVE
    fixes_level = np.array([_kappas(values, levels[None])[0] >= MIN_KAPPA_TO_FIX for values in columns])
    return cells, sorted({numbers + category, *np.flatnonzero(follows_level | fixes_level).tolist()})


def _has_level(rows: Rows, category: int, levels: Mask) -> Mask:
    """Which rows have one of the marked levels. A missing value is none."""
    return np.asarray(np.append(levels, False)[rows.codes[:, category]])


def _edges(values: Floats, is_number: bool) -> Floats:
    """Bins of equally many rows for a number, and a bin for each level of a category."""
    ordered = np.sort(values[~np.isnan(values)])
    if is_number and len(ordered):
        ordered = ordered[np.arange(1, BINS) * len(ordered) // BINS]
    return np.unique(ordered)


def _bins(values: Floats, edges: Floats) -> Positions:
    """Each value's bin. Missing values have the last."""
    return np.asarray(edges.searchsorted(values) + np.isnan(values))


def _kappas(by: Floats, columns: Floats) -> Floats:
    """How far rows that share a value of `by` agree in each column: 0 as by chance, and 1 always.

    `columns` has the shape (n_columns, n_rows). An agreement that chance could explain counts as 0.
    """
    shuffled = np.random.default_rng(0).permutation(len(by))  # so that the table's order links no rows
    order = shuffled[np.argsort(by[shuffled], stable=True)]
    pairs = np.flatnonzero(by[order[1:]] == by[order[:-1]])
    if len(pairs) < 2:
        return np.zeros(len(columns))
    columns = np.nan_to_num(columns, nan=np.inf)
    observed = (columns[:, order[pairs]] == columns[:, order[pairs + 1]]).mean(axis=1)
    chance = np.array([_chance_to_agree(cells[order[pairs]]) for cells in columns])
    is_evidence = (observed - chance) ** 2 * len(pairs) > MIN_Z_SCORE**2 * chance * (1 - chance)
    return np.asarray(safe_divide(observed - chance, 1 - chance).clip(0) * is_evidence)


def _chance_to_agree(values: Floats) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return float((counts**2).sum() / len(values) ** 2)


def _same_level(cell: Positions, codes: Codes) -> float:
    """The probability that a random row of a row's cell has its level."""
    _, cell, in_cell = np.unique(cell, return_inverse=True, return_counts=True)
    _, pair, in_pair = np.unique(cell << 32 | codes, return_inverse=True, return_counts=True)
    return float((in_pair[pair] / in_cell[cell]).sum() / max(len(cell), 1))


def _first_rows(
    dataset: EncodedDataset, cells: Cells, category: int, rare: Mask
) -> tuple[Positions, Positions]:
    """The first row of each rare level in each cell, in table order, and how many rows there are like it."""
    training = dataset.labels >= 0
    parts = dataset.blocks.map(partial(_block_keys, cells, category, rare), training, only=training)
    keys, positions, counts = map(
        np.concatenate, zip(*(found for part in parts for found in part), strict=True)
    )
    _, first, key = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return positions[first[order]], np.bincount(key, counts).astype(np.int64)[order]


def _block_keys(
    cells: Cells, category: int, rare: Mask, block: EncodedBlock, start: int, training: Mask
) -> list[tuple[Positions, Positions, Positions]]:
    """For each chunk of a block: its pairs of a cell and a rare level, their first rows and their counts."""
    found = []
    for positions in np.array_split(np.flatnonzero(training), 1 + len(training) // chunk_rows(block)):
        rows = block.take(positions)
        wanted = _has_level(rows, category, rare)
        keys = (cells.of(rows) * len(rare) + rows.codes[:, category])[wanted]
        _, first, counts = np.unique(keys, return_index=True, return_counts=True)
        order = np.argsort(first)
        found.append((keys[first[order]], start + positions[wanted][first[order]], counts[order]))
    return found
