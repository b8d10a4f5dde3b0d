"""Score predictions of real rows.

Two classes are scored for the positive one, and more by macro averages. A score that the rows cannot give,
such as the recall of a class that they lack, is None.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._utils.arrays import Codes, Floats, Mask, Positions, safe_divide
from ..errors import SettingsError
from ..sampling.counts import find_class
from ..settings.values import Objective
from .costs import costs_of_misses

if TYPE_CHECKING:
    from .own_scorers import OwnScorer

Scores = dict[str, float | None]
CLASS_SCORES = ("recall", "precision", "f_measure", "roc_auc")
ALERT_OBJECTIVES = ("recall_at_precision", "precision_at_top")
DECISION_SCORES = ("accuracy", "precision", "recall", "specificity", "f_measure", "g_mean")


class RankingCurve(NamedTuple):
    """For each distinct score, from the highest down: the weight of the rows that reach it."""

    levels: Floats
    hits: Floats  # of the class
    alarms: Floats  # of the other classes

    @staticmethod
    def of(scores: Floats, truth: Mask, weights: Floats) -> "RankingCurve":
        """The curve of one class against the rest. Rows without weight are left out."""
        levels, level = np.unique(scores[weights > 0], return_inverse=True)
        hits, alarms = (
            np.bincount(level, (weights * own)[weights > 0])[::-1].cumsum() for own in (truth, ~truth)
        )
        return RankingCurve(levels[::-1], hits, alarms)

    @property
    def precision(self) -> Floats:
        """The precision at each level."""
        return self.hits / (self.hits + self.alarms)

    def measure(self, objective: Objective) -> float:
        """One of the measures that need no threshold."""
        hits, alarms = np.append(0, self.hits), np.append(0, self.alarms)
        if objective.name == "roc_auc":
            return float(np.trapezoid(hits, alarms) / (hits[-1] * alarms[-1]))
        if objective.name == "average_precision":
            return float(np.diff(hits) @ self.precision / hits[-1])
        if objective.name == "recall_at_precision":
            return float(
                self.hits[self.precision >= (objective.value or 0) - 1e-12].max(initial=0) / hits[-1]
            )
        top = (objective.value or 0) * (hits[-1] + alarms[-1])  # tied rows at its edge count in proportion
        return float(np.interp(top, hits + alarms, hits) / top)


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
        wanted = [Objective("roc_auc"), Objective("average_precision")]
        if self.objective.name in ALERT_OBJECTIVES:
            wanted.append(self.objective)
        for objective in wanted:
            scores[objective.name] = _mean([curve.measure(objective) for curve in curves])
        if self.objective.name == "scorer":
            scores["scorer"] = self.own(labels, decisions, ranks, weights, X)
        return scores

    def score_decisions(
        self, labels: Codes, decisions: Codes, weights: Floats, amounts: Floats | None = None
    ) -> Scores:
        """The scores that the decisions alone give. Precision is None if no row was flagged."""
        scores: Scores = dict.fromkeys(DECISION_SCORES)
        if self.objective.name == "cost":
            losses = self.costs_of_errors(labels, amounts) * (decisions != labels)
            scores["cost"] = float(np.average(losses, weights=weights)) if weights.any() else None
        if not weights.any():
            return scores
        precision, recall, f_measure, support, specificity = self._by_class(labels, decisions, weights)
        present = np.flatnonzero(support)
        binary = len(self.counts) == 2
        scored = present[present == self.positive] if binary else present
        opposed = [label for label in ([self.positive] if binary else present) if (present != label).any()]
        no_alerts = binary and not weights[decisions == self.positive].any()
        return scores | {
            "accuracy": float(np.average(recall, weights=support)),
            "precision": None if no_alerts else _mean(precision[scored]),
            "recall": _mean(recall[scored]),
            "specificity": _mean(specificity[opposed]),
            "f_measure": _mean(f_measure[scored]),
            "g_mean": float(np.prod(recall[present] ** (1 / len(present)))) if len(present) > 1 else None,
        }

    def costs_of_errors(self, labels: Codes, amounts: Floats | None) -> Floats:
        """What a wrong decision on each row would cost."""
        if self.objective.column is None or not len(labels):
            return self.costs[labels]
        assert amounts is not None, "a cost by row needs the rows' amounts"
        return np.where(labels == self.ordinary, self.objective.alarm, costs_of_misses(amounts))

    def per_class(self, labels: Codes, decisions: Codes, ranks: Floats, weights: Floats) -> list[Scores]:
        """Each class's scores against the rest."""
        precision, recall, f_measure, support, _ = self._by_class(labels, decisions, weights)
        found: list[Scores] = []
        for label, weight in enumerate(support):
            scores = {"recall": recall[label], "precision": precision[label], "f_measure": f_measure[label]}
            if 0 < weight < support.sum():
                scores["roc_auc"] = RankingCurve.of(ranks[:, label], labels == label, weights).measure(
                    Objective("roc_auc")
                )
            found.append(
                {n: round(float(scores[n]), 6) if weight and n in scores else None for n in CLASS_SCORES}
            )
        return found

    def _by_class(self, labels: Codes, decisions: Codes, weights: Floats) -> tuple[Any, ...]:
        """Each class's precision, recall, F-measure, weight and specificity.

        scikit-learn gives the same, but its input checks take far longer than the sums.
        """
        size = len(self.counts)
        confusion = np.bincount(labels * size + decisions, weights, size * size).reshape(size, size)
        hits, support, called = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        scores = (
            safe_divide(hits, called),
            safe_divide(hits, support),
            safe_divide(2 * hits, called + support),
        )
        return *scores, support, 1 - safe_divide(called - hits, support.sum() - support)


def ranked_classes(labels: Codes, weights: Floats, size: int, positive: int) -> list[int]:
    """The classes that get a one-against-the-rest curve."""
    present = np.flatnonzero(np.bincount(labels, weights, size)).tolist()
    return [] if len(present) < 2 else [positive] if size == 2 else present


def brier(labels: Codes, probabilities: Floats, weights: Floats) -> float | None:
    """The Brier score, or None without rows. With more than two classes, it sums over the classes."""
    if not weights.sum():
        return None
    errors = ((probabilities - np.eye(probabilities.shape[1])[labels]) ** 2).sum(axis=1)
    return float(np.average(errors, weights=weights) / (2 if probabilities.shape[1] == 2 else 1))


def _mean(values: Sequence[float]) -> float | None:
    return float(np.mean(values)) if len(values) else None
