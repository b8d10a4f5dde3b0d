"""95% intervals for a model's scores on some rows, and for the difference between two models' scores.

They come from a Bayesian bootstrap (Rubin 1981), in which related rows share a weight. Alone, it is far too
sure of itself with few rare rows: 15 hits in 15 would give a recall of 1 to 1. So each class gets one more,
imagined row. The model gets it wrong for the lower end, and right for the upper. For a plain proportion and
an imagined row of full weight, that is the interval of Clopper and Pearson.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Codes, Floats, Mask, Positions, safe_divide
from .metric_names import ALERT_OBJECTIVES, IDEAL, falls_short
from .metrics import Confusion, RankingCurve, Scorer, Scores, brier, ranked_classes, squared_errors

RESAMPLES = 1000
MOST_PARTS = 500  # more units than this are dealt into so many parts, each of which has one weight
MOST_LEVELS = 128  # of the ranked classes' probabilities, at which a resampled curve is known
FEWEST_LEVELS = 16  # for each of many classes
# The mean weight of an imagined row. At 1 the intervals are needlessly wide; at 0.5 some cover too seldom.
IMAGINED_WEIGHT = 0.85
TAILS = 0.025, 0.975
DIGITS = 6

Interval = dict[str, float] | None  # `low` and `high`
Resampled = dict[str, Floats]  # each score's value in each resample


class Truth(NamedTuple):
    """The real rows on which models are scored."""

    labels: Codes
    weights: Floats
    amounts: Floats | None = None  # for a cost by row
    units: Positions | None = None  # a number that related rows share, such as one customer's

    def where(self, rows: Mask | Positions) -> "Truth":
        """Some of the rows."""
        amounts = None if self.amounts is None else self.amounts[rows]
        units = None if self.units is None else self.units[rows]
        return Truth(self.labels[rows], self.weights[rows], amounts, units)


class Predicted(NamedTuple):
    """What a model says of those rows."""

    probabilities: Floats
    decisions: Codes

    def where(self, rows: Mask | Positions) -> "Predicted":
        """Some of the rows."""
        return Predicted(self.probabilities[rows], self.decisions[rows])


class Spread(NamedTuple):
    """A model's resampled scores: without the imagined rows, with them wrong, and with them right."""

    plain: Resampled
    unlucky: Resampled
    lucky: Resampled
    rarest: int  # rows of the rarest class that occurs; the fewer, the less two models' agreement shows

    def interval(self, name: str, value: float | None) -> Interval:
        """The interval around a score's `value`."""
        return _interval(value, self.plain[name], self.unlucky[name], self.lucky[name])

    def difference(self, other: "Spread", name: str, value: float | None, of_decisions: bool) -> Interval:
        """The interval around `value`, which is this model's score less the other's on the same rows.

        Any two models may decide an imagined row differently. How far apart they could rank it is judged
        from the real rows, or two nearly equal models could never be told apart.
        """
        own = self.plain[name]
        others = other.plain[name]
        paired = own - others
        if value is None:
            return None
        if all(np.array_equal(self.plain[key], other.plain[key], equal_nan=True) for key in self.plain):
            return {"low": 0.0, "high": 0.0}  # one model, twice
        unpaired = np.sqrt(own.var() + others.var())
        reach = 1.0
        if not of_decisions and unpaired > 1e-12:
            reach = np.clip(2 * paired.std() / unpaired, 1 / self.rarest, 1)
        against = self.unlucky[name] - other.lucky[name]
        in_favour = self.lucky[name] - other.unlucky[name]
        return _interval(value, paired + reach * (against - paired), paired + reach * (in_favour - paired))


def _interval(value: float | None, *resampled: Floats) -> Interval:
    if value is None:
        return None
    ends = np.append(np.quantile(resampled, TAILS, axis=1), value)
    if np.isnan(ends).any():
        return None
    return {"low": round(float(ends.min()), DIGITS) + 0.0, "high": round(float(ends.max()), DIGITS) + 0.0}


class Bootstrap:
    """Resamples of some rows. Every model gets the same ones, so differences have the benefit of pairing."""

    def __init__(self, truth: Truth, scorer: Scorer) -> None:
        self._truth = truth
        self._scorer = scorer
        self._classes = len(scorer.counts)
        random = np.random.default_rng(0)
        self._units = np.arange(len(truth.labels))
        if truth.units is not None:
            self._units = np.unique(truth.units, return_inverse=True)[1]
        units = int(self._units.max(initial=0)) + 1
        self._parts = random.permutation(units)[self._units] % MOST_PARTS
        self._part_weights = random.exponential(size=(RESAMPLES, min(units, MOST_PARTS)))
        # A mean over many classes would add up their imagined rows, while chance evens out between them.
        shape = IMAGINED_WEIGHT / np.sqrt(self._classes - 1)
        self._imagined_weights = random.gamma(shape, size=(RESAMPLES, self._classes))

    def spread(self, predicted: Predicted, scores: Scores) -> Spread:
        """Resample a model's scores. `scores` are their values on the rows as they are."""
        imagined = self._imagined_weights * self._imagined_sizes(predicted.decisions)
        outcomes = [(imagined * 0, True), (imagined, False), (imagined, True)]
        found: list[Resampled] = [{} for _ in outcomes]
        for score in (
            self._of_decisions(predicted),
            self._of_losses(predicted),
            self._of_ranks(predicted, scores),
        ):
            for resampled, (weights, right) in zip(found, outcomes, strict=True):
                resampled |= score(weights, right)
        plain, unlucky, lucky = found
        rarest = min(np.unique(self._truth.labels, return_counts=True)[1], default=1)
        return Spread(plain, unlucky, lucky, int(rarest))

    def _totals(self, cells: Positions | Codes, size: int, values: Floats) -> Floats:
        """Sum the rows' values by their cells, in each resample. The shape is (resamples, size)."""
        parts = self._part_weights.shape[1]
        by_part = np.bincount(self._parts * size + cells, values, parts * size).reshape(parts, size)
        return self._part_weights @ by_part

    def _imagined_sizes(self, decisions: Codes) -> Floats:
        """The weight of each class's imagined row, which stands for a whole unit where rows are related.

        A customer's hundred ordinary payments are seldom all flagged, so a unit counts as no larger than
        those of the rarest class, unless the model's real errors come in larger runs.
        """
        labels, weights, _, _ = self._truth
        counted = weights > 0
        rows = np.bincount(labels[counted], minlength=self._classes)
        if not rows.any():
            return np.zeros(self._classes)
        squares = np.bincount(labels, weights**2, self._classes)
        row_weight = safe_divide(squares, np.bincount(labels, weights, self._classes))
        if self._classes == 2:  # rows of one class still have a precision, which a hit would raise
            row_weight[rows == 0] = row_weight.max()
        unit_rows = self._typical_totals(counted.astype(float)).clip(min=1)
        rarest = np.where(rows, rows, np.inf).argmin()
        runs_of_errors = self._typical_totals(weights * (decisions != labels))
        return np.asarray(np.maximum(row_weight * unit_rows.clip(max=unit_rows[rarest]), runs_of_errors))

    def _typical_totals(self, values: Floats) -> Floats:
        """For each class, the total of these values in the unit that a random row of it belongs to."""
        cells = self._units * self._classes + self._truth.labels
        cells, cell = np.unique(cells, return_inverse=True)
        totals = np.bincount(cell, values)
        labels = cells % self._classes
        return safe_divide(
            np.bincount(labels, totals**2, self._classes), np.bincount(labels, totals, self._classes)
        )

    def _of_decisions(self, predicted: Predicted) -> Callable[[Floats, bool], Resampled]:
        labels, weights, _, _ = self._truth
        support = self._totals(labels, self._classes, weights)
        called = self._totals(predicted.decisions, self._classes, weights)
        hits = self._totals(labels, self._classes, weights * (predicted.decisions == labels))

        def score(imagined: Floats, right: bool) -> Resampled:
            decided = imagined if right else np.roll(imagined, 1, axis=1)  # each for another class
            confusion = Confusion(support + imagined, called + decided, hits + imagined * right)
            return confusion.scores(self._scorer.positive)

        return score

    def _of_losses(self, predicted: Predicted) -> Callable[[Floats, bool], Resampled]:
        """The scores that are a mean loss over the rows."""
        labels, weights, amounts, _ = self._truth
        losses = {"brier": squared_errors(labels, predicted.probabilities)}
        worst = {"brier": np.full(self._classes, 1.0 if self._classes == 2 else 2.0)}
        if self._scorer.objective.name == "cost":
            at_stake = self._scorer.costs_of_errors(labels, amounts)
            losses["cost"] = at_stake * (predicted.decisions != labels)
            # Large amounts make most of a cost, so an imagined row has that of a typical unit of money.
            squares = np.bincount(labels, at_stake**2, self._classes)
            totals = np.bincount(labels, at_stake, self._classes)
            worst["cost"] = np.where(totals > 0, safe_divide(squares, totals), self._scorer.costs)
        one_cell = np.zeros(len(labels), np.int64)
        total = self._totals(one_cell, 1, weights)[:, 0]
        lost = {name: self._totals(one_cell, 1, weights * loss)[:, 0] for name, loss in losses.items()}

        def score(imagined: Floats, right: bool) -> Resampled:
            rows = total + imagined.sum(axis=1)
            return {
                name: safe_divide(lost[name] + imagined @ worst[name] * (not right), rows) for name in lost
            }

        return score

    def _of_ranks(self, predicted: Predicted, scores: Scores) -> Callable[[Floats, bool], Resampled]:
        labels, weights, _, _ = self._truth
        ranked = ranked_classes(labels, weights, self._classes, self._scorer.positive)
        measures = self._scorer.ranking_measures
        levels = max(MOST_LEVELS // max(len(ranked), 1), FEWEST_LEVELS)
        resampled = []
        coarse = []
        for label in ranked:
            own = labels == label
            cells, size = _cells(predicted.probabilities[:, label], own & (weights > 0), levels)
            resampled.append(
                (self._totals(cells, size, weights * own), self._totals(cells, size, weights * ~own))
            )
            coarse.append(RankingCurve.of(-cells.astype(float), own, weights))

        def score(imagined: Floats, right: bool) -> Resampled:
            found = {measure.name: np.zeros(len(imagined)) for measure in measures}
            for label, (hits, alarms), as_they_are in zip(ranked, resampled, coarse, strict=True):
                hit = imagined[:, [label]]
                alarm = np.roll(imagined, 1, axis=1)[:, [label]]
                nothing = np.zeros_like(hit)
                hits = np.hstack([hit, hits, nothing] if right else [nothing, hits, hit])
                alarms = np.hstack([nothing, alarms, alarm] if right else [alarm, alarms, nothing])
                curve = RankingCurve(np.empty(0), hits.cumsum(axis=1), alarms.cumsum(axis=1))
                for measure in measures:
                    change = curve.measure(measure) - as_they_are.measure(measure)
                    found[measure.name] += change / len(ranked)
            return {name: ((scores[name] or 0) + change).clip(0, 1) for name, change in found.items()}

        return score


def _cells(probabilities: Floats, own: Mask, levels: int) -> tuple[Positions, int]:
    """Number the rows from the highest probability down, by the levels that the class's `own` rows have.

    Each level is a cell, and so is each gap between two. That loses nothing unless there are more levels.
    """
    edges = np.unique(np.quantile(-probabilities[own], np.linspace(0, 1, levels), method="nearest"))
    cells = np.searchsorted(edges, -probabilities, "left") + np.searchsorted(edges, -probabilities, "right")
    return cells, 2 * len(edges) + 1


# Score one or two models on the same real rows, with intervals.

OF_PROBABILITIES = ("roc_auc", "average_precision", "brier", IDEAL)  # no decision enters these
DELIVERED_AS = {"recall_at_precision": "recall", "precision_at_top": "precision"}


def assess(truth: Truth, models: Mapping[str, Predicted], scorer: Scorer) -> dict[str, Any]:
    """Return each model's scores under its name, with `intervals` and unweighted `counts` by the same names.

    With two models, `intervals` also has the `difference`: the first one's score less the second's.
    With more than two classes, `per_class` has each class's scores.
    """
    bootstrap = Bootstrap(truth, scorer)
    objective = scorer.objective.name
    found: dict[str, Any] = {}
    intervals: dict[str, dict[str, Interval]] = {}
    spreads = []
    for name, predicted in models.items():
        probabilities, decisions = predicted
        scores = scorer.score(truth.labels, decisions, probabilities, truth.weights, truth.amounts)
        scores["brier"] = brier(truth.labels, probabilities, truth.weights)
        spread = bootstrap.spread(predicted, scores)
        if objective in ALERT_OBJECTIVES:  # the model has one threshold, and not the best one for these rows
            views: list[dict[str, Any]] = [scores, spread.plain, spread.unlucky, spread.lucky]
            for view in views:
                view[IDEAL] = view[objective]
                view[objective] = view[DELIVERED_AS[objective]]
        if objective == "recall_at_precision":
            precision = spread.interval("precision", scores["precision"])
            if falls_short(precision, scorer.objective.value or 0):
                scores[objective] = None
        found[name] = {key: value and round(value, DIGITS) for key, value in scores.items()}
        intervals[name] = {key: spread.interval(key, value) for key, value in scores.items()}
        spreads.append(spread)
    if len(models) == 2:
        first, second = found.values()
        intervals["difference"] = {}
        for key in first:
            change = None if first[key] is None or second[key] is None else first[key] - second[key]
            of_decisions = key not in OF_PROBABILITIES
            intervals["difference"][key] = spreads[0].difference(spreads[1], key, change, of_decisions)
    found["intervals"] = intervals
    found["counts"] = {name: _counts(truth, predicted, scorer) for name, predicted in models.items()}
    if len(scorer.counts) > 2 and len(truth.labels):
        found["per_class"] = {
            name: _per_class(truth, predicted, scorer) for name, predicted in models.items()
        }
    return found


def _counts(truth: Truth, predicted: Predicted, scorer: Scorer) -> dict[str, int]:
    """Rows, whatever their weight. A row is flagged if it gets any class but the ordinary one."""
    flagged = predicted.decisions != scorer.ordinary
    right = predicted.decisions == truth.labels
    return {
        "flagged": int(np.count_nonzero(flagged)),
        "rightly_flagged": int(np.count_nonzero(flagged & right)),
        "missed": int(np.count_nonzero((truth.labels != scorer.ordinary) & ~right)),
    }


def _per_class(truth: Truth, predicted: Predicted, scorer: Scorer) -> dict[str, Any]:
    scores = scorer.per_class(truth.labels, predicted.decisions, predicted.probabilities, truth.weights)
    return dict(zip(map(str, scorer.classes), scores, strict=True))
