"""Score a saved model on raw labelled rows, alone or against another: `steelyard evaluate`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils import progress
from .._utils.arrays import Codes, Floats, Mask, Positions
from ..blocks.frames import read_column
from ..blocks.table import Table
from ..errors import DataError, SettingsError, listing
from ..io.names import find_column
from ..io.open_table import Input, name_of, open_table
from ..io.reading import Reading
from ..preprocessing.relations import Relations
from ..settings.values import Objective
from ..steps.apply import ApplyOptions, apply_release
from ..steps.units import SCALING, in_units_of
from ..validation.labels import labels_among, read_labels
from ..validation.late_labels import late_label_notes
from ..validation.roles import require_column
from ..validation.times import read_timeline
from ..validation.validated import Validated
from .costs import amounts_in
from .features import weights_of
from .history import History
from .intervals import Predicted, Truth
from .judging import assess
from .metric_names import clear_gain, judged_by
from .metrics import Scorer
from .predictor import Predictor
from .segments import segments_of

MODEL = "model"
AGAINST = "against"
WHO = {MODEL: "The model", AGAINST: "The other model"}


class EvaluateOptions(NamedTuple):
    """The arguments of `steelyard.evaluate`, which documents them."""

    by: Any = None
    metric: str | None = None
    label_delay: str | float | None = None
    encoding: str | None = None
    header: bool | None = None
    set_aside: float = 0.0


class _Selection:
    """The rows that can still be scored, with the count of those left out for each reason."""

    def __init__(self, rows: int) -> None:
        self.kept = np.ones(rows, bool)
        self.left_out: dict[str, int] = {}
        self.warnings: list[str] = []

    def leave_out(self, reason: str, rows: Mask) -> None:
        self.left_out[reason] = self.left_out.get(reason, 0) + int((rows & self.kept).sum())
        self.kept &= ~rows


def evaluate_models(
    models: Mapping[str, Predictor], source: Input, options: EvaluateOptions
) -> dict[str, Any]:
    """Score the MODEL, and the one it is judged AGAINST if any, on the same rows. Return plain data."""
    model = models[MODEL]
    history = History.read_from(model)
    objective = _objective(options.metric or history.objective)
    if AGAINST in models:
        _check_comparable(model, models[AGAINST])
    if isinstance(source, pd.DataFrame):
        if SCALING in source.attrs:  # a release's rows
            source = in_units_of(source, model.layout.transform, normalized=False)
        source = source.reset_index(drop=True)
    with progress.waiting("Reading the rows"):
        frames = {name: _raw_rows(one, source, options) for name, one in models.items()}
        selection = _select(models, frames, name_of(source), options)
    kept = np.flatnonzero(selection.kept)
    frame = frames[MODEL][0].loc[kept]

    scorer = _scorer(model, history, Objective.parse(objective))
    labels = labels_among(frame[model.layout.transform.target], model.classes, name_of(source), "the model")
    weighted_by = [name for name in model.layout.transform.named("weight") if name in frame]
    amounts = None
    if scorer.objective.column is not None:
        amounts = _column(scorer.objective.column, frame, source, model, options).to_frame()
    with progress.waiting("Scoring"):
        truth = Truth(
            labels,
            _weights(frame, weighted_by, name_of(source)),
            None if amounts is None else amounts_in(amounts, scorer.objective.column),
            _units(frame, labels, model, history),
        )
        said = {name: _predicted(one, frames[name][0].loc[kept], model) for name, one in models.items()}
        scores = assess(truth, said, scorer)
    selection.warnings += _late_labels(frame, labels, model, history)

    report = {
        "table": name_of(source),
        "objective": objective,
        "worse": _is_worse(scores, scorer.objective) if AGAINST in models else None,
        "rows": len(kept),
        "classes": _class_counts(labels, model),
        "left_out": selection.left_out,
        "weighted_by": next(map(str, weighted_by), None),
        "warnings": selection.warnings,
        **scores,
        "by": None,
        "segments": [],
    }
    if options.by is not None:
        values = _column(options.by, frame, source, model, options)
        segments = segments_of(
            values, values.name in model.layout.transform.named("categorical", "group", "id")
        )
        report["by"] = str(values.name)
        for name, rows in progress.track(iter(segments.items()), len(segments), "Scoring segments"):
            found = assess(truth.where(rows), {side: one.where(rows) for side, one in said.items()}, scorer)
            counts = _class_counts(labels[rows], model)
            report["segments"].append({"segment": name, "rows": len(rows), "classes": counts, **found})
    return report


def _objective(text: str) -> str:
    try:
        known = Objective.parse(text).name != "scorer"
    except ValueError as error:
        raise SettingsError(f"metric is {text!r}, but {error}.") from None
    if not known:
        raise SettingsError(f"evaluate has no interval for the metric {text!r}. Name one of Steelyard's own.")
    return text


def _check_comparable(model: Predictor, other: Predictor) -> None:
    if set(model.classes) != set(other.classes):
        raise SettingsError(
            f"The models cannot be compared: one has the classes {listing(model.classes)}, and the other "
            f"{listing(other.classes)}."
        )


def _raw_rows(model: Predictor, source: Input, options: EvaluateOptions) -> tuple[pd.DataFrame, Mask]:
    """The valid rows in their own units, indexed by their positions, and a mask of them in the table."""
    layout = replace(model.layout, normalized=False, profile=None)
    how = ApplyOptions(None, options.encoding, options.header, options.set_aside, keep_ids=True)
    applied = apply_release(source, layout, how._replace(any_type=[layout.transform.target]))
    valid = np.ones(len(applied.table) + len(applied.set_aside), bool)
    valid[applied.set_aside["input_row"].to_numpy(np.int64) - 1] = False
    return applied.table.set_axis(np.flatnonzero(valid)), valid


def _select(
    models: Mapping[str, Predictor],
    frames: Mapping[str, tuple[pd.DataFrame, Mask]],
    source: str,
    options: EvaluateOptions,
) -> _Selection:
    """Choose the rows on which every model can be scored honestly."""
    frame, valid = frames[MODEL]
    target = models[MODEL].layout.transform.target
    if target not in frame:
        raise DataError(f"{source} has no column {target!r}. Scores need each row's true class.")
    selection = _Selection(len(valid))

    def in_table(rows: pd.DataFrame, mask: Mask) -> Mask:
        found = np.zeros(len(valid), bool)
        found[rows.index[mask]] = True
        return found

    for _, own in frames.values():
        selection.leave_out("invalid", ~own)
    for name, model in models.items():
        rows = frames[name][0]
        record = History.read_from(model).seen
        seen = None if record is None else record.contains(Table.of(rows))
        if record is None or seen is None:
            selection.warnings.append(_unrecognised(name, record is not None))
        elif record.count_in(Table.of(rows)):  # which is 0 if chance explains the matches
            selection.leave_out("trained_on", in_table(rows, seen))
    history = History.read_from(models[MODEL])
    unsettled = _unsettled(frame, history, options.label_delay, source, selection.warnings)
    selection.leave_out("label_not_final", in_table(frame, unsettled))
    selection.leave_out("unlabelled", in_table(frame, read_labels(frame[target])[1] < 0))
    if not selection.kept.any():
        reasons = ", ".join(
            f"{count:,} {why.replace('_', ' ')}" for why, count in selection.left_out.items() if count
        )
        raise DataError(
            f"No row of {source} is left to score ({reasons or 'it is empty'}). Give labelled rows that came later."
        )
    return selection


def _unrecognised(name: str, recorded: bool) -> str:
    cause = (
        "the table lacks a column that identifies them, or too many rows are alike"
        if recorded
        else "its file has no record of them"
    )
    return (
        f"{WHO[name]}'s training rows cannot be recognised, as {cause}. "
        "If the table has any of them, its scores are too good."
    )


def _unsettled(
    frame: pd.DataFrame, history: History, given: str | float | None, source: str, warnings: list[str]
) -> Mask:
    """The newest rows, whose labels may still change.

    Unless a delay is `given`, it is that of the model's training. A table that lies mostly within that delay
    cannot be one that is still growing, and so is taken for a period that has been left to settle.
    """
    delay = history.label_delay if given is None else given
    nothing = np.zeros(len(frame), bool)
    time = None if history.time is None else find_column(history.time, frame.columns)
    if not delay or not len(frame):
        return nothing
    if time is None and given is not None:
        raise SettingsError("label_delay needs a model that was split by time, and that column in the table.")
    unsettled = ~nothing
    if time is not None:
        timeline = read_timeline(frame[time], frame[time].notna().to_numpy(), source)
        unsettled = timeline.values > np.nanmax(timeline.values) - timeline.length(delay, "label_delay")
    if given is None and unsettled.mean() > 0.5:
        warnings.append(
            f"Labels take up to {delay} to arrive, and those of {source} are taken as final. If they are, "
            "give a label_delay of 0 to say so."
        )
        return nothing
    return unsettled


def _late_labels(frame: pd.DataFrame, labels: Codes, model: Predictor, history: History) -> list[str]:
    time = None if history.time is None else find_column(history.time, frame.columns)
    if time is None or frame[time].hasnans:
        return []
    return late_label_notes(read_timeline(frame[time], labels >= 0, "the table"), labels, model.classes)


def _scorer(model: Predictor, history: History, objective: Objective) -> Scorer:
    """A scorer with the model's own positive and ordinary class, whatever the table's counts."""
    positive = model.decision_rule.positive
    counts = np.ones(len(model.classes), np.int64)
    if history.ordinary is not None:
        counts[history.ordinary] += 1
    return Scorer.of(model.classes, counts, model.classes[positive] if len(counts) == 2 else None, objective)


def _weights(frame: pd.DataFrame, names: list[Any], source: str) -> Floats:
    weights = weights_of(frame, names)
    if names and (frame[names[0]].hasnans or (weights < 0).any()):
        raise DataError(
            f"In {source}, the weights in {names[0]!r} are missing or negative. Give each row one."
        )
    return weights


def _column(
    name: Any, frame: pd.DataFrame, source: Input, model: Predictor, options: EvaluateOptions
) -> "pd.Series[Any]":
    """A column for the frame's rows. One that the model does not know is read from the table."""
    known = find_column(name, frame.columns)
    if known is not None:
        return frame[known]
    stored = model.layout.reading
    reading = Reading(
        options.encoding or stored.encoding, stored.header if options.header is None else options.header
    )
    table = open_table(source, reading, {}, [], [])[0]
    column = require_column(name, table.first.columns, "by", name_of(source))
    return read_column(table, column).iloc[frame.index]


def _units(frame: pd.DataFrame, labels: Codes, model: Predictor, history: History) -> Positions | None:
    """A number that related rows share, found as for a split."""
    roles = {item.name: item.role for item in model.layout.transform.columns if item.name in frame}
    table = Table.of(frame[list(roles)].reset_index(drop=True))
    data = Validated("the table", table, roles, model.classes, labels)
    if history.entities is not None:
        named = (find_column(name, roles) for name in history.entities)
        data = replace(data, entities=tuple(name for name in named if name is not None))
    return Relations(data).clusters


def _predicted(model: Predictor, raw: pd.DataFrame, like: Predictor) -> Predicted:
    """A model's predictions, with the classes numbered as `like` numbers them."""
    layout = model.layout
    probabilities, decisions = model.read(layout.transform.normalized(raw) if layout.normalized else raw)
    numbers = np.array([like.classes.index(name) for name in model.classes], np.int32)
    return Predicted(probabilities[:, np.argsort(numbers)], numbers[decisions])


def _class_counts(labels: Codes, model: Predictor) -> dict[str, int]:
    counts = np.bincount(labels, minlength=len(model.classes)).tolist()
    return dict(zip(map(str, model.classes), counts, strict=True))


def _is_worse(scores: Mapping[str, Any], objective: Objective) -> bool:
    """Whether the model is clearly worse by its objective, or alone in failing to deliver it."""
    key = judged_by(objective.name)
    fails_alone = scores[MODEL][objective.name] is None and scores[AGAINST][objective.name] is not None
    return fails_alone or clear_gain(scores["intervals"]["difference"][key], key) < 0
