"""What planning does to save time and memory changes no row."""

import numpy as np
import pandas as pd
import pytest
from makers import harsh
from scipy.sparse import csr_array

import steelyard
from steelyard._utils import threads
from steelyard.sampling import redrawing


def test_builders_that_are_made_again_give_the_same_rows_and_notes(monkeypatch):
    def results():
        return [steelyard.balance(harsh(seed), "label", method="adasyn", enforce=False) for seed in range(8)]

    monkeypatch.setattr(redrawing, "HELD_CELLS", np.inf)
    kept = results()
    monkeypatch.setattr(redrawing, "HELD_CELLS", 0)
    for one, other in zip(kept, results(), strict=True):
        pd.testing.assert_frame_equal(one.table, other.table, check_exact=True)
        assert one._run.oversampled.notes == other._run.oversampled.notes
    assert any("to pass the check" in note for one in kept for note in one._run.oversampled.notes)


@pytest.mark.parametrize("seed", range(4))
def test_columns_on_threads_give_the_same_rows(seed, monkeypatch):
    alone = steelyard.balance(harsh(seed), "label", enforce=False, threads=1).table
    monkeypatch.setattr(threads, "MIN_CELLS_FOR_THREADS", 0)
    shared = steelyard.balance(harsh(seed), "label", enforce=False, threads=3).table
    pd.testing.assert_frame_equal(alone, shared, check_exact=True)


@pytest.mark.parametrize("method", ["none", "smote", "kernel"])
@pytest.mark.parametrize("in_order", [True, False])
def test_a_sparse_result_leaves_its_input_alone(method, in_order):
    random = np.random.default_rng(0)
    columns = np.tile([0, 2, 3] if in_order else [3, 0, 0], 90)
    X = csr_array((random.lognormal(size=270), columns, np.arange(0, 271, 3)), (90, 4))
    before = X.data.copy(), X.indices.copy()
    found = steelyard.Balancer(method, overlap="off", enforce=False).fit_resample(X, np.arange(90) < 20)[0]
    found.data[:], found.indices[:] = 0, 0
    assert np.array_equal((X.data, X.indices), before)


@pytest.mark.parametrize("seed", range(3))
def test_many_small_classes_with_one_centre_need_few_attempts(seed):
    random = np.random.default_rng(seed)
    shares = np.linspace(1, 4, 30)
    table = pd.DataFrame(random.lognormal(size=(3000, 10)))
    table["label"] = [f"c{label}" for label in random.choice(30, 3000, p=shares / shares.sum())]
    report = steelyard.balance(table, "label").report
    assert report["attempts"] <= 3
