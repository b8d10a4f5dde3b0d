"""Decide whether a rule that holds in every row is more than an accident."""

import numpy as np

from ...preprocessing.rows import Rows
from .kinds import Rule

MIN_EVIDENCE = 5.0  # an accident may pass with a probability of exp(-SURPRISE), over all candidates together


def required_evidence(candidates: int) -> float:
    """The evidence that a rule needs when it is one of so many candidates: a Bonferroni correction."""
    return MIN_EVIDENCE + float(np.log(max(candidates, 1)))


def shuffle_columns(rows: Rows) -> Rows:
    """Shuffle each column separately, which destroys every relation between columns."""
    random = np.random.default_rng(0)
    return Rows(random.permuted(rows.values, axis=0), random.permuted(rows.codes, axis=0))


def evidence(rule: Rule, unrelated: Rows) -> float:
    """Minus the log of the probability that rows of `unrelated` columns would all keep the rule."""
    return -len(unrelated) * float(np.log1p(-rule.broken(unrelated).sum() / (len(unrelated) + 1)))
