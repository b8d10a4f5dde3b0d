"""Find columns that are nearly a product of others, as a total is of months and price."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ..._utils.arrays import Positions
from ...preprocessing.precision import Precision
from ...preprocessing.rows import Rows
from .dependencies import dependencies
from .equations import MOST_FACTORS, MOST_FAILURES, MOST_POWER
from .kinds import Equation, NearProduct

FEWEST_ROWS = 100
CLOSE = 0.1  # the most that the log error may vary, as a share of the log target's deviation
FINE = 0.02  # the target's step as a share of its typical value, past which rounding would undo the rule
LEEWAY = 1.25  # times the largest error that was seen


@np.errstate(all="ignore")
def find_near_products(
    rows: Rows, columns: Positions, precisions: Sequence[Precision], known: Sequence[Equation]
) -> list[Equation]:
    """Return the near products whose targets no other equation uses, so that they can be derived last."""
    found: list[Equation] = []
    if len(rows) < FEWEST_ROWS or len(columns) < 2:
        return found
    columns = np.setdiff1d(columns, [rule.target for rule in known])
    for slots, coefficients in islice(dependencies(np.log(rows.values[:, columns]), None), MOST_FAILURES):
        target, weights = int(columns[slots[0]]), -coefficients[1:] / coefficients[0]
        powers, values = np.rint(weights), rows.column(target)
        factors = sorted(
            (int(c), float(power)) for c, power in zip(columns[slots[1:]], powers, strict=True) if power
        )
        if not 0 < len(factors) <= MOST_FACTORS or np.abs(powers).max() > MOST_POWER:
            continue
        if any(target in rule.columns for rule in (*known, *found)):
            continue
        inputs, exponents = zip(*factors, strict=True)
        rule = NearProduct(target, inputs, exponents, 1, precisions[target], 0, 0, (0,) * len(inputs), True)
        product = rule.evaluate(rows)[0]
        usable = np.isfinite(values / product) & (values > 0)
        ratios = (values / product)[usable]
        if len(ratios) < FEWEST_ROWS or not np.log(ratios).std() < CLOSE * np.log(values[usable]).std():
            continue
        constant = float(f"{np.median(ratios):.3g}")
        error = np.ceil(100 * LEEWAY * np.abs(ratios / constant - 1).max()) / 100
        rule = replace(rule, constant=constant, relative=float(error))
        fine = precisions[target].step < FINE * np.median(values[usable])
        if error < 1 and fine and not rule.broken(rows).any():
            found.append(rule)
    return found
