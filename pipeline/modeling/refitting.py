"""Fit a model again on all of a release's real rows, once its scores are known: `train.refit`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..blocks.frames import concat_frames, to_memory
from ..preprocessing.transform import Transform
from ..sampling.counts import scale_counts
from ..settings import Settings
from ..validation.labels import labels_among
from .calibration import OutOfFoldPredictions
from .decisions import fit_decision_rule
from .features import Examples, Features
from .folds import FoldData
from .metrics import Scorer
from .models import ModelSpec
from .predictor import Predictor
from .protocols import outputs
from .training_data import Tables, priors_of, validate_released


def refit(
    scored: Predictor,
    held_out: OutOfFoldPredictions,
    tables: Tables,
    model: ModelSpec,
    settings: Settings,
    scorer: Scorer,
) -> tuple[Predictor, bool]:
    """Return the new model, and whether its training rows passed the fidelity check.

    The training, validation and test rows are balanced together. If the held-out rows were only appended,
    the newest rare rows would count for a fraction of the older ones, which have synthetic relatives.
    `held_out` has the scored model's outputs for rows that it did not see, and calibrates the new one.
    """
    real = concat_frames([rows for rows in (tables.unbalanced, tables.validation, tables.test) if len(rows)])
    data = validate_released(real.reset_index(drop=True), scored.layout, settings)
    run = FoldData(data).balance(scale_counts(settings, data.classes, scorer.counts, data.counts))

    transform = _with_new_categories(scored.layout.transform, run.transform)
    layout = replace(scored.layout, transform=transform)
    features = Features.fit(real, transform, layout.normalized)

    def examples(frame: pd.DataFrame) -> Examples:
        labels = labels_among(frame[transform.target], layout.classes, "a table", "the release")
        return features.examples(frame, labels, model.kind)

    real_rows = examples(real)
    new = to_memory(run.oversampled.synthetic)
    balanced = real_rows.followed_by(examples(transform.normalized(new) if layout.normalized else new))
    balanced = balanced.where(run.kept)
    estimator = model.refit(scored.estimator, balanced, settings)
    rule = fit_decision_rule(
        priors_of(estimator, real_rows, balanced),
        lambda: held_out,
        settings.train.threshold,
        scorer,
        on_training_rows=lambda: outputs(estimator, real_rows.X),
    )
    refitted = replace(scored, estimator=estimator, features=features, decision_rule=rule, layout=layout)
    return refitted, not np.size(run.oversampled.labels) or run.fidelity.verdict.passed


def _with_new_categories(released: Transform, of_all_rows: Transform) -> Transform:
    """The release's scaling, so that the model still reads its tables, with the categories of all rows."""
    found = {item.name: item for item in of_all_rows.columns if item.role == "categorical"}
    columns = (
        replace(item, levels=found[item.name].levels, missing=found[item.name].missing)
        if item.name in found
        else item
        for item in released.columns
    )
    return replace(released, columns=tuple(columns))
