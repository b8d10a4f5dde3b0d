"""Levels, distances and stacked moments against their definitions."""

from functools import reduce

import numpy as np
import pytest
from makers import harsh
from scipy.stats import ks_2samp

import steelyard
from steelyard.statistics.distances import ks_distance
from steelyard.statistics.levels import Levels
from steelyard.statistics.moments import Moments, class_moments


@pytest.mark.parametrize("seed", range(10))
def test_levels_of_codes_and_of_values_group_alike(seed):
    random = np.random.default_rng(seed)
    codes, values = random.choice(random.integers(-1, 5, 3), 40), random.normal(size=(2, 40))
    for levels in (Levels.of_codes(codes), Levels.of(np.where(codes < 0, np.nan, codes))):
        names = np.nan_to_num(levels.names, nan=-1)
        assert names.tolist() == sorted(set(codes), key=lambda code: (code < 0, code))
        assert np.array_equal(names[levels.index], codes)
        assert np.array_equal(levels.low(values).T, [values[:, codes == name].min(axis=1) for name in names])


@pytest.mark.parametrize("seed", range(10))
def test_the_distance_of_many_columns_is_scipys_of_each(seed):
    random = np.random.default_rng(seed)
    before, after = (random.normal(size=(4, size)).round(seed % 3) for size in random.integers(2, 60, 2))
    weights = random.integers(1, 4, after.shape[1])
    wanted = ks_2samp(before, after.repeat(weights, axis=1), axis=1, method="asymp").statistic
    assert ks_distance(before, after, weights.astype(float)) == pytest.approx(wanted)


@pytest.mark.parametrize("seed", range(10))
def test_stacked_moments_are_each_class_and_pool_to_their_sum(seed):
    classes = class_moments(
        steelyard.balance(harsh(seed), "label", method="none", overlap="off")._run.dataset
    )
    stacked = Moments.stack(classes)
    np.testing.assert_allclose(stacked.centre, [one.centre for one in classes])
    np.testing.assert_allclose(stacked.variance, [one.variance for one in classes])
    np.testing.assert_allclose(stacked.pooled().variances, reduce(Moments.__add__, classes).variances)
