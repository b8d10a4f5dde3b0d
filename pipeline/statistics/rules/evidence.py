"""Decide whether a rule that the real rows keep is more than an accident."""

import numpy as np

from ...preprocessing.rows import Rows

MIN_EVIDENCE = 5.0  # an accident may pass with a probability of exp(-5), over all candidates together
MAX_EXCEPTIONS = 0.01  # share of the real rows that may break a rule, as typing errors and refunds do
CHANCE_RATIO = 20  # unrelated columns must break a rule this many times as often as the real rows do


def required_evidence(candidates: int) -> float:
    """The evidence that a rule needs when it is one of so many candidates: a Bonferroni correction."""
    return MIN_EVIDENCE + float(np.log(max(candidates, 1)))


def is_convincing(rows: int, exceptions: int, chance: float, candidates: int) -> bool:
    """Whether so few `exceptions` among so many `rows` make a rule, which is one of many `candidates`.

    `chance` is the share of rows that would break it if its columns were unrelated. The evidence is minus
    the log of the probability that none would.

    >>> is_convincing(28_000, 6, 0.4, 100), is_convincing(28_000, 6, 0.001, 100)
    (True, False)
    """
    if exceptions > MAX_EXCEPTIONS * rows or exceptions * CHANCE_RATIO > chance * rows:
        return False
    evidence = -rows * np.log1p(-chance * rows / (rows + 1))
    return bool(evidence >= required_evidence(candidates))


def shuffle_columns(rows: Rows, most: int) -> Rows:
    """The first rows, with each column shuffled separately, which destroys every relation."""
    random = np.random.default_rng(0)
    values = random.permuted(np.asfortranarray(rows.values[:most]), axis=0)
    return Rows(values, random.permuted(rows.codes[:most], axis=0))
