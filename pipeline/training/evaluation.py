"""Score candidates on one fold."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..arrays import tally
from ..errors import DataError
from ..settings import Model, Settings
from ..steps.check import check
from . import metrics, models
from .candidates import Candidate
from .decisions import decider
from .trial import Examples, Trial, held_outputs

Line = dict[str, Any]


def evaluate(trial: Trial, candidates: Sequence[Candidate], settings: Settings) -> list[Line]:
    """A line for each candidate and model. A trial without test rows gives verdicts alone."""
    lines: list[Line] = []
    unbalanced: dict[Model, Any] = {}  # no balancing and the tuned threshold share a fit
    for candidate in candidates:
        own = settings.changed(**candidate.changes)
        try:
            balanced = trial.balanced(own)
        except DataError as error:
            lines.append({"candidate": candidate.name, "passed": False, "error": str(error)})
            continue
        line = {"candidate": candidate.name, "passed": check(balanced, own).verdict.passed, "error": None}
        if not trial.held.any():
            lines.append(line)
            continue
        for model in dict.fromkeys(settings.compare.models):
            fitted = unbalanced if candidate.kind in ("plain", "tuned") else {}
            if model not in fitted:
                examples = trial.examples(balanced, model)
                examples = _weighted(examples) if candidate.kind == "weighted" else examples
                fitted[model] = models.fit(model, *examples, own)
            lines.append(line | {"model": model} | _scores(trial, fitted[model], model, candidate, own))
    return lines


def _weighted(examples: Examples) -> Examples:
    """Every class weighs the same in total."""
    totals = np.bincount(examples.labels, examples.weights)
    return examples._replace(weights=examples.weights / np.where(totals, totals, 1)[examples.labels])


def _scores(
    trial: Trial, estimator: Any, model: Model, candidate: Candidate, settings: Settings
) -> metrics.Scores:
    data, test = trial.data, trial.real(model).where(trial.held)
    counts = tally(data.labels, len(data.classes))
    positive = metrics.positive_class(settings.train.positive, data.classes, counts)
    ranks, decisions = models.outputs(estimator, test.matrix), None
    if candidate.kind == "tuned":
        real = trial.real(model).where(trial.training.source.labels >= 0)
        shares, inner = np.bincount(real.labels, real.weights), trial.training.source.labels
        tuned = decider(
            estimator,
            shares,
            shares,
            lambda: held_outputs(replace(data, labels=inner, ranges={}), model, settings),
            "tuned",
            positive,
            settings.compare.metric,
        )
        decisions = None if tuned.defers else tuned.decisions(ranks)
    if decisions is None:
        likeliest = models.gives_probabilities(estimator)
        decisions = np.asarray(
            ranks.argmax(axis=1) if likeliest else estimator.predict(test.matrix), np.int32
        )
    return metrics.score(test.labels, decisions, ranks, test.weights, positive)
