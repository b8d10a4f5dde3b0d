"""95% intervals for two models' test scores and for their difference, by a delete-a-group jackknife."""

from collections.abc import Callable

import numpy as np
from scipy.special import stdtrit

from .._utils.arrays import Mask
from ..preprocessing.splitting import Splitter
from .metrics import Scores

PARTS = 20
DIGITS = 6
UNBOUNDED = ("cost", "brier")  # the scores that can exceed 1
Interval = list[float] | None


def intervals(
    score: Callable[[Mask], dict[str, Scores]], whole: dict[str, Scores], rows: Splitter
) -> dict[str, dict[str, Interval]]:
    """The intervals of the "balanced" and "unbalanced" scores in `whole`, and of their "difference".

    The test rows are dealt into parts that keep groups whole, and `score(mask)` scores them without each
    part in turn. Both models lose the same rows, so the difference gets the benefit of pairing.
    """
    parts = rows.deal(PARTS, np.random.default_rng(0)) if len(rows.labels) else np.empty(0, np.int64)
    without = [score(parts != part) for part in np.unique(parts)]
    found: dict[str, dict[str, Interval]] = {"balanced": {}, "unbalanced": {}, "difference": {}}
    for key in whole["balanced"]:
        values = np.array(
            [[one[side][key] for one in (whole, *without)] for side in ("balanced", "unbalanced")], float
        )
        for side, (value, *others) in zip(found, (*values, values[0] - values[1]), strict=True):
            found[side][key] = None
            if len(others) > 1 and np.isfinite([value, *others]).all():
                margin = stdtrit(len(others) - 1, 0.975) * np.sqrt((len(others) - 1) * np.var(others))
                if margin < 1e-12 and side != "difference":  # no error was seen: the rule of three
                    margin = 3 / np.bincount(rows.labels)[np.unique(rows.labels)].min()
                low, high = (
                    (-np.inf, np.inf) if side == "difference" else (0, 1 if key not in UNBOUNDED else np.inf)
                )
                found[side][key] = np.clip([value - margin, value + margin], low, high).round(DIGITS).tolist()
    return found
