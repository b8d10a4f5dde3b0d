"""Make synthetic rows keep the learned rules, after a draw and when they take cells from a donor row."""

from collections.abc import Sequence

import numpy as np

from ..._utils.arrays import Floats, Mask
from ...preprocessing.rows import Rows
from .kinds import Equation, FixedValue, OneHot, Rule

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


def tied_columns(rules: Sequence[Rule], column: int) -> tuple[int, ...]:
    """The columns that must come from the same real row as `column`, itself included, in ascending order."""
    ties = [set(rule.columns) for rule in rules if isinstance(rule, FixedValue | OneHot)]
    group = {column}
    while reached := [tie for tie in ties if tie & group and not tie <= group]:
        group = group.union(*reached)
    return tuple(sorted(group))


def take_from_donors(
    rules: Sequence[Rule], rows: Rows, donors: Rows, columns: Sequence[int], low: Floats, high: Floats
) -> Mask:
    """Give each finished row its donor's cells in `columns`, in place, and return which rows took them.

    `columns` is a result of `tied_columns`. What equations derive from those columns is derived again. A row
    stays as it was if it would then break a rule, or have a derived value outside `low` to `high`, which
    have a bound for each number column.
    """
    numbers = rows.shape[1]
    trial = rows.take(np.arange(len(rows)))
    for column in columns:
        if column < numbers:
            trial.values[:, column] = donors.values[:, column]
        else:
            trial.codes[:, column - numbers] = donors.codes[:, column - numbers]

    changed = set(columns)
    refused = np.zeros(len(rows), bool)
    for rule in rules:
        if not isinstance(rule, Equation) or not rule.derived:
            continue
        if changed & set(rule.inputs) and rule.target not in columns:
            values = rule.derive(trial, rows)
            trial.values[:, rule.target] = values
            refused |= (values < low[rule.target]) | (values > high[rule.target])
            changed.add(rule.target)
    for rule in rules:
        if changed & set(rule.columns):
            refused |= rule.broken(trial)

    taken = ~refused
    rows.values[taken] = trial.values[taken]
    rows.codes[taken] = trial.codes[taken]
    return taken
