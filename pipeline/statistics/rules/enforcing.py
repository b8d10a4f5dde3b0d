"""Make synthetic rows keep the learned rules."""

from collections.abc import Sequence

import numpy as np

from ..._utils.arrays import Floats
from ...preprocessing.rows import Rows
from .kinds import Equation, Rule

ROUNDS = 8  # after these, a row that still breaks a rule becomes a copy of its base row


def enforce(rules: Sequence[Rule], rows: Rows, base: Floats, low: Floats, high: Floats) -> None:
    """Change `rows` in place, so that they keep the rules and each cell lies between `low` and `high`.

    Dependent columns are derived from the others. Cells that still break a rule or a bound go back to their
    values in `base`, the synthetic rows' base rows, which keep all rules.
    """
    derived = [rule for rule in rules if isinstance(rule, Equation) and rule.derived]
    # Twice, if a class's rules and the table's feed each other.
    derived *= len({rule.label for rule in derived})
    numbers = rows.shape[1]
    checked = [rule for rule in rules if min(rule.columns) < numbers]  # categories never change
    unsettled, part, reset = np.arange(len(rows)), rows, np.zeros(rows.shape, bool)
    for _ in range(ROUNDS):
        for equation in derived:
            np.copyto(
                part.values[:, equation.target],
                equation.derive(part, Rows(base, part.codes)),
                where=~reset[:, equation.target],
            )
        wrong = (part.values < low) | (part.values > high)
        for rule in checked:
            broken = np.flatnonzero(rule.broken(part))
            wrong[broken[:, None], [column for column in rule.columns if column < numbers]] = True
        for equation in reversed(derived):
            inputs = [column for column in equation.inputs if column < numbers]
            wrong[:, inputs] |= wrong[:, [equation.target]]
        np.copyto(part.values, base, where=wrong)
        if part is not rows:
            rows.values[unsettled] = part.values
        again = np.flatnonzero(wrong.any(axis=1))
        if not len(again) or not rules:
            return
        unsettled, part, reset = unsettled[again], part.take(again), (reset | wrong)[again]
        base, low, high = base[again], low[again], high[again]
    rows.values[unsettled] = base
