"""Fit a model again on all of a release's real rows, once its scores are known: `train.refit`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._utils.arrays import Floats, Positions
from ..blocks.frames import concat_frames, to_memory
from ..preprocessing.transform import Transform
from ..sampling.counts import scale_counts
from ..settings import Settings
from ..validation.labels import labels_among
from .calibration import OutOfFoldPredictions
from .decisions import fit_decision_rule
from .features import Examples, Features
from .folds import FoldData
from .metrics import Scorer, amounts_in
from .models import ModelSpec
from .out_of_fold import inner_folds, out_of_fold
from .predictor import Predictor
from .protocols import outputs
from .training_data import Tables, priors_of, validate_released


def refit(
    scored: Predictor, tables: Tables, model: ModelSpec, settings: Settings, scorer: Scorer
) -> tuple[Predictor, bool]:
    """Return the new model, and whether its training rows passed the fidelity check.

    The training, validation and test rows are balanced together. If the held-out rows were only appended,
    the newest rare rows would count for a fraction of the older ones, which have synthetic relatives.
    It is calibrated out of fold, as a fit without early stopping can have outputs on another scale.
    """
    real, units = _all_real_rows(tables)
    data = validate_released(real, units, scored.layout, settings)
    settings = scale_counts(settings, data.classes, scorer.counts, data.counts)
    run = FoldData(data).balance(settings)

    transform = _with_new_categories(scored.layout.transform, run.transform)
    layout = replace(scored.layout, transform=transform)
    features = Features.fit(real, transform, layout.normalized)

    def examples(frame: pd.DataFrame) -> Examples:
        labels = labels_among(frame[transform.target], layout.classes, "a table", "the release")
        return features.examples(frame, labels, model.kind)

    def predict(fold: FoldData) -> Floats:
        rows = fold.balanced(fold.balance(settings), model.kind)
        fitted = model.refit(scored.estimator, rows, settings)
        return outputs(fitted, fold.real(model.kind).where(fold.test).X)

    def held_out() -> OutOfFoldPredictions:
        found = out_of_fold(predict, data, inner_folds(data, settings.seed), real_rows.weights)
        amounts = amounts_in(real, scorer.objective.column, transform if layout.normalized else None)
        return (
            found
            if amounts is None or found.positions is None
            else found._replace(amounts=amounts[found.positions])
        )

    real_rows = examples(real)
    new = to_memory(run.oversampled.synthetic)
    new_rows = examples(transform.normalized(new) if layout.normalized else new)
    balanced = real_rows.followed_by(new_rows).where(run.kept)
    estimator = model.refit(scored.estimator, balanced, settings)
    rule = fit_decision_rule(
        priors_of(estimator, real_rows, balanced),
        held_out,
        settings.train.threshold,
        scorer,
        on_training_rows=lambda: outputs(estimator, real_rows.X),
    )
    refitted = replace(scored, estimator=estimator, features=features, decision_rule=rule, layout=layout)
    return refitted, not len(new) or run.fidelity.verdict.passed


def _all_real_rows(tables: Tables) -> tuple[pd.DataFrame, Positions]:
    """The rows, and a number that related ones share. Rows whose relations are unknown each stand alone."""
    frames: list[pd.DataFrame] = []
    units = []
    for name in ("unbalanced", "validation", "test"):
        frame: pd.DataFrame = getattr(tables, name)
        if len(frame):
            known = tables.units(name)
            alone = -1 - sum(map(len, frames)) - np.arange(len(frame))
            units.append(alone if known is None else known)
            frames.append(frame)
    return concat_frames(frames).reset_index(drop=True), np.concatenate(units)


def _with_new_categories(released: Transform, of_all_rows: Transform) -> Transform:
    """The release's scaling, so that the model still reads its tables, with the categories of all rows."""
    found = {item.name: item for item in of_all_rows.columns if item.role == "categorical"}
    columns = []
    for item in released.columns:
        if item.name in found:
            item = replace(item, levels=found[item.name].levels, missing=found[item.name].missing)
        columns.append(item)
    return replace(released, columns=tuple(columns))
