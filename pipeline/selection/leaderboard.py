"""Summarise a cross-validation: each candidate's scores and uncertainty, the winner, and a conclusion."""

from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..modeling.metric_names import METRICS
from ..settings import SECTION_OF, Metric
from .candidates import BASELINES, Candidate
from .cross_validation import CrossValidation

Entry = dict[str, Any]

DIGITS = 6
NEGLIGIBLE = 0.005  # a gain this small is not worth balancing for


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


def leaderboard(comparison: CrossValidation) -> Entry:
    """Rank the candidates, which must include the baselines, and return the result as JSON-ready data."""
    plan, folds = comparison.settings.compare, comparison.folds
    grouped = comparison.scores.groupby(["candidate", "repeat", "fold"])
    by_fold, passed = grouped[list(get_args(Metric))].mean(), grouped[["passed"]].all()

    def gain(name: str, over: str) -> Entry:
        return estimate(by_fold[plan.metric].loc[name] - by_fold[plan.metric].loc[over], folds)

    def entry(candidate: Candidate) -> Entry:
        name, whole = candidate.name, comparison.whole[candidate.name]
        verdicts = passed.loc[name].to_numpy()
        errors = comparison.scores.loc[comparison.scores["candidate"] == name, "error"].dropna()
        return {
            "name": name,
            "kind": candidate.kind,
            "scores": {metric: estimate(values, folds) for metric, values in by_fold.loc[name].items()},
            "gain": gain(name, BASELINES[0].name),
            "passed": bool(whole["passed"] and verdicts.all()),
            "passed_on_whole": whole["passed"],
            "folds_passed": int(verdicts.sum()),
            "error": whole["error"] or next(iter(errors), None),
            "params": None if candidate.kind == "weighted" else _params(candidate, comparison),
        }

    entries = list(map(entry, comparison.candidates))
    entries.sort(key=lambda item: -(item["scores"][plan.metric]["mean"] or 0))
    eligible = [item for item in entries if item["passed"] and item["params"]]
    plain = next(item for item in entries if item["kind"] == "plain")
    winner = eligible[0] if (eligible[0]["gain"]["mean"] or 0) > NEGLIGIBLE else plain
    sampled = next((item for item in eligible if item["kind"] == "sampled"), None)
    simple = next(item for item in entries if item["kind"] in ("weighted", "tuned"))
    lead = sampled and gain(sampled["name"], simple["name"])
    return {
        "metric": plan.metric,
        "models": list(plan.models),
        "folds": folds,
        "repeats": plan.repeats,
        "fits": len(passed.loc[plain["name"]]),
        "candidates": entries,
        "balancing_helps": bool(sampled and _is_significant(sampled["gain"])),
        "conclusion": _conclusion(METRICS[plan.metric].label, sampled, simple, lead or {}),
        "winner": winner["name"],
        "params": winner["params"],
        "notes": list(comparison.notes),
    }


def _params(candidate: Candidate, comparison: CrossValidation) -> Entry:
    """A candidate's settings as params.yaml takes them.

    They reset a threshold that it was not scored with.
    """
    settings, changes = comparison.settings, dict(candidate.changes)
    if settings.train.threshold != "balanced":
        changes.setdefault("threshold", "balanced")
    sections: Entry = {}
    for name, value in changes.items():
        if value is not None or settings.flat()[name] is not None:
            sections.setdefault(SECTION_OF[name], {})[name] = value
    return sections


def _is_significant(gain: Entry) -> bool:
    return gain["margin"] is not None and gain["mean"] > max(gain["margin"], NEGLIGIBLE)


def _conclusion(metric: str, sampled: Entry | None, simple: Entry, lead: Entry) -> list[str]:
    if sampled is None:
        return ["No candidate that balances the rows passes the fidelity check."]
    gain = sampled["gain"]
    change = f"{sampled['name']} changes {metric} by {signed(gain)} against no balancing."
    if (gain["mean"] or 0) <= NEGLIGIBLE:
        return [f"Balancing does not help here: at best, {change}"]
    opening = (
        "Balancing helps:"
        if _is_significant(gain)
        else "Balancing is not shown to help: within the uncertainty,"
    )
    rival = "class weights" if simple["kind"] == "weighted" else "a tuned threshold"
    verdict = (
        "It also beats {} ({})."
        if _is_significant(lead)
        else "It does not clearly beat {} on the real rows ({})."
    )
    return [f"{opening} {change}", verdict.format(rival, signed(lead))]


def signed(gain: Entry) -> str:
    """Format a gain with its sign and its margin."""
    if gain["mean"] is None:
        return "-"
    return f"{round(gain['mean'], 3) + 0.0:+.3f}" + (
        "" if gain["margin"] is None else f" ± {gain['margin']:.3f}"
    )
