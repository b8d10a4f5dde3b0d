"""Thin levels: those of a many-level category of which a class has too few rows to show its share."""

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, safe_divide
from .moments import Moments

MIN_ROWS_OF_EVIDENCE = 10  # a class with this many rows of a level keeps its share of that level
MAX_RARE_SHARE = 0.05  # of the table. That a class has few rows of a commoner level is evidence too
MIN_RARE_LEVELS = 8  # a column with fewer has too few for a model to tell rows apart by them
SHRINKAGES = np.linspace(0, 1, 51)  # that are tried


def rare_levels(table: Moments) -> Mask:
    """Which levels are rare ones of a many-level column. They are laid out as `Moments.tallies` are."""
    rare = (table.tallies > 0) & (table.shares < MAX_RARE_SHARE)
    has_many = table.by_category(rare.astype(np.int64)) >= MIN_RARE_LEVELS
    return np.asarray(rare & has_many.repeat(table.levels))


def thin_levels(classes: Moments, table: Moments) -> Mask:
    """Which levels are thin in a class, or in each of several stacked classes."""
    return np.asarray(rare_levels(table) & (classes.tallies < MIN_ROWS_OF_EVIDENCE))


def chance_in_centres(classes: Moments) -> Floats:
    """For each of the stacked classes, the squared error that its thin levels put into its centre."""
    thin = thin_levels(classes, classes.pooled())
    variances = safe_divide(classes.shares**2, classes.tallies) / 2  # of a small share, as an indicator
    return np.asarray((variances * thin).sum(axis=-1))


def shrinkage(in_class: Floats | Positions, in_table: Floats | Positions) -> float:
    """How far a class's shares of a column's levels should move towards the table's, from 0 to 1.

    It is the mixture of the two that best predicts each row of the class from all other rows: near 1 for a
    column that says nothing about the class, and small for one that tells.

    >>> shrinkage(np.array([1, 1, 1, 1]), np.array([9, 9, 9, 9]))
    1.0
    >>> shrinkage(np.array([4, 0, 0, 0]), np.array([9, 9, 9, 9]))
    0.0
    """
    seen = (in_class > 0) & (in_table > 1)  # the other rows say nothing of a level that occurs once
    from_class = (in_class[seen] - 1) / max(in_class.sum() - 1, 1)
    from_table = (in_table[seen] - 1) / (in_table.sum() - 1)
    candidates = SHRINKAGES[::-1, None]  # without evidence the first one wins
    with np.errstate(divide="ignore"):
        log_likelihood = np.log((1 - candidates) * from_class + candidates * from_table) @ in_class[seen]
    return float(candidates[log_likelihood.round(9).argmax(), 0])
