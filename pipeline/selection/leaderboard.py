"""Summarise a cross-validation: each candidate's scores and uncertainty, the winner, and a conclusion."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..modeling.metric_names import METRICS
from ..settings import SECTION_OF, Settings
from ..settings.values import MEASURES
from .candidates import Candidate
from .conclusion import PLAIN, TUNED, Entry, Findings
from .cross_validation import CrossValidation

DIGITS = 6
NEGLIGIBLE = 0.005  # a gain this small is not worth a change; for a cost, this share of it


def estimate(scores: "pd.Series[float]", folds: int) -> Entry:
    """Return the mean score over folds, and half of its 95% interval.

    Folds share training rows, so the variance is corrected as in Nadeau and Bengio 2003.
    """
    values = scores.dropna().to_numpy()
    if len(values) < 2:
        return {"mean": round(float(values[0]), DIGITS) if len(values) else None, "margin": None}
    variance = values.var(ddof=1) * (1 / len(values) + 1 / (folds - 1))
    margin = stdtrit(len(values) - 1, 0.975) * np.sqrt(variance)
    return {"mean": round(float(values.mean()), DIGITS) + 0.0, "margin": round(float(margin), DIGITS)}


def leaderboard(found: CrossValidation) -> Entry:
    """Rank the candidates, which must include the baselines, and return the result as JSON-ready data."""
    tournament, settings = found.tournament, found.tournament.settings
    metric, objective = tournament.scorer.objective.name, tournament.scorer.objective
    shown = list(dict.fromkeys((*MEASURES, "recall", "precision", metric)))
    direction = METRICS[metric].direction
    grouped = found.scores.groupby(["candidate", "repeat", "fold"])
    by_fold, passed = grouped[[*shown, "tuned"]].mean(), grouped[["passed"]].all()

    def gain(name: str, over: str, column: str = metric, its: str = metric) -> Entry:
        """How much better one candidate is than another, fold by fold. For a cost, that is the saving."""
        return estimate(direction * (by_fold[column].loc[name] - by_fold[its].loc[over]), found.folds)

    def entry(candidate: Candidate) -> Entry:
        name, whole = candidate.name, tournament.results[candidate.name].get(None)
        verdicts = passed.loc[name].to_numpy()
        errors = [one.error for one in tournament.results[name].values()]
        scores = {key: estimate(values, found.folds) for key, values in by_fold.loc[name].items()}
        by_class = len(tournament.data.classes) > 2 and not any(errors)
        return {
            "name": name,
            "kind": candidate.kind,
            "tuned": scores.pop("tuned"),
            "scores": scores,
            "gain": gain(name, PLAIN),
            "gain_when_tuned": gain(name, PLAIN, "tuned", "tuned"),
            "per_class": tournament.per_class(name) if by_class else None,
            "folds": len(verdicts),
            "passed": bool(verdicts.all() and (whole is None or whole.passed)),
            "passed_on_whole": whole and whole.passed,
            "dropped": whole is None,
            "folds_passed": int(verdicts.sum()),
            "error": (whole and whole.error) or next(filter(None, errors), None),
        }

    def merit(item: Entry, column: str = metric) -> float:
        mean = (item["tuned"] if column == "tuned" else item["scores"][metric])["mean"]
        return -np.inf if mean is None else float(direction * mean)

    entries = {candidate.name: entry(candidate) for candidate in found.candidates}
    negligible = NEGLIGIBLE * (entries[TUNED]["scores"][metric]["mean"] or 0 if metric == "cost" else 1)
    for candidate in found.candidates:
        item = entries[candidate.name]
        tuned = candidate.kind == "tuned" or merit(item, "tuned") > merit(item) + negligible
        tuned |= candidate.kind != "plain" and objective.value is not None
        threshold = (
            _threshold_for(settings.compare.metric) if tuned and candidate.kind != "plain" else "balanced"
        )
        item["params"] = None if candidate.kind == "weighted" else _params(candidate, settings, threshold)
    ranked = sorted(entries.values(), key=lambda item: (item["folds"], merit(item)), reverse=True)
    sampled = [
        item for item in ranked if item["kind"] == "sampled" and item["passed"] and not item["dropped"]
    ]
    best = max(sampled, key=lambda item: max(merit(item), merit(item, "tuned")), default=None)
    # A threshold is no use to ROC AUC, but an objective such as precision in the top share needs one.
    worth_tuning = merit(entries[TUNED]) > merit(entries[PLAIN]) + negligible or (
        objective.value and metric != "cost"
    )
    winner = entries[TUNED if worth_tuning else PLAIN]
    if best:  # changing the rows must gain about a standard error
        lead = gain(best["name"], winner["name"], "tuned" if merit(best, "tuned") > merit(best) else metric)
        winner = best if (lead["mean"] or 0) > max(negligible, (lead["margin"] or 0) / 2) else winner
    findings = Findings(objective, negligible, entries, best, gain)
    return {
        "metric": settings.compare.metric,
        "models": [model.name for model in tournament.models],
        "folds": found.folds,
        "repeats": settings.compare.repeats,
        "fits": entries[PLAIN]["folds"],
        "candidates": ranked,
        "balancing_helps": findings.balancing_helps,
        "conclusion": findings.conclusion(),
        "winner": winner["name"],
        "params": winner["params"],
        "notes": list(found.notes),
    }


def _threshold_for(metric: str) -> str:
    return metric if metric == "f_measure" or metric not in MEASURES else "tuned"


def _params(candidate: Candidate, settings: Settings, threshold: str) -> Entry:
    """A candidate's settings in the sections of params.yaml, with the threshold that it needs."""
    changes, now, sections = dict(candidate.changes), settings.flat(), Entry()
    if threshold != "balanced" or settings.train.threshold != "balanced":
        changes["threshold"] = threshold
    (model, *others) = settings.compare.models
    if not others and isinstance(model, str) and model != settings.train.model:
        changes["model"] = model
    for name, value in changes.items():
        if value is not None or now[name] is not None:
            sections.setdefault(SECTION_OF[name], {})[name] = value
    return sections
