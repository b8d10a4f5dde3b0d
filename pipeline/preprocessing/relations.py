"""Find the rows that are related, and so must stay on one side of a split."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._utils.arrays import Positions, mask_of
from .._utils.random import keyed_generator
from ..blocks.frames import collect, read_column, row_hashes
from ..io.kinds import TEXT
from ..validation.roles import NUMBERS
from ..validation.times import time_order
from ..validation.validated import Validated
from .precision import precision_of
from .splitting import Splitter

SAMPLE = 4000  # different rows, from which the chance of a repeat is estimated
MANY_IDS = 100  # an ID column with this many values links the rows that share one


class Relations:
    """The groups, shared IDs, duplicates and time order of a table's rows. Each is computed on first use."""

    def __init__(self, data: Validated, groups: Positions | None = None) -> None:
        """`groups` links rows in addition to the table's own columns."""
        self.data, self._given = data, groups

    def keys(self, seed: int) -> Positions:
        """A random number for each row that depends only on its group, or else its ID, or else its features.

        Rows that agree in that are told apart by their order.
        """
        names = (self.data.named("group") or self.data.named("id"))[:1]
        identity = row_hashes(self.data.table, names) if names else self.fingerprints
        repeats = pd.Series(identity).groupby(identity).cumcount().to_numpy() if _has_repeats(identity) else 0
        offset = keyed_generator(seed, "split").integers(2**62)
        return pd.util.hash_array(pd.util.hash_array(identity + offset).view(np.int64) + repeats).view(
            np.int64
        )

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
        return number_values(read_column(self.data.table, names[0])) if names else None

    @cached_property
    def units(self) -> Positions | None:
        """A number for each row, shared by rows that a group, an ID or duplication links.

        None if none are linked.
        """
        ids = (number_values(read_column(self.data.table, name)) for name in self.data.named("id"))
        copies = _sparse_copies(self.data.table.first) if self.data.is_sparse else self._copies()
        links = [self._given, self.groups, copies, *(found for found in ids if found.max() >= MANY_IDS)]
        known = [link for link in links if link is not None and link.max() + 1 < len(link)]
        return _connected(known) if len(known) > 1 else next(iter(known), None)

    def _copies(self) -> Positions | None:
        """A number that duplicates share.

        None if the table allows so few different rows that repeats are chance.
        """
        if not _has_repeats(self.fingerprints):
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
    copies = number_values(pd.Series(np.where(projected == 0, np.nan, projected)))
    return copies if 2.0 ** min(matrix.shape[1], 64) > len(copies) > copies.max() + 1 else None


def _chance_of_a_tie(values: "pd.Series[Any]", number: bool) -> float:
    """Estimate the probability that two unrelated rows agree in a column."""
    counts = (values if number else values.astype(TEXT)).value_counts(dropna=False).to_numpy()
    observed, least = (counts * (counts - 1)).sum() / max(len(values) * (len(values) - 1), 1), 1 / len(counts)
    if number and len(counts) > 2:
        cells = values.dropna().to_numpy(np.float64)
        step = precision_of(cells - cells.min()).step
        least = step / (np.ptp(cells) + step) if step else 0
    return float(max(observed, least))


def number_values(values: "pd.Series[Any]") -> Positions:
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


def _has_repeats(values: Positions) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())
