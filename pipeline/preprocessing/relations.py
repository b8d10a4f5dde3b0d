"""Find the rows that are related, and so must stay on one side of a split."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Positions, mask_of
from ..blocks.frames import collect, read_column, row_hashes
from ..validation.roles import NUMBERS
from ..validation.times import time_order
from ..validation.validated import Validated
from .precision import precision_of
from .splitting import Splitter

SAMPLE = 4000  # different rows, from which the chance of a repeat is estimated
MANY_IDS = 100  # an ID column with this many values links the rows that share one


class Relations:
    """The groups, shared IDs, duplicates and time order of a table's rows. Each is computed on first use."""

    def __init__(self, data: Validated) -> None:
        self.data = data

    def splitter(self) -> Splitter:
        """A splitter that respects the time order if there is one, and otherwise the `units`."""
        data, labels = self.data, self.data.labels
        if data.time is None:
            return Splitter(labels, self.units)
        return Splitter(
            labels, times=time_order(read_column(data.table, data.time), data.labels >= 0, data.name)
        )

    @property
    def compared(self) -> list[Any]:
        """The columns in which duplicates agree: the features, or the other columns if there are none."""
        return self.data.named(*NUMBERS, "categorical") or self.data.named("carried", "id")

    @cached_property
    def fingerprints(self) -> Positions:
        """A hash of each row, which duplicates share."""
        return row_hashes(self.data.table, self.compared)

    @cached_property
    def groups(self) -> Positions | None:
        """A number for each row's value in the group column, or None if there is no such column."""
        names = self.data.named("group")
        return _numbered(read_column(self.data.table, names[0])) if names else None

    @cached_property
    def units(self) -> Positions | None:
        """A number for each row, shared by rows that a group, an ID or duplication links.

        None if none are linked.
        """
        if self.data.is_sparse:
            return _sparse_copies(self.data.table.first)
        ids = (_numbered(read_column(self.data.table, name)) for name in self.data.named("id"))
        links = [self.groups, self._copies(), *(found for found in ids if found.max() >= MANY_IDS)]
        known = [link for link in links if link is not None and link.max() + 1 < len(link)]
        return _connected(known) if len(known) > 1 else next(iter(known), None)

    def _copies(self) -> Positions | None:
        """A number that duplicates share.

        None if the table allows so few different rows that repeats are chance.
        """
        ordered = np.sort(self.fingerprints)
        if (ordered[1:] != ordered[:-1]).all():
            return None
        copies = pd.factorize(self.fingerprints)[0].astype(np.int64)
        first = np.flatnonzero(np.diff(np.maximum.accumulate(copies), prepend=-1))
        rows = collect(
            self.data.table, mask_of(len(copies), first[:: -(-len(first) // SAMPLE)]), self.compared
        )
        numbers = set(self.data.named(*NUMBERS))
        chance = np.prod([_chance_of_a_tie(values, name in numbers) for name, values in rows.items()])
        return None if chance * len(copies) > 1 else copies


def _sparse_copies(matrix: Any) -> Positions | None:
    """A number that duplicate rows of a sparse matrix share.

    Rows of zeros alone do not count as duplicates.
    """
    projected = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    copies = _numbered(pd.Series(np.where(projected == 0, np.nan, projected)))
    return copies if 2.0 ** min(matrix.shape[1], 64) > len(copies) > copies.max() + 1 else None


def _chance_of_a_tie(values: "pd.Series[Any]", number: bool) -> float:
    """Estimate the probability that two unrelated rows agree in a column."""
    counts = (values if number else values.astype("str")).value_counts(dropna=False).to_numpy()
    observed, least = (counts * (counts - 1)).sum() / max(len(values) * (len(values) - 1), 1), 1 / len(counts)
    if number and len(counts) > 2:
        cells = values.dropna().to_numpy(np.float64)
        step = precision_of(cells - cells.min()).step
        least = step / (np.ptp(cells) + step) if step else 0
    return float(max(observed, least))


def _numbered(values: "pd.Series[Any]") -> Positions:
    """Number the distinct values. Each missing value gets a number of its own."""
    numbers = pd.factorize(values)[0].astype(np.int64)
    alone = numbers < 0
    numbers[alone] = numbers.max() + 1 + np.arange(alone.sum())
    return numbers


def _connected(links: list[Positions]) -> Positions:
    """Number the sets of rows that are linked, directly or not, by any of these numberings."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(links[0])
    firsts = np.concatenate([np.unique(link, return_index=True)[1][link] for link in links])
    graph = coo_array(
        (np.ones(len(firsts), bool), (np.tile(np.arange(size), len(links)), firsts)), (size, size)
    )
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
