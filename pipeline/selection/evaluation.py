"""Score candidates on one fold."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..errors import DataError
from ..modeling import metrics, models
from ..modeling.decisions import fit_decision_rule
from ..modeling.folds import Examples, FoldData
from ..modeling.out_of_fold import model_out_of_fold
from ..settings import Model, Settings
from .candidates import Candidate

ScoreRow = dict[str, Any]


def evaluate(fold: FoldData, candidates: Sequence[Candidate], settings: Settings) -> list[ScoreRow]:
    """Return a row of scores for each candidate and model. Without test rows, only the check's verdicts."""
    lines: list[ScoreRow] = []
    unbalanced: dict[Model, Any] = {}  # no balancing and the tuned threshold share a fit
    for candidate in candidates:
        own = settings.changed(**candidate.changes)
        try:
            run = fold.balance(own)
        except DataError as error:
            lines.append({"candidate": candidate.name, "passed": False, "error": str(error)})
            continue
        line = {"candidate": candidate.name, "passed": run.fidelity.verdict.passed, "error": None}
        if not fold.test.any():
            lines.append(line)
            continue
        for model in dict.fromkeys(settings.compare.models):
            fitted = unbalanced if candidate.kind in ("plain", "tuned") else {}
            if model not in fitted:
                examples = fold.balanced(run, model)
                examples = _with_class_weights(examples) if candidate.kind == "weighted" else examples
                fitted[model] = models.fit(model, *examples, own)
            lines.append(line | {"model": model} | _scores(fold, fitted[model], model, candidate, own))
    return lines


def _with_class_weights(examples: Examples) -> Examples:
    """Reweight examples so that every class has the same total weight."""
    totals = np.bincount(examples.labels, examples.weights)
    return examples._replace(weights=examples.weights / np.where(totals, totals, 1)[examples.labels])


def _scores(
    fold: FoldData, estimator: Any, model: Model, candidate: Candidate, settings: Settings
) -> metrics.Scores:
    data, test = fold.data, fold.real(model).where(fold.test)
    positive = metrics.positive_class(settings.train.positive, data.classes, data.counts)
    ranks, decisions = models.outputs(estimator, test.matrix), None
    if candidate.kind == "tuned":
        real = fold.real(model).where(fold.run.dataset.labels >= 0)
        shares, inner = np.bincount(real.labels, real.weights), data.without(fold.test)
        predictions = partial(model_out_of_fold, inner, model, settings)
        tuned = fit_decision_rule(
            estimator, shares, shares, predictions, "tuned", positive, settings.compare.metric
        )
        decisions = None if tuned.defers else tuned.decisions(ranks)
    if decisions is None:
        likeliest = models.gives_probabilities(estimator)
        decisions = np.asarray(
            ranks.argmax(axis=1) if likeliest else estimator.predict(test.matrix), np.int32
        )
    return metrics.score(test.labels, decisions, ranks, test.weights, positive)
