import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score, specificity_score
from sklearn import metrics as reference

from steelyard.modeling.metrics import Scorer, brier
from steelyard.settings.values import Objective


def score(labels, decisions, ranks, weights, objective="g_mean"):
    scorer = Scorer(np.arange(ranks.shape[1], 0, -1), 1, Objective.parse(objective))
    return scorer.score(labels, decisions, ranks, weights)


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_scores_match_other_libraries(size, seed):
    random = np.random.default_rng(seed)
    y, weights = random.integers(size, size=200), random.random(200)
    p = random.dirichlet(np.ones(size), 200)
    said, own = p.argmax(axis=1), p[:, 1] if size == 2 else p
    how = {"average": "binary" if size == 2 else "macro", "sample_weight": weights}
    found = score(y, said, p, weights)
    if size == 2:
        assert found.pop("alert_rate") == pytest.approx(np.average(said, weights=weights))
    assert found == pytest.approx(
        {
            "accuracy": reference.accuracy_score(y, said, sample_weight=weights),
            "precision": reference.precision_score(y, said, **how),
            "recall": reference.recall_score(y, said, **how),
            "specificity": np.mean(
                [np.average(said[y != c] != c, weights=weights[y != c]) for c in range(size == 2, size)]
            ),
            "f_measure": reference.f1_score(y, said, **how),
            "g_mean": geometric_mean_score(y, said, sample_weight=weights),
            "roc_auc": reference.roc_auc_score(y, own, multi_class="ovr", sample_weight=weights),
            "average_precision": reference.average_precision_score(y, own, sample_weight=weights),
        }
    )
    assert score(y, said, p, np.ones(200))["specificity"] == pytest.approx(
        specificity_score(y, said, average=how["average"])
    )
    assert brier(y, p, weights) == pytest.approx(reference.brier_score_loss(y, own, sample_weight=weights))


def test_what_the_rows_cannot_tell_is_none():
    scores = score(np.zeros(4, int), np.array([0, 0, 0, 1]), np.full((4, 2), 0.5), np.ones(4))
    assert {name: value for name, value in scores.items() if value is not None} == {
        "accuracy": 0.75,
        "alert_rate": 0.25,
        "precision": 0,
        "specificity": 0.75,
    }


@pytest.mark.parametrize("size", [2, 3])
def test_a_miss_of_any_class_but_the_largest_has_the_cost(size):
    y, said = np.random.default_rng(0).integers(size, size=(2, 100))
    expected = np.mean(np.where(y == 0, 1, 20) * (y != said))
    assert score(y, said, np.eye(size)[said], np.ones(100), "cost:20")["cost"] == pytest.approx(expected)
