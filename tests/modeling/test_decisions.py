import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score, make_scorer

from steelyard.modeling.calibration import OutOfFoldPredictions, calibrate
from steelyard.modeling.metrics import RowCost, Scorer
from steelyard.modeling.thresholds import best_threshold, cheapest_threshold, precise_threshold
from steelyard.settings.values import GivenScorer, Objective


def scorer(objective, size=2):
    return Scorer(np.arange(size, 0, -1), 1, Objective.parse(objective))


def drawn(seed, rows=60, decimals=1):
    random = np.random.default_rng(seed)
    p, weights = random.random(rows).round(decimals), random.random(rows)
    return OutOfFoldPredictions(
        np.column_stack([1 - p, p]), (random.random(rows) < p / 2).astype(int), weights
    )


@pytest.mark.parametrize("metric", ["g_mean", "f_measure", "cost:4", "cost:20/5"])
@pytest.mark.parametrize("seed", range(5))
def test_no_threshold_beats_the_best(metric, seed):
    rows, judge = drawn(seed), scorer(metric)

    def merit(threshold):
        scores = judge.score_decisions(rows.labels, 1 * (rows.outputs[:, 1] >= threshold), rows.weights)
        return -scores["cost"] if "cost" in scores else scores[metric]

    assert merit(best_threshold(rows, judge)) == pytest.approx(max(map(merit, rows.outputs[:, 1])))


@pytest.mark.parametrize("seed", range(5))
def test_recall_at_a_precision_and_precision_at_the_top_by_brute_force(seed):
    rows = drawn(seed, 200, 9)._replace(weights=np.ones(200))
    p, y = rows.outputs[:, 1], rows.labels
    best = max(y[p >= t].sum() / y.sum() for t in p if y[p >= t].mean() >= 0.4)
    wanted, top = scorer("recall_at_precision:0.4"), scorer("precision_at_top:0.1")
    threshold, shortfall = precise_threshold(rows, wanted)
    assert shortfall or y[p >= threshold].mean() > 0.4
    assert wanted.score(y, y, rows.outputs, rows.weights)["recall_at_precision"] == pytest.approx(best)
    assert (p >= best_threshold(rows, top)).sum() == 20
    assert top.score(y, y, rows.outputs, rows.weights)["precision_at_top"] == pytest.approx(
        y[np.argsort(-p)[:20]].mean()
    )


@pytest.mark.parametrize("metric", ["f1", GivenScorer(make_scorer(f1_score, pos_label="bad"))])
def test_a_scorer_of_scikit_learns_sets_the_threshold_as_our_own_measure_does(metric):
    rows = drawn(0)
    rows = rows._replace(outputs=rows.outputs[:, ::-1], labels=1 - rows.labels)
    theirs, ours = (
        Scorer.of(["bad", "good"], np.array([1, 2]), None, Objective.parse(one))
        for one in (metric, "f_measure")
    )
    assert best_threshold(rows, theirs) == best_threshold(rows, ours)
    scores = theirs.score(rows.labels, rows.outputs.argmax(axis=1), rows.outputs, rows.weights)
    assert scores["scorer"] == pytest.approx(scores["f_measure"])


def test_a_cost_by_row_takes_an_empty_amount_as_typical_and_a_refund_as_nothing():
    rule = RowCost("amount", alarm=5, ordinary=0, typical=60)
    probabilities = np.array([[0.9, 0.1]] * 4 + [[0.0, 1.0]])
    assert rule.decisions(probabilities, np.array([44, 46, np.nan, -500, -500])).tolist() == [0, 1, 1, 0, 0]


def test_the_cheapest_threshold_is_where_the_real_probability_pays_for_a_false_alarm():
    random = np.random.default_rng(0)
    logits = random.normal(-3, 1.5, 50_000)
    labels, said = (random.random(50_000) < expit(logits)).astype(int), expit(logits / 2 + 1.5)
    rows = OutOfFoldPredictions(np.column_stack([1 - said, said]), labels, np.ones(50_000))
    expected = expit(np.log(1 / 20) / 2 + 1.5)
    assert cheapest_threshold(rows, scorer("cost:20"), calibrated=False) == pytest.approx(expected, abs=0.01)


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
