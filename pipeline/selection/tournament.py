"""Run candidates on folds, and score each at its own decisions and at its own best threshold."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from .._utils import progress, threads
from .._utils.arrays import Codes
from ..blocks.frames import to_memory
from ..modeling.calibration import OutOfFoldPredictions
from ..modeling.decisions import Priors, fit_decision_rule
from ..modeling.folds import FoldData, folds_of
from ..modeling.metrics import Scorer, Scores
from ..modeling.models import ModelSpec
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import Fold
from ..settings import Settings
from ..settings.values import Objective
from ..validation.validated import Validated
from .candidates import BASELINES, Candidate, CandidateKind
from .evaluation import FoldResult, evaluate

THRESHOLD_MEASURES = ("g_mean", "f_measure", "cost")  # the objectives that depend on the threshold
FoldKey = tuple[int, int]  # the repeat, and the fold within it


class Tournament:
    """The results of candidates on the folds of one table, which `play` adds to."""

    def __init__(self, data: Validated, folds: int, settings: Settings, processes: bool) -> None:
        """`processes` runs folds in processes, which suits long work, and otherwise in threads."""
        self.data, self.settings, self._processes = data, settings, processes
        features, real = FoldData(data).features, to_memory(data.table)
        self.models = [
            ModelSpec.of(model).suited_to(features, real, data.labels, settings)
            for model in dict.fromkeys(settings.compare.models)
        ]
        objective = Objective.parse(settings.compare.metric)
        self.scorer = Scorer.of(data.classes, data.counts, settings.train.positive, objective)
        repeats = folds_of(Relations(data).splitter(), folds, settings.seed, settings.compare.repeats)
        self.folds = {
            (repeat, n): fold for repeat, found in enumerate(repeats) for n, fold in enumerate(found)
        }
        self.results: dict[str, dict[FoldKey | None, FoldResult]] = defaultdict(dict)
        self._kinds: dict[str, CandidateKind] = {}
        self._scores: dict[str, list[dict[str, Any]]] = {}

    def play(self, candidates: Sequence[Candidate], keys: Sequence[FoldKey | None]) -> None:
        """Run the candidates on those of these folds that they have not run.

        The key None is the whole table, which is only checked. A fold's candidates stay together to share
        work, unless cores would idle.
        """
        fitted, workers = [one for one in candidates if one.kind != "tuned"], threads.count()
        due = {key: [one for one in fitted if key not in self.results[one.name]] for key in keys}
        most = max(ceil(sum(map(len, due.values())) / (2 * workers)), 1)
        jobs = [(key, own[share]) for key, own in due.items() for share in threads.spans(len(own), most)]
        tasks = [
            partial(_play, self.data, key and self.folds[key], part, self.models, self.settings)
            for key, part in jobs
        ]
        if self._processes and len(tasks) > 1:
            pool = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
            done = progress.track(pool(delayed(task)() for task in tasks), len(tasks), "Comparing")
        else:
            done = threads.stream(lambda task: task(), tasks, "Comparing")
        for results, (key, part) in zip(done, jobs, strict=True):
            for candidate, result in zip(part, results, strict=True):
                self.results[candidate.name][key] = result
                self._scores.pop(candidate.name, None)
        for candidate in candidates:
            self._kinds[candidate.name] = candidate.kind
            if candidate.kind == "tuned":  # the same fits as no balancing
                self.results[candidate.name] = self.results[BASELINES[0].name]

    def scores(self, name: str) -> list[dict[str, Any]]:
        """A row for each of a candidate's folds and models.

        `tuned` is the objective at the candidate's own best threshold. An objective with a number, such as
        a cost, is pointless at any other, so only no balancing is then scored at the model's own decisions.
        """
        if name not in self._scores:
            self._scores[name] = self._score(name)
        return self._scores[name]

    def _score(self, name: str) -> list[dict[str, Any]]:
        objective, rows = self.scorer.objective, []
        for key, result in self.results[name].items():
            if key is None:
                continue
            row = {
                "candidate": name,
                "repeat": key[0],
                "fold": key[1],
                "passed": result.passed,
                "error": result.error,
            }
            rows += [row] if result.error else []
            for number, (held, _, _) in enumerate(result.predictions):
                decisions = self.decisions(name, key, number)
                scores = self.scorer.score(held.labels, decisions, held.outputs, held.weights)
                tuned = scores[objective.name]
                if objective.name in THRESHOLD_MEASURES and not self._always_tuned(name):
                    decisions = self.decisions(name, key, number, tuned=True)
                    tuned = self.scorer.score_decisions(held.labels, decisions, held.weights)[objective.name]
                rows.append(row | {"model": self.models[number].name, **scores, "tuned": tuned})
        return rows

    def _always_tuned(self, name: str) -> bool:
        return self._kinds[name] == "tuned" or (
            self._kinds[name] != "plain" and self.scorer.objective.value is not None
        )

    def decisions(self, name: str, key: FoldKey, model: int, tuned: bool = False) -> Codes:
        """A candidate's decisions on a fold's test rows.

        A tuned threshold is set on the other folds' rows.
        """
        rows, own, priors = self.results[name][key].predictions[model]
        if not tuned and not self._always_tuned(name):
            return own
        others = [
            result.predictions[model].rows
            for other, result in self.results[name].items()
            if other and other != key and other[0] == key[0] and result.predictions
        ]
        held = OutOfFoldPredictions.join([OutOfFoldPredictions.none(len(priors.real)), *others])
        rule = fit_decision_rule(
            priors, lambda: held, "tuned", self.scorer, calibrating=self._calibrates(priors)
        )
        return own if rule.defers else rule.decisions(rows.outputs)

    def _calibrates(self, priors: Priors) -> bool:
        """Calibration keeps the rows' order, so it matters only for costs and for over two classes."""
        return self.scorer.objective.name == "cost" or len(priors.real) > 2

    def per_class(self, name: str) -> dict[str, Scores]:
        """A candidate's scores for each class, over the test rows of all its folds and models."""
        parts = [
            (*found.rows[:3], self.decisions(name, key, number))
            for key, result in self.results[name].items()
            if key
            for number, found in enumerate(result.predictions)
        ]
        ranks, labels, weights, decisions = map(np.concatenate, zip(*parts, strict=True))
        scores = self.scorer.per_class(labels, decisions, ranks, weights)
        return dict(zip(map(str, self.data.classes), scores, strict=True))


def _play(
    data: Validated,
    fold: Fold | None,
    candidates: Sequence[Candidate],
    models: Sequence[ModelSpec],
    settings: Settings,
) -> list[FoldResult]:
    with threads.limit(1), progress.shown(False):
        prepared = FoldData(data, fold, settings if any(model.stops_early for model in models) else None)
        return [evaluate(prepared, candidate, models, settings) for candidate in candidates]
