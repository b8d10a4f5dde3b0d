"""Which rows of a table are related, and so must not be split between training and test."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Positions, marked
from ..blocks.frames import collect, column, hashes
from ..space.precision import precision_of
from ..tables.roles import NUMBERS
from ..tables.splitting import Splitter
from ..tables.times import time_order
from .validate import Validated

SAMPLE = 4000  # different rows, from which the chance of a repeat is estimated
MANY_IDS = 100  # values of an ID column, from which rows that share one are about the same thing


class Relations:
    """What a table's splits and folds must respect. Each part is worked out when first needed."""

    def __init__(self, data: Validated) -> None:
        self.data = data

    def splitter(self) -> Splitter:
        data, labels = self.data, self.data.labels
        if data.time is None:
            return Splitter(labels, self.units)
        return Splitter(labels, times=time_order(column(data.table, data.time), data.labels >= 0, data.name))

    @property
    def compared(self) -> list[Any]:
        """The columns in which copies of a row agree: the features, or the text if there are none."""
        return self.data.named(*NUMBERS, "categorical") or self.data.named("carried", "id")

    @cached_property
    def fingerprints(self) -> Positions:
        return hashes(self.data.table, self.compared)

    @cached_property
    def groups(self) -> Positions | None:
        names = self.data.named("group")
        return _numbered(column(self.data.table, names[0])) if names else None

    @cached_property
    def units(self) -> Positions | None:
        """A number for each row, shared by rows that are linked by a group, an ID or being copies."""
        ids = (_numbered(column(self.data.table, name)) for name in self.data.named("id"))
        links = [self.groups, self._copies(), *(found for found in ids if found.max() >= MANY_IDS)]
        known = [link for link in links if link is not None and link.max() + 1 < len(link)]
        return _connected(known) if len(known) > 1 else next(iter(known), None)

    def _copies(self) -> Positions | None:
        """None if the table has so few possible rows that its repeats are chance."""
        ordered = np.sort(self.fingerprints)
        if (ordered[1:] != ordered[:-1]).all():
            return None
        copies = pd.factorize(self.fingerprints)[0].astype(np.int64)
        first = np.flatnonzero(np.diff(np.maximum.accumulate(copies), prepend=-1))
        rows = collect(
            self.data.table, marked(len(copies), first[:: -(-len(first) // SAMPLE)]), self.compared
        )
        numbers = set(self.data.named(*NUMBERS))
        chance = np.prod([_chance_of_a_tie(values, name in numbers) for name, values in rows.items()])
        return None if chance * len(copies) > 1 else copies


def sparse_copies(matrix: Any) -> Positions | None:
    """A number for each row of a sparse matrix, shared by copies. Rows of zeros alone are alike by chance."""
    projected = matrix @ np.random.default_rng(0).random(matrix.shape[1])
    copies = _numbered(pd.Series(np.where(projected == 0, np.nan, projected)))
    return copies if 2.0 ** min(matrix.shape[1], 64) > len(copies) > copies.max() + 1 else None


def _chance_of_a_tie(values: "pd.Series[Any]", number: bool) -> float:
    """That two unrelated rows agree in a column: as often as these do, and at least as its steps force."""
    counts = (values if number else values.astype("str")).value_counts(dropna=False).to_numpy()
    observed, least = (counts * (counts - 1)).sum() / max(len(values) * (len(values) - 1), 1), 1 / len(counts)
    if number and len(counts) > 2:
        cells = values.dropna().to_numpy(np.float64)
        step = precision_of(cells - cells.min()).step
        least = step / (np.ptp(cells) + step) if step else 0
    return float(max(observed, least))


def _numbered(values: "pd.Series[Any]") -> Positions:
    """A number for each value. A row without one gets a number of its own."""
    numbers = pd.factorize(values)[0].astype(np.int64)
    alone = numbers < 0
    numbers[alone] = numbers.max() + 1 + np.arange(alone.sum())
    return numbers


def _connected(links: list[Positions]) -> Positions:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(links[0])
    firsts = np.concatenate([np.unique(link, return_index=True)[1][link] for link in links])
    graph = coo_array(
        (np.ones(len(firsts), bool), (np.tile(np.arange(size), len(links)), firsts)), (size, size)
    )
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
