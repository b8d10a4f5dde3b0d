"""Condensing rules, which keep of each class only the rows that tell it from the smallest class."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Floats, Mask, Positions
from ..._utils.random import keyed_generator
from ...neighbors.distance import distances
from ...neighbors.search import nearest
from ...preprocessing.dataset import EncodedDataset
from ...preprocessing.rows import Points
from .borderline import smallest_class
from .editing import tomek_links
from .regions import Search

BLOCK_ROWS = 64  # taken in turn between two searches


def cnn(dataset: EncodedDataset, search: Search) -> Positions:
    """Condensed nearest neighbours (Hart 1968).

    Starting from one random row, go through the class in order. Keep a row unless a kept row of its class is
    nearer to it than every row of the smallest class.
    """
    deleted = []
    for positions, points, radius, start, covered in _classes_to_condense(dataset, search.seed):
        kept = np.arange(len(positions)) == start
        queue = np.flatnonzero(~covered & ~kept)
        while len(queue):
            block = queue[:BLOCK_ROWS]
            queue = queue[BLOCK_ROWS:]
            added = block[_keep_in_turn(points[block], radius[block])]
            kept[added] = True
            queue = queue[nearest(points[queue], points[added], 1).squared[:, 0] >= radius[queue]]
        deleted.append((positions[~kept], radius[~kept]))
    return _farthest_first(deleted)


def _keep_in_turn(points: Points, radius: Floats) -> Mask:
    """Which rows have no earlier kept row within their radius."""
    later, earlier = np.tril_indices(len(points), -1)
    covers = np.zeros((len(points), len(points)), bool)
    covers[earlier, later] = distances(points[later], points[earlier]) < radius[later]
    kept = np.ones(len(points), bool)
    for row in range(len(points)):
        if kept[row]:
            kept &= ~covers[row]
    return kept


def oss(dataset: EncodedDataset, search: Search) -> Positions:
    """One-sided selection (Kubat and Matwin 1997).

    Delete the rows that are nearer to one random row of their class than to the smallest class. Then delete
    the Tomek links among the rest.
    """
    redundant = _farthest_first(
        [
            (rows.positions[rows.covered], rows.radius[rows.covered])
            for rows in _classes_to_condense(dataset, search.seed)
        ]
    )
    links = tomek_links(dataset.without(redundant), search, [smallest_class(dataset)])
    return np.concatenate([links, redundant])


class _ClassRows(NamedTuple):
    positions: Positions
    points: Points
    radius: Floats  # each row's squared distance to the nearest row of the smallest class
    start: int  # the random row that is kept first
    covered: Mask  # the other rows that have it within their radius


def _classes_to_condense(dataset: EncodedDataset, seed: int) -> Iterator[_ClassRows]:
    spared = smallest_class(dataset)
    rare = dataset.points(np.flatnonzero(dataset.labels == spared))
    for label in (label for label in range(len(dataset.classes)) if label != spared):
        positions = np.flatnonzero(dataset.labels == label)
        points = dataset.points(positions)
        start = int(keyed_generator(seed, "condense", label).integers(len(positions)))
        radius = nearest(points, rare, 1).squared[:, 0]
        covered = distances(points, points[start : start + 1]) < radius
        covered[start] = False
        yield _ClassRows(positions, points, radius, start, covered)


def _farthest_first(parts: list[tuple[Positions, Floats]]) -> Positions:
    positions, radius = (np.concatenate(column) for column in zip(*parts, strict=True))
    return np.asarray(positions[np.argsort(-radius, kind="stable")])
