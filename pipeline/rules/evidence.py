"""Whether a rule that holds in every row is more than an accident."""

import numpy as np

from ..space.rows import Rows
from .kinds import Rule

SURPRISE = 5.0  # an accident may pass with a probability of exp(-SURPRISE), over all candidates together


def needed(candidates: int) -> float:
    """The least evidence, as minus the log of the probability that unrelated columns would comply."""
    return SURPRISE + float(np.log(max(candidates, 1)))


def shuffled(rows: Rows) -> Rows:
    """The rows with each column shuffled on its own, which ends every relation between columns."""
    random = np.random.default_rng(0)
    return Rows(random.permuted(rows.values, axis=0), random.permuted(rows.codes, axis=0))


def evidence(rule: Rule, unrelated: Rows) -> float:
    """Minus the log of the probability that as many rows of unrelated columns would all keep the rule."""
    return -len(unrelated) * float(np.log1p(-rule.broken(unrelated).sum() / (len(unrelated) + 1)))
