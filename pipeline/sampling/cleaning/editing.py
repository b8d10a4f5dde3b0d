"""Editing rules, which delete rows that disagree with their neighbours.

The smallest class loses none, unless all classes are of one size, as they are after oversampling.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..._utils.arrays import Codes, Positions
from ...preprocessing.dataset import EncodedDataset
from .borderline import find_borderline_rows, spared_classes
from .regions import Search

MOST_ROUNDS = 100


def tomek(dataset: EncodedDataset, search: Search) -> Positions:
    """Tomek 1976: delete rows of different classes that are each other's nearest."""
    return tomek_links(dataset, search, spared_classes(dataset))


def tomek_links(dataset: EncodedDataset, search: Search, spared: Sequence[int]) -> Positions:
    """The rows in a Tomek link, except those of the `spared` classes."""
    found = find_borderline_rows(dataset, replace(search, k=1), needed=1)
    partner = found.neighbours.index[:, 0]
    slot = np.minimum(np.searchsorted(found.positions, partner), len(partner) - 1)
    mutual = (found.positions[slot] == partner) & (partner[slot] == found.positions)
    return found.ranked(mutual & found.other_class[:, 0] & ~np.isin(dataset.labels[found.positions], spared))


def enn(dataset: EncodedDataset, search: Search) -> Positions:
    """After Wilson 1972: delete a row if any of its k nearest is of another class."""
    return _edit(dataset, search, [search.k])


def renn(dataset: EncodedDataset, search: Search) -> Positions:
    """Repeated `enn` (Tomek 1976): edit what is left, until a round deletes nothing."""
    return _edit(dataset, search, [search.k] * MOST_ROUNDS, until_stable=True)


def allknn(dataset: EncodedDataset, search: Search) -> Positions:
    """All-KNN (Tomek 1976): apply `enn` with 1 neighbour, then with 2 to what is left, and so on up to k."""
    return _edit(dataset, search, range(1, search.k + 1))


def _edit(
    dataset: EncodedDataset, search: Search, sizes: Iterable[int], until_stable: bool = False
) -> Positions:
    """Edit once for each number of neighbours. It stops once a class has become smaller than the smallest."""
    spared = spared_classes(dataset)
    smallest = dataset.counts.min()
    deleted = []
    for k in sizes:
        this_round = replace(search, k=min(k, int(dataset.counts.sum()) - 1))
        found = find_borderline_rows(dataset, this_round, needed=1, skip=spared)
        deleted.append(found.ranked(np.asarray(found.other_class.any(axis=1))))
        dataset = dataset.without(deleted[-1])
        if dataset.counts.min() < smallest or (until_stable and not len(deleted[-1])):
            break
    return np.concatenate(deleted)


def ncr(dataset: EncodedDataset, search: Search) -> Positions:
    """The neighbourhood cleaning rule (Laurikkala 2001).

    It deletes a row that its k nearest outvote, and the k nearest of each outvoted row of the smallest class.
    As in imbalanced-learn, such a row has a vote itself, in place of its farthest neighbour.
    """
    spared = spared_classes(dataset)
    found = find_borderline_rows(dataset, search, needed=(search.k + 1) // 2)
    own = dataset.labels[found.positions]
    votes = np.where(found.other_class, dataset.labels[found.neighbours.index], own[:, None])
    rare = np.isin(own, spared)
    votes[rare, -1] = own[rare]
    outvoted = _commonest(votes) != own
    around = found.neighbours.index[found.other_class & (outvoted & rare)[:, None]]
    ranked = np.concatenate(
        [found.ranked(outvoted & ~rare), around[~np.isin(dataset.labels[around], spared)]]
    )
    return ranked[np.sort(np.unique(ranked, return_index=True)[1])]


def _commonest(votes: Codes) -> Codes:
    """Each row's commonest value. A tie goes to the lowest."""
    votes = np.sort(votes, axis=1)
    support = np.column_stack([(votes == column[:, None]).sum(axis=1) for column in votes.T])
    return np.asarray(votes[np.arange(len(votes)), support.argmax(axis=1)])
