"""Run candidates on folds, and score each at its own decisions and at its own best threshold."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn import config_context, get_config

from .._utils import progress, threads
from .._utils.arrays import Codes, Mask
from ..blocks.frames import to_memory
from ..errors import SteelyardError
from ..modeling.calibration import OutOfFoldPredictions
from ..modeling.decisions import DecisionRule, Priors, fit_decision_rule
from ..modeling.features import weights_of
from ..modeling.folds import FoldData
from ..modeling.metrics import Scorer, Scores, amounts_in
from ..modeling.models import ModelSpec
from ..preprocessing.splitting import Fold
from ..settings import Settings, TrainSettings
from ..settings.values import Objective
from ..validation.validated import Validated
from .candidates import BASELINES, Candidate
from .evaluation import FoldResult, Judge, evaluate
from .schedule import Round, schedule

TASKS_PER_WORKER = 2  # at least, so that no core idles for long at the end


class Tournament:
    """The results of candidates on the folds of one table. Every candidate runs every fold."""

    def __init__(self, data: Validated, repeats: Sequence[Sequence[Fold]], settings: Settings) -> None:
        self.data = data
        self.settings = settings
        self.rounds = schedule(data, repeats, settings.seed)
        objective = Objective.parse(settings.compare.metric)
        self.scorer = Scorer.of(data.classes, data.counts, settings.train.positive, objective)
        self._table = to_memory(data.table)
        self._weights = weights_of(self._table, data.named("weight"))
        self._amounts = amounts_in(self._table, objective.column)
        self.judges = list(self._judges())
        self.results: dict[str, list[FoldResult]] = {}  # of each candidate, in the order of the rounds
        self.on_whole: dict[str, FoldResult] = {}  # the check's verdict on all the rows

    def _judges(self) -> Iterator[Judge]:
        """`train.params` and `train.categories` are for `train.model`; if that is not set, for all."""
        train = self.settings.train
        models = list(dict.fromkeys(self.settings.compare.models))
        for_all = train.model == TrainSettings.model and train.model not in models
        features = FoldData(self.data).features
        for model in models:
            own = self.settings
            if model != train.model and not for_all:
                own = own.changed(params=None, categories=TrainSettings.categories)
            yield Judge(ModelSpec.of(model).suited_to(features, self._table, self.data.labels, own), own)

    def play(self, candidates: Sequence[Candidate], in_processes: bool, checking_whole: bool) -> None:
        """Run the candidates in processes, which suits long work, or else in threads.

        A fold's candidates stay together to share work, unless cores would idle.
        """
        fitted = [one for one in candidates if one.kind != "tuned"]
        places: list[Round | None] = [None] if checking_whole else []
        places += self.rounds[::-1]  # of forward folds, the latest take longest
        parts = ceil(TASKS_PER_WORKER * threads.count() / max(len(places), 1))
        jobs = [(place, fitted[part::parts]) for place in places for part in range(min(parts, len(fitted)))]
        play = partial(_play, self.data, self.judges, self.settings, get_config())
        if in_processes and len(jobs) > 1:
            pool = Parallel(threads.count(), return_as="generator", batch_size=1, max_nbytes=None)
            done = progress.track(pool(delayed(play)(*job) for job in jobs), len(jobs), "Comparing")
        else:
            done = threads.stream(lambda job: play(*job), jobs, "Comparing")
        self.results = {one.name: [] for one in fitted}
        for results, (place, played) in zip(done, jobs, strict=True):
            for candidate, result in zip(played, results, strict=True):
                if place is None:
                    self.on_whole[candidate.name] = result
                else:
                    self.results[candidate.name].insert(0, result)
        for candidate in candidates:
            if candidate.kind == "tuned":  # the same fits as no balancing
                self.results[candidate.name] = self.results[BASELINES[0].name]

    def scored(self, candidate: Candidate) -> list[tuple[Round, FoldResult]]:
        """A candidate's results in the rounds that count."""
        played = zip(self.rounds, self.results[candidate.name], strict=True)
        return [(place, result) for place, result in played if place.number is not None]

    def scores(self, candidate: Candidate, tuning: bool = True) -> list[dict[str, Any]]:
        """A row for each of a candidate's folds and models.

        `tuned` is the objective at the candidate's own best threshold, which is sought only with `tuning`.
        """
        rows = []
        for place, result in self.scored(candidate):
            row = {"candidate": candidate.name, "repeat": place.repeat, "fold": place.number}
            row |= {"passed": result.passed, "error": result.error}
            if result.error:
                rows.append(row)
                continue
            for model, judge in enumerate(self.judges):
                scores = self._score(candidate, place, result, model, self._always_tuned(candidate))
                best = scores
                if tuning and self.scorer.uses_threshold and not self._always_tuned(candidate):
                    best = self._score(candidate, place, result, model, tuned=True)
                rows.append(
                    row | {"model": judge.model.name, **scores, "tuned": best[self.scorer.objective.name]}
                )
        return rows

    def _always_tuned(self, candidate: Candidate) -> bool:
        """An objective with a number, such as a cost, is pointless at any but its own threshold."""
        return candidate.kind == "tuned" or (
            candidate.kind != "plain" and self.scorer.objective.value is not None
        )

    def _score(
        self, candidate: Candidate, place: Round, result: FoldResult, model: int, tuned: bool
    ) -> Scores:
        rows, decisions = self._predictions(candidate, place, result, model, tuned)
        return self.scorer.score(rows.labels, decisions, rows.outputs, rows.weights, rows.amounts, rows.X)

    def _predictions(
        self, candidate: Candidate, place: Round, result: FoldResult, model: int, tuned: bool
    ) -> tuple[OutOfFoldPredictions, Codes]:
        """A fold's test rows with a model's outputs, and its decisions. A scorer gets probabilities."""
        outputs, decisions, priors = result.predictions[model]
        rows = self._rows(place.test, outputs)
        for_scorer = self.scorer.objective.name == "scorer"
        if not tuned and not for_scorer:
            return rows, decisions
        rule = self._rule(candidate, model, priors, place.repeat, place.training, tuned)
        if not rule.defers:
            decisions = rule.decisions(outputs, rows.amounts)
        return rows._replace(outputs=rule.probabilities(outputs)) if for_scorer else rows, decisions

    def _rule(
        self, candidate: Candidate, model: int, priors: Priors, repeat: int, known: Mask, tuned: bool
    ) -> DecisionRule:
        """Calibrate a model, and set its threshold, on what a repeat's rounds said of the `known` rows."""

        def held_out() -> OutOfFoldPredictions:
            parts = [OutOfFoldPredictions.none(len(self.data.classes))]
            for place, result in zip(self.rounds, self.results[candidate.name], strict=True):
                if place.repeat == repeat and result.predictions:
                    outputs = result.predictions[model].outputs
                    parts.append(self._rows(place.test & known, outputs[known[place.test]]))
            return OutOfFoldPredictions.join(parts)

        threshold = "tuned" if tuned else "balanced"
        return fit_decision_rule(priors, held_out, threshold, self.scorer, self.scorer.needs_calibration)

    def _rows(self, mask: Mask, outputs: Any) -> OutOfFoldPredictions:
        amounts = None if self._amounts is None else self._amounts[mask]
        for_scorer = self.scorer.objective.name == "scorer"
        X = self._table[mask].drop(columns=[self.data.target]) if for_scorer else None
        return OutOfFoldPredictions(outputs, self.data.labels[mask], self._weights[mask], amounts, X)

    def best_probability(self, candidate: Candidate) -> float | None:
        """The probability from which a positive decision scores best, with the first model, over all rows."""
        place, result = self.scored(candidate)[-1]
        if not result.predictions:
            return None
        priors = result.predictions[0].priors
        return self._rule(candidate, 0, priors, place.repeat, self.data.labels >= 0, tuned=True).threshold

    def per_class(self, candidate: Candidate) -> dict[str, Scores]:
        """A candidate's scores for each class, over the test rows of all its folds and models."""
        parts = [
            self._predictions(candidate, place, result, model, self._always_tuned(candidate))
            for place, result in self.scored(candidate)
            for model in range(len(self.judges))
        ]
        rows = OutOfFoldPredictions.join([rows for rows, _ in parts])
        decisions = np.concatenate([decisions for _, decisions in parts])
        scores = self.scorer.per_class(rows.labels, decisions, rows.outputs, rows.weights)
        return dict(zip(map(str, self.data.classes), scores, strict=True))


def _play(
    data: Validated,
    judges: Sequence[Judge],
    settings: Settings,
    config: dict[str, Any],
    place: Round | None,
    candidates: Sequence[Candidate],
) -> list[FoldResult]:
    """One task. A worker does not inherit scikit-learn's `config`, such as metadata routing."""
    stopping = settings if any(judge.model.stops_early for judge in judges) else None
    with threads.limit(1), progress.shown(False), config_context(**config):
        try:
            fold = FoldData(data, place.fold if place else None, stopping)
            return [evaluate(fold, candidate, judges, settings) for candidate in candidates]
        except SteelyardError as error:
            if place is None or place.number is not None:
                raise
            return [FoldResult(False, str(error))] * len(candidates)  # its rows may be too few for the model
