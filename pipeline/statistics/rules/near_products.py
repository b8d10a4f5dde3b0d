"""Find columns that are nearly a product of others, as a total is of months and price."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ..._utils.arrays import Positions
from ...preprocessing.rows import Rows
from .dependencies import dependencies
from .equations import MAX_FAILURES, SEARCHED_ROWS
from .evidence import MAX_EXCEPTIONS
from .formulas import MAX_POWER, significant
from .grids import ValueGrid
from .kinds import Equation, NearProduct

MIN_ROWS = 100
MAX_FACTORS = 2  # with more, some product of whole powers fits any columns that grow together
MAX_POWER_ERROR = 0.05  # between a fitted power and the whole one
CLOSE = 0.1  # the most that the log error may vary, as a share of the log target's deviation
FINE = 0.02  # the target's step as a share of its typical value, past which rounding would undo the rule
MAX_ERROR = 0.25  # beyond this, nobody would call it a product
LEEWAY = 1.25  # times the largest error of the rows that are no exceptions


@np.errstate(all="ignore")
def find_near_products(
    rows: Rows, columns: Positions, grids: Sequence[ValueGrid], known: Sequence[Equation]
) -> list[Equation]:
    """Return the near products whose targets no other equation uses, so that they can be derived last."""
    found: list[Equation] = []
    columns = np.setdiff1d(columns, [rule.target for rule in known])
    if len(rows) < MIN_ROWS or len(columns) < 2:
        return found
    for slots, coefficients in islice(
        dependencies(np.log(rows.values[:SEARCHED_ROWS, columns]), None), MAX_FAILURES
    ):
        target = int(columns[slots[0]])
        fitted = -coefficients[1:] / coefficients[0]
        powers = np.rint(fitted)
        used = any(target in rule.columns for rule in (*known, *found))
        if used or np.abs(fitted - powers).max() > MAX_POWER_ERROR or np.abs(powers).max() > MAX_POWER:
            continue
        # One column that is nearly proportional to another is a correlation, not a formula.
        if np.abs(powers).sum() < 2 or np.count_nonzero(powers) > MAX_FACTORS:
            continue
        order = [slot for slot in np.argsort(slots[1:]) if powers[slot]]
        inputs = tuple(columns[slots[1:]][order].tolist())
        exponents = tuple(powers[order].tolist())
        rule = NearProduct(target, inputs, exponents, 1, grids[target], 0, 0, (0,) * len(inputs), True)
        if measured := _with_constant_and_error(rule, rows):
            found.append(measured)
    return found


def _with_constant_and_error(rule: NearProduct, rows: Rows) -> NearProduct | None:
    """Fit a near product's constant and error, unless it is too far off to be one."""
    values = rows.column(rule.target)
    ratios = values / rule.evaluate(rows)[0]
    usable = np.isfinite(ratios) & (ratios > 0) & (values > 0)
    values = values[usable]
    ratios = ratios[usable]
    if len(ratios) < MIN_ROWS or np.log(ratios).std() >= CLOSE * np.log(values).std():
        return None
    constant = float(np.median(ratios))
    errors = np.abs(ratios / constant - 1)
    error = LEEWAY * errors.max()
    if error > MAX_ERROR:
        error = np.quantile(errors, 1 - MAX_EXCEPTIONS / 2)
    if error > MAX_ERROR or rule.precision.step >= FINE * np.median(values):
        return None
    return replace(rule, constant=significant(constant, 3), relative=float(np.ceil(100 * error + 0.5) / 100))
