"""How often the 95% intervals cover the true score, and thresholds keep their promise, by simulation."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax
from scipy.stats import bootstrap
from sklearn.metrics import roc_auc_score

from steelyard.modeling.calibration import OutOfFoldPredictions
from steelyard.modeling.decisions import DecisionRule, Priors, fit_decision_rule
from steelyard.modeling.intervals import RESAMPLES, Predicted, Truth, assess
from steelyard.modeling.metrics import Scorer
from steelyard.settings.values import Objective

from .measuring import heading, line, seconds

RARE_ROWS = 15, 40, 100
COMMON_PER_RARE = 20
POPULATION = 30_000  # rare rows, on which the true scores are measured
TRIALS = 1000


class World(NamedTuple):
    """Two models that each see a noisy signal of the class. Classes are `gap` standard deviations apart."""

    gap: float
    objective: str = "cost:20"
    group: int = 1  # rows of one customer, who share their class and most of their signal
    weighted: bool = False
    classes: int = 2


WORLDS = {
    "weak model": World(0.7, "precision_at_top:0.05"),
    "good model": World(1.8),
    "nearly perfect model": World(3.5, "recall_at_precision:0.8"),
    "groups of 5 rows": World(1.8, group=5),
    "weights": World(1.8, weighted=True),
    "cost by row": World(1.8, "cost:amount/5"),
    "four classes": World(2.2, classes=4),
}


def sample(world: World, rare: int, seed: int) -> tuple[Truth, dict[str, Predicted], Scorer]:
    random = np.random.default_rng(seed)
    counts = np.array([rare * COMMON_PER_RARE, *[rare] * (world.classes - 1)])
    labels = np.repeat(np.arange(world.classes, dtype=np.int32), counts)
    rows = len(labels)
    units = np.arange(rows) // world.group
    shared = random.normal(size=(rows, world.classes))[units]
    noise = 0.85 * shared + np.sqrt(1 - 0.85**2) * random.normal(size=shared.shape)
    weights = random.lognormal(0, 0.7, rows) if world.weighted else np.ones(rows)
    amounts = random.lognormal(4, 1, rows)
    scorer = Scorer(counts, 1, Objective.parse(world.objective), range(world.classes))
    models = {}
    for name, blur, eagerness in (("first", 0.0, 1.0), ("second", 0.4, 0.7)):
        distance = world.gap / np.sqrt(2)
        signal = distance * np.eye(world.classes)[labels] + noise + blur * random.normal(size=noise.shape)
        probabilities = softmax(signal * distance / (1 + blur**2) + np.log(counts), axis=1)
        worth = np.where(np.arange(world.classes), COMMON_PER_RARE**eagerness, 1)
        if scorer.objective.column:
            worth = np.column_stack([np.full(rows, 5), amounts])
        models[name] = Predicted(probabilities, (probabilities * worth).argmax(axis=1).astype(np.int32))
    return Truth(labels, weights, amounts, units), models, scorer


def coverage(
    world: World, rare: int, trials: int, population: int = POPULATION
) -> dict[tuple[str, str], tuple[float, float]]:
    """For each score and difference: the share of its intervals that hold the truth, and their mean width."""
    true = assess(*sample(world, population, 0))
    true["difference"] = {
        key: value - true["second"][key]
        for key, value in true["first"].items()
        if value is not None and true["second"][key] is not None
    }
    found = defaultdict(list)
    for trial in range(trials):
        intervals = assess(*sample(world, rare, trial + 1))["intervals"]
        for side, of_side in intervals.items():
            for key, interval in of_side.items():
                if interval and true[side].get(key) is not None:
                    covered = interval["low"] <= true[side][key] <= interval["high"]
                    found[side, key].append((covered, interval["high"] - interval["low"]))
    return {key: tuple(np.mean(trials, axis=0)) for key, trials in found.items()}


def rule_for(world: World, rare: int, seed: int) -> DecisionRule:
    truth, models, scorer = sample(world, rare, seed)
    held_out = OutOfFoldPredictions(models["first"].probabilities, truth.labels, truth.weights, truth.amounts)
    return fit_decision_rule(Priors(scorer.counts, scorer.counts, False), lambda: held_out, "tuned", scorer)


def precision_promises(gap: float, rare: int, trials: int) -> tuple[int, int]:
    """How many thresholds for a precision of 0.8 come without a warning, and how many of those hold."""
    world = World(gap, "recall_at_precision:0.8")
    truth, models, _ = sample(world, POPULATION // 5, 0)
    rules = [rule_for(world, rare, trial + 1) for trial in range(trials)]
    flagged = [rule.decisions(models["first"].probabilities) == 1 for rule in rules if not rule.shortfall]
    return len(flagged), sum(truth.labels[rows].sum() >= 0.8 * rows.sum() > 0 for rows in flagged)


def against_scipy(rare: int) -> tuple[float, float]:
    """Seconds for all of two models' intervals, and for SciPy's bootstrap of their difference in ROC AUC."""
    truth, models, scorer = sample(World(1.8), rare, 1)
    columns = [truth.labels, *(model.probabilities[:, 1] for model in models.values())]

    def difference(labels: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
        return roc_auc_score(labels, first) - roc_auc_score(labels, second)

    options = {"paired": True, "vectorized": False, "n_resamples": RESAMPLES, "method": "percentile"}
    ours = seconds(lambda: assess(truth, models, scorer))
    return ours, seconds(lambda: bootstrap(columns, difference, batch=10, **options), 1)


def main(tables: Path | None, only: str, trials: int = TRIALS) -> None:
    title = f"Coverage of the 95% intervals in {trials:,} trials"
    heading(title, "rows", "rare rows", "lowest", "of", "median", "width for ROC AUC", "for its difference")
    for name, world in WORLDS.items():
        for rare in RARE_ROWS if only in name else ():
            found = coverage(world, rare, trials)
            side, key = min(found, key=found.__getitem__)
            median = np.median([share for share, _ in found.values()])
            widths = [f"{found[side, 'roc_auc'][1]:.3f}" for side in ("first", "difference")]
            worst = key + " (difference)" * (side == "difference")
            line(name, str(rare), f"{found[side, key][0]:.1%}", worst, f"{median:.1%}", *widths)
    heading(
        f"Thresholds for a precision of 0.8, in {trials:,} trials", "gap", "rare rows", "promised", "kept"
    )
    for gap in (0.7, 2.5, 3.5):
        for rare in (40, 100, 400):
            promised, kept = precision_promises(gap, rare, trials)
            line(str(gap), str(rare), str(promised), str(kept))
    heading("Time for the intervals", "rows", "Steelyard, all scores", "SciPy, one score", "ratio")
    for rare in (50, 1000):
        ours, peer = against_scipy(rare)
        line(f"{rare * (1 + COMMON_PER_RARE):,}", f"{ours:.2f} s", f"{peer:.1f} s", f"{peer / ours:.0f}")
