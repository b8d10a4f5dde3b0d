"""`steelyard.compare`: find out by cross-validation whether balancing helps, and which kind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any

import pandas as pd

from .._utils import host
from .._utils.locations import as_location
from ..io.open_table import TableLike
from ..reports.leaderboard import format_leaderboard, render_leaderboard
from ..reports.templates import for_notebook
from ..reports.writing import write_report
from ..selection.cross_validation import cross_validate
from ..selection.leaderboard import leaderboard
from ..settings import Settings, check_usable
from .balance import start_run
from .keywords import ColumnName, ModelLike, documents_settings

UNUSED = ("version", "input", "reference", "enforce", "release", "refit", "scheduler", "workers")


@dataclass(frozen=True, repr=False)
class Comparison:
    """The outcome of `steelyard.compare`. Printing it shows the table that the command prints.

    Attributes
    ----------
    ranking : pandas.DataFrame
        A row for each candidate, indexed by name, the best first. It has the mean of each score over the same
        `folds`, with a scikit-learn scorer's as `scorer`; the chosen metric at the candidate's own best
        threshold as `tuned`; its `gain` over no balancing, with half of that gain's 95% interval as
        `gain_margin`; and whether it `passed` the fidelity check.
    winner : str
        The name of the candidate to use.
    conclusion : str
        Whether balancing helps, in a few sentences.
    params : dict
        The winner's settings, in the sections of params.yaml.
    scores : pandas.DataFrame
        A row for each candidate, model, repeat and fold.
    report : dict
        Everything that `steelyard compare --json` prints.
    """

    ranking: pd.DataFrame
    winner: str
    conclusion: str
    params: dict[str, dict[str, Any]]
    scores: pd.DataFrame
    report: dict[str, Any]
    source: str

    def save_report(self, path: str | PathLike[str]) -> None:
        """Save the comparison. A notebook shows the same page when it displays it.

        Parameters
        ----------
        path : str or path
            The file to write, ending in .html for a page, .md for Markdown or .json for the data.
        """
        write_report(
            self.report, lambda: render_leaderboard(self.source, self.report), as_location(path), "comparison"
        )

    def _repr_html_(self) -> str:
        return for_notebook(
            f"Winner: {self.winner}. {self.conclusion}", render_leaderboard(self.source, self.report)
        )

    def __repr__(self) -> str:
        return format_leaderboard(self.report)


@documents_settings
def compare(
    table: TableLike,
    target: ColumnName,
    *,
    model: Sequence[ModelLike] | ModelLike = "forest",
    params: Mapping[str, Any] | None = Settings.train.params,
    categories: str = Settings.train.categories,
    metric: str | Callable[..., float] = "g_mean",
    time: ColumnName | None = Settings.split.time,
    cv: Any = None,
    folds: int = Settings.compare.folds,
    repeats: int = Settings.compare.repeats,
    grid: Mapping[str, Sequence[Any]] | None = Settings.compare.grid,
    exhaustive: bool = Settings.compare.exhaustive,
    samplers: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Comparison:
    """Compare ways of balancing with no balancing, class weights and a tuned threshold.

    Each candidate is balanced inside every fold, and is scored on real rows only.

    Parameters
    ----------
    table : DataFrame or path
        As in `steelyard.balance`.
    target : str or int
        The column that holds the class.
    model : str, classifier or list of those, default='forest'
        'forest', 'svm', 'logistic', 'boosting', 'lightgbm', 'xgboost', 'catboost' or 'file.py:name'; or any
        classifier, or a function that makes one. The scores of several are averaged.
    metric : str or callable, default='g_mean'
        'g_mean', 'f_measure', 'roc_auc' or 'average_precision'; an objective such as 'cost:50' or
        'cost:amount/5'; or any scikit-learn scorer, or the name of one.
    time : str or int, default=None
        A column that orders the rows. Each fold is then scored on rows later than its training rows.
    cv : splitter, iterable of (train, test) or int, default=None
        Takes the place of `folds` and `repeats`. A splitter's groups are the `group` column. A number is
        the same as `folds`.
    samplers : dict, default=None
        Further candidates by name: anything with `fit_resample`, such as imbalanced-learn's samplers.
    {settings}
    **settings
        Any other keyword of `steelyard.balance`, such as `group`, `gap` or `seed`, and `trees` or `positive`.

    Returns
    -------
    Comparison
        The ranking, the winner and the conclusion.

    Examples
    --------
    >>> import steelyard
    >>> quick = {"model": "logistic", "repeats": 1, "grid": {"method": ["smote"]}, "threads": 1}
    >>> found = steelyard.compare("data/hypothyroid.csv", "label", **quick)
    >>> sorted(found.ranking.index)
    ['class weights', 'no balancing', 'smote', 'tuned threshold']
    """
    check_usable(settings, "compare()", UNUSED)
    if isinstance(cv, Integral):
        folds = int(cv)
        cv = None
    own: dict[str, Any] = {
        "models": model,
        "params": params,
        "categories": categories,
        "exhaustive": exhaustive,
        "metric": metric,
        "time": time,
        "folds": folds,
        "repeats": repeats,
        "grid": grid,
    }
    with host.untouched():
        run = start_run(table, target=target, **own | settings)
        found = cross_validate(run, cv, {} if samplers is None else samplers)
        report = leaderboard(found)
    lines = {
        item["name"]: {name: score["mean"] for name, score in item["scores"].items()}
        | {"tuned": item["tuned"]["mean"], "folds": item["folds"]}
        | {"gain": item["gain"]["mean"], "gain_margin": item["gain"]["margin"], "passed": item["passed"]}
        for item in report["candidates"]
    }
    ranking = pd.DataFrame.from_dict(lines, orient="index").rename_axis("candidate")
    return Comparison(
        ranking,
        report["winner"],
        " ".join(report["conclusion"]),
        report["params"],
        found.scores,
        report,
        found.tournament.data.name,
    )
