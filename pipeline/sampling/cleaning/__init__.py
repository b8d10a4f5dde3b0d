"""Cleaning rules. Each returns the rows that it would delete, the most deserving first."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._utils.arrays import Positions
from ...preprocessing.dataset import EncodedDataset
from ...settings import CleanSettings
from .condensing import cnn, oss
from .editing import allknn, enn, ncr, renn, tomek
from .regions import Search, count_regions
from .xie import xie


class CleaningRule(NamedTuple):
    """A rule, its usual number of neighbours, and the reason that lineage gives for its deletions."""

    find: Callable[[EncodedDataset, Search], Positions]
    neighbours: int
    reason: str


DISAGREES = "overlap: one of its nearest rows is of another class"
CLEANING_RULES = {
    "xie": CleaningRule(xie, 5, "overlap: its nearest rows are all of other classes"),
    "tomek": CleaningRule(tomek, 1, "overlap: in a Tomek link"),
    "enn": CleaningRule(enn, 3, DISAGREES),
    "renn": CleaningRule(renn, 3, DISAGREES),
    "allknn": CleaningRule(allknn, 3, DISAGREES),
    "ncr": CleaningRule(ncr, 3, "overlap: outvoted by its nearest rows, or near a rare row that is"),
    "oss": CleaningRule(oss, 1, "redundant, or in a Tomek link"),
    "cnn": CleaningRule(cnn, 1, "redundant: a kept row of its class is nearer than any rare row"),
}


def find_overlap(dataset: EncodedDataset, clean: CleanSettings, seed: int) -> tuple[Positions, list[str]]:
    """Return the rows to delete, in the rule's order and within `max_deleted`, and notes."""
    if not dataset.width:  # no row is nearer than another
        return np.empty(0, np.int64), []
    rule = CLEANING_RULES[clean.rule]
    k = min(clean.neighbours or rule.neighbours, int(dataset.counts.sum()) - 1)
    ranked = rule.find(dataset, Search(k, seed, count_regions(dataset.counts, clean.exact)))
    caps = np.clip(np.floor(clean.max_deleted * dataset.counts + 1e-9), 0, np.maximum(dataset.counts - 2, 0))
    wanted = np.bincount(dataset.labels[ranked], minlength=len(caps))
    notes = [
        f"Class {name!r}: the cap (max_deleted) allows deleting {int(cap):,} of {count:,} overlapping rows."
        for name, count, cap in zip(dataset.classes, wanted, caps, strict=True)
        if count > cap
    ]
    return first_of_each_class(ranked, dataset, caps.astype(np.int64)), notes


def first_of_each_class(ranked: Positions, dataset: EncodedDataset, most: Positions) -> Positions:
    """Keep the first `most[c]` of the ranked rows of each class c."""
    labels = dataset.labels[ranked]
    keep = np.zeros(len(ranked), bool)
    for label, count in enumerate(most):
        keep[np.flatnonzero(labels == label)[:count]] = True
    return ranked[keep]
