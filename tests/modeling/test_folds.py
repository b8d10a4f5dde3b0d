import numpy as np
import pytest

from steelyard.modeling.folds import folds_of
from steelyard.preprocessing.splitting import Splitter


def held_out(labels, groups, count, seed, repeat=0):
    return [fold.test for fold in folds_of(Splitter(labels, groups), count, seed, repeat + 1)[repeat]]


@pytest.mark.parametrize("seed", range(10))
def test_folds_partition_the_rows_evenly_by_class(seed):
    labels = np.random.default_rng(seed).choice([-1, 0, 1, 2], 300, p=[0.1, 0.1, 0.7, 0.1])
    masks = held_out(labels, None, 5, seed)
    assert np.array_equal(np.sum(masks, axis=0), labels >= 0)
    assert np.ptp([np.bincount(labels[mask]) for mask in masks], axis=0).max() <= 1
    assert not np.array_equal(masks, held_out(labels, None, 5, seed, repeat=1))


@pytest.mark.parametrize("seed", range(30))
def test_groups_stay_whole_and_every_class_can_still_grow(seed):
    random = np.random.default_rng(seed)
    labels = np.repeat([0, 1, 2], [60, random.integers(2, 9), 12])
    groups = random.integers(15, size=len(labels))
    masks = held_out(labels, groups, 4, seed)
    assert masks
    for mask in masks:
        assert not set(groups[mask]) & set(groups[~mask])
        assert np.bincount(labels[~mask], minlength=3).min() >= 2
