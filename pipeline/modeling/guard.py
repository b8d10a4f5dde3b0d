"""Choose the model to serve: the balanced one, unless held-out real rows show that balancing did harm.

The test rows take no part, so their scores stay honest whichever model is chosen.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils.arrays import Floats
from .intervals import Predicted, assess
from .metric_names import clear_gain, judged_by, ranking_loss
from .metrics import Scorer
from .training_data import Calibrated, TrainingData


def choose_model(
    data: TrainingData, models: Mapping[str, Calibrated], scorer: Scorer, threshold: str | float
) -> dict[str, Any]:
    """Judge the "balanced" model against the "unbalanced" one, and return the evidence as plain data.

    `outcome` is "kept" if the balanced model is to be served, and otherwise "worse" or "flags nothing".

    At its own threshold an unbalanced model flags so few rows that even a useless rival has a higher G-mean.
    So if no `threshold` is asked for, the balanced model must also hold its own with both at their best
    thresholds. `tuned` says that the unbalanced model is then to be served at that one.
    """
    found = _judge(data, models, scorer)
    if threshold == "balanced" and found["outcome"] == "kept":
        at_their_best = _judge(data, {name: model.tuned() for name, model in models.items()}, scorer)
        if at_their_best["outcome"] == "worse":
            found = at_their_best
    return found | {"tuned": threshold == "balanced" and found["outcome"] != "kept"}


def _judge(data: TrainingData, models: Mapping[str, Calibrated], scorer: Scorer) -> dict[str, Any]:
    rows = models["balanced"].held_out().positions
    assert rows is not None
    truth = data.truth(data.held_out_from, scorer).where(rows)
    said = {name: _decided(model, model.held_out().outputs, truth.amounts) for name, model in models.items()}
    found = assess(truth, said, scorer)
    score = judged_by(scorer.objective.name)
    difference = found["intervals"]["difference"][score]
    outcome = "kept"
    if _flags_nothing(data, models["balanced"], said["balanced"], scorer):
        outcome = "flags nothing"
    elif clear_gain(difference, score) < 0:
        outcome = "worse"
    return {
        "outcome": outcome,
        "judged_on": "validation" if data.held_out_from == "validation" else "out-of-fold",
        "rows": len(rows),
        "balanced": found["balanced"][score],
        "unbalanced": found["unbalanced"][score],
        "difference": difference,
        "roc_auc_lost": ranking_loss(found),
    }


def _decided(model: Calibrated, outputs: Floats, amounts: Floats | None) -> Predicted:
    rule = model.predictor.decision_rule
    decisions = outputs.argmax(axis=1).astype(np.int32) if rule.defers else rule.decisions(outputs, amounts)
    return Predicted(rule.probabilities(outputs), decisions)


def _flags_nothing(data: TrainingData, model: Calibrated, held_out: Predicted, scorer: Scorer) -> bool:
    """Whether the model flags no held-out row, or, where other fits predicted those, no training row."""
    if len(held_out.decisions) and (held_out.decisions == scorer.ordinary).all():
        return True
    if data.held_out_from == "validation" or scorer.objective.column is not None:
        return False
    return bool((_decided(model, model.on_training_rows(), None).decisions == scorer.ordinary).all())
