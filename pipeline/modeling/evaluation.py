"""Score a saved model on raw labelled rows, alone or against another: `steelyard evaluate`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._utils import progress
from .._utils.arrays import Codes, Positions
from ..blocks.frames import as_floats
from ..blocks.table import Table
from ..errors import DataError, SettingsError, listing
from ..io.names import find_column
from ..io.open_table import Input
from ..preprocessing.relations import Relations
from ..settings.values import MEASURES, OBJECTIVES, Objective
from ..validation.labels import labels_among, plain_value, sort_values
from ..validation.times import dates_of, late_label_notes, read_timeline
from ..validation.validated import Validated
from .features import weights_of
from .history import TrainingHistory
from .intervals import Predicted, Truth, assess
from .metric_names import clear_gain, judged_by
from .metrics import Scorer, amounts_in
from .predictor import Predictor
from .scored_rows import AGAINST, MODEL, RowOptions, ScoredRows

# Divide rows by a column into few enough segments to score each: `evaluate --by`.

MOST_SEGMENTS = 30
BANDS = 5  # of equal size, for a quantity
EMPTY = "(empty)"


def segments_of(values: "pd.Series[Any]", categorical: bool) -> dict[str, Positions]:
    """The positions of each segment's rows, by its name.

    Each value is a segment, unless there are too many. Dates then go by month, numbers by fifths, and the
    rarest categories together.
    """
    values = values.reset_index(drop=True)
    present = values.dropna()
    if present.nunique() > MOST_SEGMENTS:
        dates = None if categorical else dates_of(present)
        if dates is not None:
            has_zone = isinstance(present.dtype, pd.DatetimeTZDtype)  # its months are then those of that zone
            present = _periods(present.dt.tz_localize(None) if has_zone else dates)
        elif present.dtype.kind in "iuf" and not categorical:
            return _bands(present) | _empty(values)
    rows = {
        plain_value(value): found.to_numpy()
        for value, found in present.groupby(present, observed=True).groups.items()
    }
    largest = sorted(rows, key=lambda value: -len(rows[value]))
    segments = {str(value): rows[value] for value in sort_values(set(largest[:MOST_SEGMENTS]))}
    if others := largest[MOST_SEGMENTS:]:
        segments[f"({len(others):,} others)"] = np.sort(np.concatenate([rows[value] for value in others]))
    return segments | _empty(values)


def _empty(values: "pd.Series[Any]") -> dict[str, Positions]:
    return {EMPTY: np.flatnonzero(values.isna())} if values.hasnans else {}


def _periods(dates: "pd.Series[Any]") -> "pd.Series[Any]":
    """Name each date's month. Within a single month it is the week, and over many months the year."""
    months = dates.dt.to_period("M")
    if months.nunique() == 1:
        return pd.Series("week of " + dates.dt.to_period("W").dt.start_time.astype(str))
    if months.nunique() > MOST_SEGMENTS:
        return pd.Series(dates.dt.year.astype(str))
    return pd.Series(months.astype(str))


def _bands(values: "pd.Series[Any]") -> dict[str, Positions]:
    numbers = as_floats(values)
    band = np.searchsorted(np.quantile(numbers, np.arange(1, BANDS) / BANDS, method="lower"), numbers)
    bands = {}
    for number in np.unique(band):
        own = numbers[band == number]
        name = f"{own.min():.10g}" if own.min() == own.max() else f"{own.min():.10g} to {own.max():.10g}"
        bands[name] = values.index[band == number].to_numpy()
    return bands


def evaluate_models(
    models: Mapping[str, Predictor], source: Input, by: Any, metric: str | None, options: RowOptions
) -> dict[str, Any]:
    """Score the MODEL, and the one it is judged AGAINST if any, on the same rows. Return plain data."""
    model = models[MODEL]
    transform = model.layout.transform
    history = TrainingHistory.read_from(model)
    objective = metric or history.objective
    scorer = _scorer(model, history, objective)
    if AGAINST in models and set(model.classes) != set(models[AGAINST].classes):
        raise SettingsError(
            f"The models cannot be compared: one has the classes {listing(model.classes)}, and the other "
            f"{listing(models[AGAINST].classes)}."
        )
    with progress.waiting("Reading the rows"):
        rows = ScoredRows(models, source, options)
        truth = _truth(rows, model, history, scorer.objective)
        segments = {}
        if by is not None:
            values = rows.column(by, "by")
            by = str(values.name)
            segments = segments_of(values, values.name in transform.named("categorical", "group", "id"))
    with progress.waiting("Scoring"):
        said = {name: _predicted(one, rows.frames[name], model.classes) for name, one in models.items()}
        scores = _assessed(truth, said, scorer)
    by_segment = []
    for name, own in progress.track(iter(segments.items()), len(segments), "Scoring segments"):
        found = _assessed(truth.where(own), {side: one.where(own) for side, one in said.items()}, scorer)
        by_segment.append({"segment": name, **found})
    return {
        "table": rows.name,
        "objective": objective,
        "worse": _is_worse(scores, scorer.objective) if AGAINST in models else None,
        "left_out": dict(rows.left_out),
        "weighted_by": next((str(name) for name in transform.named("weight") if name in rows.frame), None),
        "warnings": rows.warnings + _late_labels(rows, truth.labels, model.classes, history),
        **scores,
        "by": by,
        "segments": by_segment,
    }


def _scorer(model: Predictor, history: TrainingHistory, metric: str) -> Scorer:
    """A scorer with the model's own positive and ordinary class, whatever the table's counts."""
    try:
        objective = Objective.parse(str(metric))
    except ValueError:
        objective = None
    if objective is None or objective.name == "scorer":  # which has no interval
        raise SettingsError(
            f"metric is {metric!r}, but should be {', '.join(MEASURES)}, or like {OBJECTIVES}."
        )
    counts = np.ones(len(model.classes), np.int64)
    if history.ordinary is not None:
        counts[history.ordinary] += 1
    positive = model.classes[model.decision_rule.positive] if len(counts) == 2 else None
    return Scorer.of(model.classes, counts, positive, objective)


def _truth(rows: ScoredRows, model: Predictor, history: TrainingHistory, objective: Objective) -> Truth:
    frame = rows.frame
    transform = model.layout.transform
    labels = labels_among(frame[transform.target], model.classes, rows.name, "the model")
    weighted_by = [name for name in transform.named("weight") if name in frame]
    for name in weighted_by:
        if frame[name].hasnans or (frame[name] < 0).any():
            raise DataError(
                f"In {rows.name}, the weights in {name!r} are missing or negative. Give each row one."
            )
    amounts = None
    if objective.column is not None:
        amounts = amounts_in(rows.column(objective.column, "metric").to_frame(), objective.column)
    return Truth(labels, weights_of(frame, weighted_by), amounts, _units(frame, labels, model, history))


def _units(
    frame: pd.DataFrame, labels: Codes, model: Predictor, history: TrainingHistory
) -> Positions | None:
    """A number that related rows share, found as for a split."""
    roles = {item.name: item.role for item in model.layout.transform.columns if item.name in frame}
    table = Table.of(frame[list(roles)].reset_index(drop=True))
    data = Validated("the table", table, roles, model.classes, labels)
    if history.time is not None:
        data = replace(data, time=find_column(history.time, roles))
    if history.entities is not None:
        named = (find_column(name, roles) for name in history.entities)
        data = replace(data, entities=tuple(name for name in named if name is not None))
    return Relations(data).clusters


def _predicted(model: Predictor, raw: pd.DataFrame, classes: list[Any]) -> Predicted:
    """A model's predictions, with its classes in this order."""
    layout = model.layout
    probabilities, decisions = model.read(layout.transform.normalized(raw) if layout.normalized else raw)
    numbers = np.array([classes.index(name) for name in model.classes], np.int32)
    return Predicted(probabilities[:, np.argsort(numbers)], numbers[decisions])


def _assessed(truth: Truth, said: Mapping[str, Predicted], scorer: Scorer) -> dict[str, Any]:
    """The scores, after the number of rows in all and of each class."""
    counts = np.bincount(truth.labels, minlength=len(scorer.classes)).tolist()
    classes = dict(zip(map(str, scorer.classes), counts, strict=True))
    return {"rows": len(truth.labels), "classes": classes, **assess(truth, said, scorer)}


def _late_labels(rows: ScoredRows, labels: Codes, classes: list[Any], history: TrainingHistory) -> list[str]:
    times = history.times_in(rows.frame)
    if times is None or times.hasnans:
        return []
    return late_label_notes(read_timeline(times, labels >= 0, rows.name), labels, classes)


def _is_worse(scores: Mapping[str, Any], objective: Objective) -> bool:
    """Whether the model is clearly worse by its objective, or alone in failing to deliver it."""
    key = judged_by(objective.name)
    fails_alone = scores[MODEL][objective.name] is None and scores[AGAINST][objective.name] is not None
    return fails_alone or clear_gain(scores["intervals"]["difference"][key], key) < 0
