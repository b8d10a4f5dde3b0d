"""Summarise a cross-validation: each candidate's scores and uncertainty, the winner, and a conclusion."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ..modeling.metric_names import METRICS
from ..modeling.metrics import Scorer
from ..settings import SECTION_OF, Settings
from ..settings.values import MEASURES
from .candidates import BASELINES, Candidate
from .cross_validation import CrossValidation
from .schedule import held_out_ratio

# Say in plain words whether balancing helps.

Entry = dict[str, Any]
PLAIN, WEIGHTED, TUNED = (candidate.name for candidate in BASELINES)


@dataclass(frozen=True)
class Findings:
    """What a conclusion is drawn from. `gain(a, b)` is the mean and margin by which candidate a beats b."""

    scorer: Scorer
    negligible: float
    entries: Mapping[str, Entry]
    best: Entry | None  # among the candidates that change the rows and pass the check
    gain: Callable[[str, str], Entry]

    @property
    def balancing_helps(self) -> bool:
        """Whether it gives a clearly better model, and not just a moved threshold."""
        return bool(self.best and self._sign(self.best["gain_when_tuned"]) > 0)

    def conclusion(self) -> list[str]:
        """A few sentences, of which the first answers the question."""
        movable = self.scorer.uses_threshold
        lines = []
        if self.best is None:
            lines.append("No candidate that balances the rows passes the fidelity check.")
        else:
            name = self.best["name"]
            lead = self.best["gain_when_tuned"]
            answer = (
                "does not help here" if (lead["mean"] or 0) <= self.negligible else "is not shown to help"
            )
            condition = "with each at its own best threshold, " if movable else ""
            lines.append(
                f"Balancing {'helps' if self.balancing_helps else answer}: {condition}the best candidate, "
                f"{name}, is {self._against(lead, 'the real rows alone')}."
            )
            unmoved = self.best["gain"], self.gain(name, TUNED)
            if movable and self.scorer.objective.value is None and any(map(self._sign, unmoved)):
                moved = self._sign(self.best["gain"]) > 0 and not self.balancing_helps
                lines.append(
                    f"At the model's own threshold it is {self._against(self.best['gain'], PLAIN)}"
                    f"{', because balancing moves the threshold' if moved else ''}. It is then "
                    f"{self._against(unmoved[1], 'a tuned threshold')}."
                )
            if not self.entries[WEIGHTED]["error"] and self._sign(rival := self.gain(name, WEIGHTED)) < 0:
                lines.append(f"It is {self._against(rival, WEIGHTED)}.")
        if movable:
            lines.append(f"A tuned threshold alone is {self._against(self.entries[TUNED]['gain'], PLAIN)}.")
        return lines

    def _sign(self, gain: Entry) -> int:
        """1 or -1 if the difference exceeds its margin and is not negligible, and otherwise 0."""
        clear = gain["margin"] is not None and abs(gain["mean"]) > max(gain["margin"], self.negligible)
        return int(np.sign(gain["mean"])) if clear else 0

    def _against(self, gain: Entry, rival: str) -> str:
        words = {1: "clearly better than", -1: "clearly worse than", 0: "not clearly different from"}[
            self._sign(gain)
        ]
        label, direction = METRICS[self.scorer.objective.name]
        change = gain | {"mean": gain["mean"] and gain["mean"] * direction}
        return f"{words} {rival} ({label} {signed(change)})"


def signed(gain: Entry) -> str:
    """Format a gain with its sign and its margin."""
    if gain["mean"] is None:
        return "-"
    return f"{round(gain['mean'], 3) + 0.0:+.3f}" + (
        "" if gain["margin"] is None else f" ± {gain['margin']:.3f}"
    )


DIGITS = 6
NEGLIGIBLE = 0.005  # a gain this small is not worth a change; for a cost or a user's scorer, this share of it


def estimate(scores: "pd.Series[float]", ratio: float) -> Entry:
    """Return the mean score over folds, and half of its 95% interval.

    Folds share training rows, so the variance is corrected as in Nadeau and Bengio 2003, by the `ratio` of
    test rows to training rows. That is 1/4 for five folds, and 0.46 for five that go forward in time.
    """
    values = scores.dropna().to_numpy()
    if len(values) < 2:
        return {"mean": round(float(values[0]), DIGITS) if len(values) else None, "margin": None}
    variance = values.var(ddof=1) * (1 / len(values) + ratio)
    margin = stdtrit(len(values) - 1, 0.975) * np.sqrt(variance)
    return {"mean": round(float(values.mean()), DIGITS) + 0.0, "margin": round(float(margin), DIGITS)}


def leaderboard(found: CrossValidation) -> Entry:
    """Rank the candidates, which must include the baselines, and return the result as JSON-ready data."""
    tournament = found.tournament
    standings = _Standings(found)
    entries = standings.entries
    for candidate in found.candidates:
        entries[candidate.name]["params"] = standings.params(candidate)
    ranked = sorted(entries.values(), key=standings.merit, reverse=True)
    passing = [item for item in ranked if item["kind"] == "sampled" and item["passed"]]
    best = max(passing, key=standings.best_merit, default=None)
    winner = standings.winner(best)
    findings = Findings(tournament.scorer, standings.negligible, entries, best, standings.gain)
    scored = [place for place in tournament.rounds if place.number is not None]
    repeats = scored[-1].repeat + 1
    return {
        "metric": str(tournament.settings.compare.metric),
        "objective": standings.metric,
        "uses_threshold": tournament.scorer.uses_threshold,
        "models": [judge.model.name for judge in tournament.judges],
        "folds": -(-len(scored) // repeats),
        "repeats": repeats,
        "fits": len(scored),
        "candidates": ranked,
        "balancing_helps": findings.balancing_helps,
        "conclusion": findings.conclusion(),
        "winner": winner["name"],
        "params": winner["params"],
        "notes": list(found.notes),
    }


class _Standings:
    """Each candidate's entry in the report, and the comparisons between them."""

    def __init__(self, found: CrossValidation) -> None:
        self.tournament = found.tournament
        self.objective = found.tournament.scorer.objective
        self.metric = self.objective.name
        self.direction = METRICS[self.metric].direction
        self.ratio = held_out_ratio(found.tournament.rounds)
        shown = list(dict.fromkeys((*MEASURES, "recall", "precision", self.metric, "tuned")))
        self.by_fold = found.scores.groupby(["candidate", "repeat", "fold"])[shown].mean()
        self.entries = {candidate.name: self._entry(candidate) for candidate in found.candidates}
        size = self.entries[TUNED]["scores"][self.metric]["mean"] or 0
        self.negligible = NEGLIGIBLE * (abs(size) if self.metric in ("cost", "scorer") else 1)

    def gain(self, name: str, over: str, column: str | None = None, its: str | None = None) -> Entry:
        """How much better one candidate is than another, fold by fold. For a cost, that is the saving."""
        own = self.by_fold[column or self.metric].loc[name]
        other = self.by_fold[its or self.metric].loc[over]
        return estimate(self.direction * (own - other), self.ratio)

    def _entry(self, candidate: Candidate) -> Entry:
        name = candidate.name
        results = [result for _, result in self.tournament.scored(candidate)]
        whole = self.tournament.on_whole[PLAIN if candidate.kind == "tuned" else name]
        error = next(filter(None, (result.error for result in (whole, *results))), None)
        if any(result.error for result in results):  # a mean over its other folds could not be compared
            self.by_fold.loc[[name]] = np.nan
        scores = {key: estimate(values, self.ratio) for key, values in self.by_fold.loc[name].items()}
        by_class = len(self.tournament.data.classes) > 2 and not error
        return {
            "name": name,
            "kind": candidate.kind,
            "own_sampler": candidate.sampler is not None,
            "tuned": scores.pop("tuned"),
            "scores": scores,
            "gain": self.gain(name, PLAIN),
            "gain_when_tuned": self.gain(name, PLAIN, "tuned", "tuned"),
            "per_class": self.tournament.per_class(candidate) if by_class else None,
            "folds": len(results),
            "passed": all(result.passed for result in (whole, *results)),
            "passed_on_whole": whole.passed,
            "folds_passed": sum(result.passed for result in results),
            "error": error,
        }

    def merit(self, item: Entry, tuned: bool = False) -> float:
        """A candidate's mean score, signed so that higher is better."""
        mean = (item["tuned"] if tuned else item["scores"][self.metric])["mean"]
        return -np.inf if mean is None else float(self.direction * mean)

    def best_merit(self, item: Entry) -> float:
        """The merit at the model's own threshold or at the candidate's best, whichever is higher."""
        return max(self.merit(item), self.merit(item, tuned=True))

    def winner(self, best: Entry | None) -> Entry:
        """The real rows, unless the `best` candidate that changes them gains about a standard error."""
        tuning_gains = self.merit(self.entries[TUNED]) > self.merit(self.entries[PLAIN]) + self.negligible
        # A threshold is no use to ROC AUC, but an objective such as precision in the top share needs one.
        needs_threshold = self.objective.value is not None and self.metric != "cost"
        baseline = self.entries[TUNED if tuning_gains or needs_threshold else PLAIN]
        if best is None:
            return baseline
        column = "tuned" if self.merit(best, tuned=True) > self.merit(best) else self.metric
        lead = self.gain(best["name"], baseline["name"], column)
        return best if (lead["mean"] or 0) > max(self.negligible, (lead["margin"] or 0) / 2) else baseline

    def params(self, candidate: Candidate) -> Entry | None:
        """The settings that give a candidate, with the threshold that it needs."""
        if candidate.kind == "weighted":
            return None
        return _params(candidate, self.tournament.settings, self._threshold(candidate))

    def _threshold(self, candidate: Candidate) -> str | float:
        item = self.entries[candidate.name]
        tuning_gains = self.merit(item, tuned=True) > self.merit(item) + self.negligible
        tuned = candidate.kind == "tuned" or tuning_gains or self.objective.value is not None
        if candidate.kind == "plain" or not tuned:
            return "balanced"
        if self.metric == "scorer":  # which no setting can name, so its best threshold is given as a number
            probability = self.tournament.best_probability(candidate)
            return "tuned" if probability is None else float(f"{probability:.3g}")
        if self.metric == "f_measure" or self.metric not in MEASURES:
            return str(self.tournament.settings.compare.metric)
        return "tuned"


def _params(candidate: Candidate, settings: Settings, threshold: str | float) -> Entry:
    """A candidate's settings in the sections of params.yaml."""
    changes = dict(candidate.changes)
    now = settings.flat()
    sections = Entry()
    if threshold != "balanced" or settings.train.threshold != "balanced":
        changes["threshold"] = threshold
    (model, *others) = settings.compare.models
    if not others and isinstance(model, str) and model != settings.train.model:
        changes["model"] = model
    for name, value in changes.items():
        if value is not None or now[name] is not None:
            sections.setdefault(SECTION_OF[name], {})[name] = value
    return sections
