"""Undersamplers. Each chooses which rows of a large class to keep."""

from collections.abc import Callable, Iterator

import numpy as np

from .._utils.arrays import Positions
from .._utils.random import keyed_generator
from ..neighbors.search import nearest, nearest_in
from ..preprocessing.dataset import EncodedDataset
from ..settings import CleanSettings
from .cleaning.borderline import smallest_class
from .counts import undersampled_counts
from .kmeans import cluster_centres
from .representative import representative_rows

Undersampler = Callable[[EncodedDataset, Positions, int], Iterator[Positions]]
ClassUndersampler = Callable[[EncodedDataset, int, int, np.random.Generator], Positions]
NEAR_MISS_NEIGHBOURS = 3
HARDNESS_NEIGHBOURS = 5


def near_miss(dataset: EncodedDataset, label: int, size: int, random: np.random.Generator) -> Positions:
    """NearMiss-1 (Mani and Zhang 2003): the rows closest to their 3 nearest of the smallest class."""
    rare = dataset.points(np.flatnonzero(dataset.labels == smallest_class(dataset)))
    k = min(NEAR_MISS_NEIGHBOURS, len(rare))
    among = dataset.labels == label
    parts = dataset.visit(
        lambda points, _: np.sqrt(nearest(points, rare, k).squared).sum(axis=1), among, "NearMiss"
    )
    return np.flatnonzero(among)[np.argsort(np.concatenate(list(parts)), kind="stable")[:size]]


def cluster_centroids(
    dataset: EncodedDataset, label: int, size: int, random: np.random.Generator
) -> Positions:
    """The real row nearest each of `size` K-means centres. Random rows make up for centres that share one."""
    among = dataset.labels == label
    centres = cluster_centres(dataset, among, size, random)
    chosen = np.unique(nearest_in(dataset.without(np.flatnonzero(~among)), centres, 1).index)
    among[chosen] = False
    return np.append(chosen, random.choice(np.flatnonzero(among), size - len(chosen), replace=False))


def hardness(dataset: EncodedDataset, label: int, size: int, random: np.random.Generator) -> Positions:
    """The easiest rows (Smith et al. 2014): those with the fewest other-class rows among their 5 nearest.

    Equally hard rows are taken in random order. So only as many rows are searched as it takes to find
    enough that have no such neighbour.
    """
    shuffled = random.permutation(np.flatnonzero(dataset.labels == label))
    k = HARDNESS_NEIGHBOURS
    others = np.empty(0, np.int64)
    k = min(k, int(dataset.counts.sum()) - 1)
    while (easy := int((others == 0).sum())) < size and len(others) < len(shuffled):
        wanted = int(1.1 * (size - easy) * (len(others) + 1) / (easy + 1)) + 64
        block = shuffled[len(others) :][:wanted]
        ordered = np.sort(block)
        found = nearest_in(dataset, dataset.points(ordered), k, ordered).index
        others = np.append(others, (dataset.labels[found] != label).sum(axis=1)[ordered.searchsorted(block)])
    return shuffled[np.argsort(others, kind="stable")[:size]]


def _class_by_class(choose: ClassUndersampler) -> Undersampler:
    def kept(dataset: EncodedDataset, sizes: Positions, seed: int) -> Iterator[Positions]:
        for label in np.flatnonzero(dataset.counts > sizes).tolist():
            yield choose(dataset, label, int(sizes[label]), keyed_generator(seed, "undersample", label))

    return kept


# Each with the reason that lineage gives for the rows that it drops.
UNDERSAMPLERS: dict[str, tuple[Undersampler, str]] = {
    "random": (representative_rows, "undersampled at random"),
    "near-miss": (_class_by_class(near_miss), "undersampled: far from the smallest class"),
    "cluster-centroids": (_class_by_class(cluster_centroids), "undersampled: nearest to no cluster's centre"),
    "hardness": (_class_by_class(hardness), "undersampled: not among the easiest rows"),
}


def undersample(dataset: EncodedDataset, clean: CleanSettings, seed: int) -> Positions:
    """Choose the rows to drop, to reach the `undersampled_counts`."""
    sizes = undersampled_counts(dataset.counts, clean.undersample)
    if (sizes == dataset.counts).all():
        return np.empty(0, np.int64)
    dropped = np.append(dataset.counts > sizes, False)[dataset.labels]
    for rows in UNDERSAMPLERS[clean.undersampler if dataset.width else "random"][0](dataset, sizes, seed):
        dropped[rows] = False
    return np.flatnonzero(dropped)
