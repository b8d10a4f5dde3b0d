"""Train on a release and score its test rows, beside the same model trained without balancing."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._utils import threads
from .._utils.arrays import Mask
from ..preprocessing.relations import number_values
from ..preprocessing.splitting import Splitter
from ..settings import NO_BALANCING, Settings
from ..steps.layout import TrainingLayout
from .curves import curves
from .intervals import intervals
from .metrics import Scores, brier
from .models import ModelSpec, take_out_of_bag_error
from .predictor import Predictor
from .training_data import Tables, TrainingData

OUT_OF_BAG = {"balanced": "oob_error_including_synthetic", "unbalanced": "oob_error"}
DIGITS = 6


@dataclass(frozen=True)
class Scored:
    """The scores and plots of both models, and the balanced model itself."""

    metrics: dict[str, Any]  # "balanced", "unbalanced", "intervals", and with over two classes "per_class"
    plots: dict[str, pd.DataFrame]  # "roc", "precision_recall", and "confusion" with a line per test row
    predictor: Predictor


def train_and_score(tables: Tables, layout: TrainingLayout, settings: Settings) -> Scored:
    """Fit on the balanced rows and on the real ones, and score both models on the test rows."""
    model = ModelSpec.of(settings.train.model)
    data = TrainingData(tables, layout, settings, model.kind)
    scorer, (_, labels, weights) = data.scorer(settings), data.test
    sides = {
        "balanced": (data.train, settings),
        "unbalanced": (data.unbalanced, settings.changed(**NO_BALANCING)),
    }
    predictors, extras = {}, {}
    for name, (rows, own) in sides.items():
        with threads.limit(settings.run.threads):
            estimator = model.fit(rows, own, data.validation, out_of_bag=True)
        extras[name] = (
            {OUT_OF_BAG[name]: take_out_of_bag_error(estimator, rows.y)} if model.name == "forest" else {}
        )
        predictors[name] = data.predictor(estimator, model, own, rows)
        extras[name]["threshold"] = predictors[name].decision_rule.effective_threshold(len(layout.classes))
    said = {name: predictor.read(tables.test) for name, predictor in predictors.items()}

    def score(rows: Mask) -> dict[str, Scores]:
        return {
            name: scorer.score(labels[rows], decisions[rows], probabilities[rows], weights[rows])
            | {"brier": brier(labels[rows], probabilities[rows], weights[rows])}
            for name, (probabilities, decisions) in said.items()
        }

    whole, groups = score(np.ones(len(labels), bool)), layout.transform.named("group")
    metrics: dict[str, Any] = {
        name: {key: value and round(value, DIGITS) for key, value in (whole[name] | extras[name]).items()}
        for name in sides
    }
    units = number_values(tables.test[groups[0]]) if groups else None
    metrics["intervals"] = intervals(score, whole, Splitter(labels, units))
    if len(layout.classes) > 2 and len(labels):
        by_class = {name: scorer.per_class(labels, *said[name][::-1], weights) for name in sides}
        metrics["per_class"] = {
            name: dict(zip(map(str, layout.classes), by_class[name], strict=True)) for name in sides
        }
    lines = [curves(name, labels, said[name][0], weights, scorer.positive) for name in sides]
    plots = {key: pd.concat([line[key] for line in lines], ignore_index=True) for key in lines[0]}
    names = pd.Series(layout.classes).to_numpy()
    plots["confusion"] = pd.DataFrame({"actual": names[labels], "predicted": names[said["balanced"][1]]})
    return Scored(metrics, plots, predictors["balanced"])
