"""Train on a release with and without balancing, score both models, and choose the one to serve."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve, roc_curve

from .._utils import progress, threads
from .._utils.arrays import Codes, Floats
from ..settings import NO_BALANCING, Settings
from ..statistics.row_record import RowRecord
from ..steps.layout import TrainingLayout
from .decisions import objective_text
from .guard import choose_model
from .history import TrainingHistory
from .intervals import DIGITS, Predicted, Truth, assess
from .metrics import ranked_classes
from .models import ModelSpec, take_out_of_bag_error
from .predictor import Predictor
from .refitting import refit
from .training_data import Calibrated, Tables, TrainingData

# ROC and precision-recall curves as small tables. With more than two classes, they are averaged.

POINTS = 201


def curves(
    model: str, labels: Codes, probabilities: Floats, weights: Floats, positive: int
) -> dict[str, pd.DataFrame]:
    """Return both curves of one model, each with at most POINTS points."""
    ranked = ranked_classes(labels, weights, probabilities.shape[1], positive)
    rocs = []
    precisions = []
    for label in ranked:
        given = labels == label, probabilities[:, label]
        rocs.append(roc_curve(*given, sample_weight=weights)[:2])
        precision, recall, _ = precision_recall_curve(*given, sample_weight=weights)
        precisions.append((recall[::-1], precision[::-1]))
    return {
        "roc": _table(model, rocs, ["false_positive_rate", "true_positive_rate"]),
        "precision_recall": _table(model, precisions, ["recall", "precision"]),
    }


def _table(model: str, lines: list[tuple[Floats, Floats]], names: list[str]) -> pd.DataFrame:
    if len(lines) == 1:
        line = np.column_stack(lines[0])
        # Even steps along the curve keep its steep parts.
        along = np.append(0, np.abs(np.diff(line, axis=0)).sum(axis=1).cumsum())
        steps = np.searchsorted(along, np.linspace(0, along[-1], POINTS))
        line = line if len(line) <= POINTS else line[np.unique(steps)]
    elif lines:
        grid = np.linspace(0, 1, POINTS)
        line = np.column_stack([grid, np.mean([np.interp(grid, *one) for one in lines], axis=0)])
    else:
        line = np.empty((0, 2))
    return pd.DataFrame(line.round(6), columns=names).assign(model=model)[["model", *names]]


OUT_OF_BAG = {"balanced": "oob_error_including_synthetic", "unbalanced": "oob_error"}
UNFAITHFUL_REFIT = (
    "The rows that were balanced for refitting miss the fidelity check, though the release passed."
)


@dataclass(frozen=True)
class Scored:
    """The scores and plots of both models, and the model to serve."""

    metrics: dict[str, Any]  # as in scores.json
    plots: dict[str, pd.DataFrame]  # "roc", "precision_recall", and "confusion" with a line per test row
    predictor: Predictor


def train_and_score(
    tables: Tables, layout: TrainingLayout, settings: Settings, record: RowRecord | None = None
) -> Scored:
    """Fit on the balanced rows and on the real ones, and score both models on the test rows, if any."""
    with threads.limit(settings.run.threads):
        return _train_and_score(tables, layout, settings, record)


def _train_and_score(
    tables: Tables, layout: TrainingLayout, settings: Settings, record: RowRecord | None
) -> Scored:
    model = ModelSpec.of(settings.train.model).suited_to_release(tables.unbalanced, layout, settings)
    data = TrainingData(tables, layout, settings, model.kind, record)
    scorer = data.scorer(settings)
    test = data.truth("test", scorer)
    settings_of = {"balanced": settings, "unbalanced": settings.changed(**NO_BALANCING)}
    models: dict[str, Calibrated] = {}
    extras: dict[str, dict[str, float | None]] = {}
    for name, rows in (("balanced", data.train), ("unbalanced", data.unbalanced)):
        with progress.waiting(f"Fitting the {name} model"):
            estimator = model.fit(rows, settings_of[name], data.validation, out_of_bag=True)
        extras[name] = {}
        if model.name == "forest":
            extras[name][OUT_OF_BAG[name]] = take_out_of_bag_error(estimator, rows.y)
        with progress.waiting(f"Trying the {name} model on held-out rows"):
            models[name] = data.calibrated(estimator, model, settings_of[name], rows)
            models[name].held_out()

    with progress.waiting("Scoring"):
        guard = choose_model(data, models, scorer, settings.train.threshold)
        if guard["tuned"]:
            models["unbalanced"] = models["unbalanced"].tuned()
            settings_of["unbalanced"] = settings_of["unbalanced"].changed(threshold="tuned")
        said = {name: Predicted(*one.predictor.read(tables.test)) for name, one in models.items()}
        scores = assess(test, said, scorer)
    for name, found in extras.items():
        found["threshold"] = models[name].predictor.threshold
        scores[name] |= {key: value and round(value, DIGITS) for key, value in found.items()}
    served = "balanced" if guard["outcome"] == "kept" else "unbalanced"
    predictor = models[served].predictor
    warnings = [predictor.decision_rule.shortfall]
    refitting = settings.train.refit and len(tables.test) + len(tables.validation) > 0
    if refitting:
        with progress.waiting("Refitting on all rows"):
            predictor, faithful = refit(predictor, tables, model, settings_of[served], scorer)
        predictor = TrainingHistory.of(settings, scorer.ordinary, _all_rows(record, tables)).attached_to(
            predictor
        )
        warnings = [predictor.decision_rule.shortfall, None if faithful else UNFAITHFUL_REFIT]

    facts = {
        "served": served,
        "model": model.name,
        "objective": objective_text(settings.train.threshold),
        "refit": refitting,
        "test_rows": len(test.labels),
        "weighted_by": next(map(str, layout.transform.named("weight")), None),
        "guard": guard,
        "warnings": list(filter(None, warnings)),
    }
    plots = _plots(test, said, served, layout.classes, scorer.positive)
    return Scored(facts | scores, plots, predictor)


def _all_rows(record: RowRecord | None, tables: Tables) -> RowRecord | None:
    """The record of the rows that a refitted model has seen. A release has none of a separate test table."""
    if record is None or len(record.only("test").rows) < len(tables.test):
        return None
    return record.only("train", "validation", "test")


def _plots(
    test: Truth, said: Mapping[str, Predicted], served: str, classes: list[Any], positive: int
) -> dict[str, pd.DataFrame]:
    lines = [
        curves(name, test.labels, one.probabilities, test.weights, positive) for name, one in said.items()
    ]
    plots = {key: pd.concat([line[key] for line in lines], ignore_index=True) for key in lines[0]}
    names = pd.Series(classes).to_numpy()
    plots["confusion"] = pd.DataFrame(
        {"actual": names[test.labels], "predicted": names[said[served].decisions]}
    )
    return plots
