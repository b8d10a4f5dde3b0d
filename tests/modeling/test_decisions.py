import numpy as np
import pytest
from scipy.special import expit

from steelyard.modeling.calibration import OutOfFoldPredictions, calibrate
from steelyard.modeling.decisions import best_threshold
from steelyard.modeling.metrics import score_decisions


@pytest.mark.parametrize("metric", ["g_mean", "f_measure"])
@pytest.mark.parametrize("seed", range(5))
def test_no_cut_beats_the_best(metric, seed):
    random = np.random.default_rng(seed)
    p, weights = random.random(60).round(1), random.random(60)
    labels = (random.random(60) < p / 2).astype(int)

    def merit(cut):
        return score_decisions(labels, 1 * (p >= cut), weights, 2, 1)[metric]

    cut = best_threshold(OutOfFoldPredictions(np.column_stack([1 - p, p]), labels, weights), 1, metric)
    assert merit(cut) == pytest.approx(max(map(merit, p)))


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(0)
    logits = random.normal(-3, 1.5, 50_000)
    labels, said = (random.random(50_000) < expit(logits)).astype(int), expit(logits / 2 + 1.5)
    held = OutOfFoldPredictions(np.column_stack([1 - said, said]), labels, np.ones(50_000))
    assert np.abs(calibrate(held, np.zeros(2), False)(held.outputs)[:, 1] - expit(logits)).mean() < 0.005


def test_calibration_keeps_the_order_even_of_a_useless_model():
    said = np.linspace(0, 1, 101)
    held = OutOfFoldPredictions(np.column_stack([1 - said, said]), (said < 0.2).astype(int), np.ones(101))
    assert (np.diff(calibrate(held, np.zeros(2), False)(held.outputs)[:, 1]) > 0).all()
