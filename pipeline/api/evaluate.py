"""`steelyard.evaluate`: score a saved model on labelled rows, alone or against another."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from .._utils.locations import Url, as_location
from ..io.open_table import TableLike, as_input
from ..modeling.evaluation import evaluate_models
from ..modeling.metric_names import METRICS
from ..modeling.predictor import Predictor, load_model
from ..modeling.scored_rows import AGAINST, MODEL, RowOptions
from ..reports.evaluation import findings, format_evaluation, render_evaluation
from ..reports.templates import for_notebook
from ..reports.writing import write_report
from ..settings import Settings
from .keywords import ColumnName, checks_keywords

SavedModel = Predictor | str | PathLike[str] | Url


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The outcome of `steelyard.evaluate`. Printing it shows what the command prints.

    Attributes
    ----------
    scores : pandas.DataFrame
        A row for each score, such as `roc_auc`, with its `value` and its 95% interval from `low` to `high`.
        With `against`, there are also that model's score as `against`, and the model's less the other's as
        `difference`, each with its `_low` and `_high`. A score that the rows cannot give is NaN.
    segments : pandas.DataFrame or None
        With `by`, the same for each segment, indexed by `segment` and `score`.
    conclusion : str
        The outcome in words, with the rows that were left out and any warning.
    worse : bool or None
        Whether the model is clearly worse than `against` by its own objective. None without `against`.
    report : dict
        Everything that `steelyard evaluate --json` prints.
    """

    scores: pd.DataFrame
    segments: pd.DataFrame | None
    conclusion: str
    worse: bool | None
    report: dict[str, Any]

    def save_report(self, path: str | PathLike[str] | Url) -> None:
        """Save the outcome. A notebook shows the same page when it displays it.

        Parameters
        ----------
        path : str or path
            The file to write, ending in .html for a page, .md for Markdown or .json for the data.
        """
        write_report(self.report, lambda: render_evaluation(self.report), as_location(path), "evaluation")

    def _repr_html_(self) -> str:
        return for_notebook(findings(self.report)[0].text, render_evaluation(self.report))

    def __repr__(self) -> str:
        return format_evaluation(self.report)


@checks_keywords
def evaluate(
    model: SavedModel,
    table: TableLike,
    against: SavedModel | None = None,
    by: ColumnName | None = None,
    *,
    metric: str | None = None,
    label_delay: str | float | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    set_aside: float = 0.0,
    trust: bool = False,
) -> Evaluation:
    """Score a saved model on raw labelled rows, with 95% intervals.

    Rows that either model was trained on are left out and counted, as are those without a final label.

    Parameters
    ----------
    model : Predictor, str or path
        A model of the train stage, or its file or folder.
    table : DataFrame or path
        Raw rows like those of the training table, with their labels.
    against : Predictor, str or path, default=None
        Another model, such as the one in production, to score on the same rows.
    by : str or int, default=None
        Also score each segment of this column. Many dates go by month, and many numbers by fifths.
    metric : str, default=None
        The objective to judge by, such as 'roc_auc' or 'cost:amount/5'. None is the model's own.
    label_delay : str or float, default=None
        Leave out rows that are this close to the newest, such as '30d'. None is as in the model's training,
        and 0 says that all labels are final.
    encoding, header, set_aside : optional
        As in `Release.apply`.
    trust : bool, default=False
        As in `load_model`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> found = steelyard.evaluate("artifacts/train", "june.csv", against="live.skops")  # doctest: +SKIP
    >>> found.scores.loc["roc_auc", ["value", "low", "high"]]  # doctest: +SKIP
    """
    given = {MODEL: model} if against is None else {MODEL: model, AGAINST: against}
    models = {
        name: one if isinstance(one, Predictor) else load_model(one, trust=trust)
        for name, one in given.items()
    }
    label_delay = Settings().changed(label_delay=label_delay).split.label_delay  # which validates it
    options = RowOptions(label_delay, encoding, header, set_aside)
    report = evaluate_models(models, as_input(table), by, metric, options)
    said = findings(report)
    report["conclusion"] = [finding.text for finding in said]
    segments = None
    if by is not None:
        frames = {segment["segment"]: _score_frame(segment) for segment in report["segments"]}
        segments = pd.concat(frames, names=["segment"])
    return Evaluation(_score_frame(report), segments, " ".join(report["conclusion"]), report["worse"], report)


def _score_frame(found: dict[str, Any]) -> pd.DataFrame:
    names = [name for name in METRICS if name in found[MODEL]]
    frame = pd.DataFrame(index=pd.Index(names, name="score"))
    for side, intervals in found["intervals"].items():
        if side == "difference":
            frame[side] = frame["value"] - frame[AGAINST]
        else:
            frame["value" if side == MODEL else side] = pd.Series(found[side], dtype=float)
        for end in ("low", "high"):
            ends = {name: interval[end] for name, interval in intervals.items() if interval}
            frame[end if side == MODEL else f"{side}_{end}"] = pd.Series(ends, dtype=float)
    return frame
