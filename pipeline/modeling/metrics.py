"""Score predictions of real rows.

Two classes are scored for the positive one, and more by macro averages. A score that the rows cannot give,
such as the recall of a class that they lack, is None.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Floats, Mask, Positions
from ..blocks.frames import as_floats
from ..errors import SettingsError, suggestion
from ..io.names import find_column
from ..preprocessing.transform import Transform
from ..sampling.counts import find_class
from ..settings.values import Objective
from ..validation.roles import NUMBERS
from .metric_names import ALERT_OBJECTIVES

if TYPE_CHECKING:
    from .own_scorers import OwnScorer

# A cost that depends on the row: a miss costs the row's amount, as in the objective `cost:amount/5`.


@dataclass(frozen=True)
class RowCost:
    """Decides each row for the class whose expected cost is lowest."""

    column: str
    alarm: float  # the cost of a false alarm
    ordinary: int  # the class on which a wrong decision is a false alarm
    typical: float  # the amount of a row that has none: the median of the held-out rows

    def decisions(self, probabilities: Floats, amounts: Floats) -> Codes:
        """The class number of each row. Where costs tie, there is no alarm."""
        amounts = np.where(np.isnan(amounts), self.typical, amounts)
        saved = probabilities * amounts.clip(min=0)[:, None]
        saved[:, self.ordinary] = probabilities[:, self.ordinary] * self.alarm
        worth_an_alarm = saved.max(axis=1) > saved[:, self.ordinary]
        return np.where(worth_an_alarm, saved.argmax(axis=1), self.ordinary).astype(np.int32)


def cost_column(name: str, columns: Iterable[Any]) -> Any:
    """The table's own spelling of the column that a cost names. SettingsError if it has none."""
    columns = list(columns)
    found = find_column(name, columns)
    if found is None:
        raise SettingsError(
            f"The cost of a miss is to be read from {name!r}, but there is no such column. "
            f"{suggestion(name, columns)}"
        )
    return found


def amounts_in(frame: pd.DataFrame, name: str | None, scaled_by: Transform | None = None) -> Floats | None:
    """Each row's amount in the column's own units, with NaN where it has none. None if `name` is None.

    `scaled_by` is the transform that scaled the frame's numbers, as in a release.
    """
    if name is None:
        return None
    column = cost_column(name, frame.columns)
    for item in scaled_by.columns if scaled_by else ():
        if item.name == column and item.role in NUMBERS:
            return item.unscaled(frame[column])
    try:
        return as_floats(frame[column])
    except (TypeError, ValueError):
        raise SettingsError(
            f"The cost of a miss is to be read from {column!r}, which does not hold numbers. "
            "Name a column of amounts, or give one cost for all rows, such as cost:50."
        ) from None


def typical_amount(amounts: Floats | None) -> float:
    """The median of the known amounts, or 0 if there is none."""
    known = np.empty(0) if amounts is None else amounts[~np.isnan(amounts)]
    return float(np.median(known)) if len(known) else 0.0


def costs_of_misses(amounts: Floats) -> Floats:
    """What missing each row would lose. A refund loses nothing, and an unknown amount counts as typical."""
    return np.where(np.isnan(amounts), typical_amount(amounts), amounts).clip(min=0)


Scores = dict[str, float | None]
CLASS_SCORES = ("recall", "precision", "f_measure", "roc_auc")


class RankingCurve(NamedTuple):
    """For each distinct score, from the highest down: the weight of the rows that reach it.

    `hits` and `alarms` may have a first axis for resamples, and `measure` then gives a value for each.
    """

    levels: Floats
    hits: Floats  # of the class
    alarms: Floats  # of the other classes

    @staticmethod
    def of(scores: Floats, truth: Mask, weights: Floats) -> "RankingCurve":
        """The curve of one class against the rest. Rows without weight are left out."""
        counted = weights > 0
        levels, level = np.unique(scores[counted], return_inverse=True)
        hits = np.bincount(level, (weights * truth)[counted])
        alarms = np.bincount(level, (weights * ~truth)[counted])
        return RankingCurve(levels[::-1], hits[::-1].cumsum(), alarms[::-1].cumsum())

    @property
    def precision(self) -> Floats:
        """The precision at each level, and 0 where no row reaches it."""
        return _ratio(self.hits, self.hits + self.alarms, 0.0)

    def measure(self, objective: Objective) -> Floats:
        """One of the measures that need no threshold."""
        all_hits = self.hits[..., -1]
        all_alarms = self.alarms[..., -1]
        new_hits = np.diff(self.hits, prepend=0)
        if objective.name == "roc_auc":
            outranked_by = self.alarms - np.diff(self.alarms, prepend=0) / 2  # a tie counts half
            return 1 - _ratio((new_hits * outranked_by).sum(axis=-1), all_hits * all_alarms)
        if objective.name == "average_precision":
            return _ratio((new_hits * self.precision).sum(axis=-1), all_hits)
        if objective.name == "recall_at_precision":
            reached = self.precision >= (objective.value or 0) - 1e-12
            return _ratio((self.hits * reached).max(axis=-1), all_hits)
        top = (objective.value or 0) * (all_hits + all_alarms)
        flagged = self.hits + self.alarms
        new_rows = np.diff(flagged, prepend=0)
        room = top[..., None] - (flagged - new_rows)
        inside = _ratio(room, new_rows, 0.0).clip(0, 1)  # tied rows at the edge count in proportion
        return _ratio((new_hits * inside).sum(axis=-1), top)


class Confusion(NamedTuple):
    """The weight of each class's rows, of the decisions for it, and of the right ones among those.

    The classes run along the last axis, so there may be a first one for resamples. scikit-learn gives the
    same scores, but its input checks take far longer than the sums.
    """

    support: Floats
    called: Floats
    hits: Floats

    @staticmethod
    def of(labels: Codes, decisions: Codes, weights: Floats, classes: int) -> "Confusion":
        """Count the decisions on some rows."""
        support = np.bincount(labels, weights, classes)
        called = np.bincount(decisions, weights, classes)
        hits = np.bincount(labels, weights * (labels == decisions), classes)
        return Confusion(support.astype(float), called.astype(float), hits.astype(float))

    def by_class(self) -> dict[str, Floats]:
        """Each class's scores against the rest, with NaN for those that the rows cannot give."""
        others = self.support.sum(axis=-1, keepdims=True) - self.support
        return {
            "recall": _ratio(self.hits, self.support),
            "precision": _ratio(self.hits, self.called),
            "f_measure": _ratio(2 * self.hits, (self.called + self.support) * (self.support > 0)),
            "specificity": 1 - _ratio(self.called - self.hits, others),
        }

    def scores(self, positive: int) -> dict[str, Floats]:
        """The scores of the positive class among two, or else their means over the classes that occur."""
        by_class = self.by_class()
        total = self.support.sum(axis=-1)
        present = self.support > 0
        classes = present.sum(axis=-1)
        if self.support.shape[-1] == 2:
            scores = {name: values[..., positive] for name, values in by_class.items()}
            scores["alert_rate"] = _ratio(self.called[..., positive], total)
        else:
            by_class["precision"] = np.nan_to_num(by_class["precision"])  # a class never decided for has 0
            scores = {
                name: _ratio(np.where(present, values, 0).sum(axis=-1), classes)
                for name, values in by_class.items()
            }
        roots = np.where(present, by_class["recall"], 1) ** (1 / np.maximum(classes, 1))[..., None]
        scores["g_mean"] = np.where(classes > 1, roots.prod(axis=-1), np.nan)
        scores["accuracy"] = _ratio(self.hits.sum(axis=-1), total)
        return scores


@dataclass(frozen=True)
class Scorer:
    """Scores predictions for one table's classes, by the usual measures and by the user's `objective`."""

    counts: Positions  # of each class in the training rows
    positive: int
    objective: Objective
    classes: Sequence[Any] = ()  # their labels, for a scorer of the user's

    @staticmethod
    def of(classes: Sequence[Any], counts: Positions, positive: object, objective: Objective) -> "Scorer":
        """`positive` names the class of interest among two. None is the rarest, or the last of equals."""
        if len(classes) > 2 and positive is not None:
            raise SettingsError(
                f"positive picks one of two classes, but there are {len(classes)}. Leave it null."
            )
        if len(classes) > 2 and objective.name in ALERT_OBJECTIVES:
            raise SettingsError(
                f"{objective.name} needs two classes, but there are {len(classes)}. Use cost."
            )
        rarest = len(classes) - 1 - int(np.argmin(counts[::-1]))
        number = rarest if positive is None else find_class(positive, classes, "positive")
        return Scorer(counts, number, objective, classes)

    @property
    def ordinary(self) -> int:
        """The class on which a wrong decision is a false alarm. On any other class, it is a miss."""
        return 1 - self.positive if len(self.counts) == 2 else int(self.counts.argmax())

    @property
    def cost_ratio(self) -> float:
        """How many false alarms cost as much as one miss, if that is the same for every row."""
        return (self.objective.value or 1.0) / self.objective.alarm

    @property
    def costs(self) -> Floats:
        """What a wrong decision on a row of each class costs, before any amount of the row's own."""
        is_ordinary = np.arange(len(self.counts)) == self.ordinary
        return np.where(is_ordinary, self.objective.alarm, self.objective.value or 1.0)

    @property
    def uses_threshold(self) -> bool:
        """Whether the objective's score depends on the decisions, and not just on the probabilities."""
        if self.objective.name == "scorer":
            return self.own.reads_decisions
        return self.objective.name in ("g_mean", "f_measure", "cost")

    @property
    def needs_calibration(self) -> bool:
        """Whether calibrating can change the objective's score. It keeps the order of rows of two classes."""
        return self.objective.name in ("cost", "scorer") or len(self.counts) > 2

    @property
    def ranking_measures(self) -> list[Objective]:
        """The scores that go by the order of the rows, and so need no threshold."""
        usual = [Objective("roc_auc"), Objective("average_precision")]
        return [*usual, self.objective] if self.objective.name in ALERT_OBJECTIVES else usual

    @cached_property
    def own(self) -> "OwnScorer":
        """The user's scorer, if that is the objective."""
        from .own_scorers import OwnScorer

        return OwnScorer(self.objective.scorer, self.classes, self.positive)

    def score(
        self,
        labels: Codes,
        decisions: Codes,
        ranks: Floats,
        weights: Floats,
        amounts: Floats | None = None,
        X: Any = None,
    ) -> Scores:
        """Score decisions and rankings. The objective's score is under `objective.name`.

        `ranks` has a column for each class, higher where it is likelier. If `needs_calibration`, they should
        be probabilities. `amounts` and `X` are as in `OutOfFoldPredictions`.
        """
        scores = self.score_decisions(labels, decisions, weights, amounts)
        ranked = ranked_classes(labels, weights, len(self.counts), self.positive)
        curves = [RankingCurve.of(ranks[:, label], labels == label, weights) for label in ranked]
        for objective in self.ranking_measures:
            scores[objective.name] = _mean([curve.measure(objective) for curve in curves])
        if self.objective.name == "scorer":
            scores["scorer"] = self.own(labels, decisions, ranks, weights, X)
        return scores

    def score_decisions(
        self, labels: Codes, decisions: Codes, weights: Floats, amounts: Floats | None = None
    ) -> Scores:
        """The scores that the decisions alone give. Precision is None if no row was flagged."""
        found = Confusion.of(labels, decisions, weights, len(self.counts)).scores(self.positive)
        if self.objective.name == "cost":
            losses = self.costs_of_errors(labels, amounts) * (decisions != labels)
            found["cost"] = _ratio(losses @ weights, weights.sum())
        return {name: _known(value) for name, value in found.items()}

    def costs_of_errors(self, labels: Codes, amounts: Floats | None) -> Floats:
        """What a wrong decision on each row would cost."""
        if self.objective.column is None or not len(labels):
            return self.costs[labels]
        assert amounts is not None, "a cost by row needs the rows' amounts"
        return np.where(labels == self.ordinary, self.objective.alarm, costs_of_misses(amounts))

    def per_class(self, labels: Codes, decisions: Codes, ranks: Floats, weights: Floats) -> list[Scores]:
        """Each class's scores against the rest."""
        size = len(self.counts)
        scores = Confusion.of(labels, decisions, weights, size).by_class()
        scores["roc_auc"] = np.full(size, np.nan)
        for label in np.unique(labels[weights > 0]):
            curve = RankingCurve.of(ranks[:, label], labels == label, weights)
            scores["roc_auc"][label] = curve.measure(Objective("roc_auc"))
        return [
            {name: _known(scores[name][label].round(6)) for name in CLASS_SCORES} for label in range(size)
        ]


def ranked_classes(labels: Codes, weights: Floats, size: int, positive: int) -> list[int]:
    """The classes that get a one-against-the-rest curve."""
    present = np.flatnonzero(np.bincount(labels, weights, size)).tolist()
    return [] if len(present) < 2 else [positive] if size == 2 else present


def squared_errors(labels: Codes, probabilities: Floats) -> Floats:
    """Each row's part in the Brier score. With more than two classes, it sums over the classes."""
    own = probabilities[np.arange(len(labels)), labels]
    errors = (probabilities**2).sum(axis=1) - 2 * own + 1
    return np.asarray(errors.clip(min=0) / (2 if probabilities.shape[1] == 2 else 1))


def brier(labels: Codes, probabilities: Floats, weights: Floats) -> float | None:
    """The Brier score, or None without rows."""
    return _known(_ratio(squared_errors(labels, probabilities) @ weights, weights.sum()))


def _ratio(part: Any, whole: Any, undefined: float = np.nan) -> Floats:
    found = np.full(np.broadcast(part, whole).shape, undefined)
    return np.asarray(np.divide(part, whole, out=found, where=whole > 0))


def _known(value: Any) -> float | None:
    return None if np.isnan(value) else float(value)


def _mean(values: Sequence[Floats]) -> float | None:
    return float(np.mean(values)) if len(values) else None
