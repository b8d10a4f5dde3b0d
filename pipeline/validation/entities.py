"""Find the columns that say whom a row is about, such as a patient or a card, whatever they are called.

A model can learn such an entity by heart, so its rows must stay on one side of a split. The evidence is that
rows with one value are alike, while rows with neighbouring values are not. That tells a patient's number
from an age, whose neighbours are alike too.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Codes, Positions
from ..blocks.frames import as_floats
from ..io import name_hints
from ..io.names import fold_name
from .numberings import MIN_DISTINCT, WholeNumbers
from .roles import NUMBERS, Role, are_dates

PLACEHOLDER_SHARE = 0.25  # a value of this many rows, among many values, stands for no one: 0, or "guest"
LABEL_FOLLOWS = 0.75  # agreement on the label beyond that of neighbours, as kappa, which is evidence alone
LABEL_MOSTLY_FOLLOWS = 0.5  # the same, for a column with too many values to be an ordinary category
LABEL_LEANS = 0.2  # and if another column is fixed by the value too
BEYOND_CHANCE = 3.4  # deviations by which the disagreeing pairs must fall short
FEWEST_CHANGES = 5  # of label from one value to the next
EXPECTED_PAIRS = 12  # an absence of unequal or equal pairs counts if chance would have made this many
FIXED = 0.95  # agreement in another column, as kappa, from which the value fixes that column
YEARS = (1800, 2100)
MOST_PAIRS = 2000  # of rows that are compared in the other columns
MOST_WITNESSES = 100  # other columns in which they are compared


def find_entities(frame: pd.DataFrame, roles: Mapping[Any, Role], labels: Codes | None = None) -> list[Any]:
    """The columns whose repeating values look like entities, with the strongest evidence first.

    `labels` has each row's class number. Groups and IDs are not examined, as they link rows anyway. If no
    column names the entity, a quantity may stand in for it, as each patient's days of follow-up do.
    """
    names = sorted(
        (name for name in frame if roles.get(name) in (*NUMBERS, "categorical", "carried")), key=fold_name
    )
    witnesses = _Witnesses(frame, names[:MOST_WITNESSES])
    examined = (_examine(frame[name], roles[name] in NUMBERS, labels, witnesses) for name in names)
    suspects = sorted(filter(None, examined), key=lambda suspect: suspect.strength, reverse=True)
    # The likeness of rows is mostly explained by the first. Others must matter in their own right.
    others = [suspect for suspect in suspects[1:] if suspect.leaks and not suspect.stands_in]
    return [suspect.name for suspect in suspects[:1] + others]


class _Suspect(NamedTuple):
    """A column with some evidence. The greater `strength` comes first."""

    name: Any
    stands_in: bool  # it is a quantity
    leaks: bool  # its name or the labels say so, and not only the other columns
    strength: tuple[int, ...]


def _examine(
    values: "pd.Series[Any]", is_number: bool, labels: Codes | None, witnesses: "_Witnesses"
) -> _Suspect | None:
    """Weigh the four kinds of evidence on a column: its name, the labels, a profile, and waves."""
    candidate = _Candidate.of(values, ordered=is_number)
    named = name_hints.says_owner(name_hints.words_of(values.name))
    if candidate is None or (not named and _holds_times(values)):
        return None
    kappa = 0.0 if labels is None else candidate.label_kappa(labels)
    fixed, waves = witnesses.examine(candidate)
    many = candidate.count**2 >= len(values)  # a category has few values for its rows
    profile = many and fixed >= (1 if kappa >= LABEL_LEANS else 2)
    follows = kappa >= (LABEL_MOSTLY_FOLLOWS if many else LABEL_FOLLOWS)
    evidence = sum([named, follows, profile, waves])
    if not evidence:
        return None
    stands_in = is_number and not named and WholeNumbers.of(values).look_measured
    strength = (not stands_in, evidence, fixed, candidate.count)
    return _Suspect(values.name, stands_in, named or follows, strength)


def label_follows(values: "pd.Series[Any]", labels: Codes) -> bool:
    """Whether the rows of each value mostly have one label."""
    candidate = _Candidate.of(values, ordered=False)
    return candidate is not None and candidate.label_kappa(labels) >= LABEL_FOLLOWS


def entity_codes(values: "pd.Series[Any]") -> Positions:
    """Number a column's values. An empty cell, or a placeholder that stands for no one, gets -1."""
    codes = pd.factorize(values, sort=values.dtype.kind in "iuf")[0].astype(np.int64)
    counts = np.bincount(codes + 1)[1:]
    if len(counts) < MIN_DISTINCT:
        return codes
    kept = counts <= PLACEHOLDER_SHARE * len(codes)
    return np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[codes]


def _holds_times(values: "pd.Series[Any]") -> bool:
    """Rows of one day or year are alike, but time has a split of its own."""
    if values.dtype.kind in "iuf":
        numbers = as_floats(values)
        return bool(YEARS[0] <= np.nanmin(numbers) and np.nanmax(numbers) <= YEARS[1])
    return values.dtype.kind in "Mm" or are_dates(values.dropna().iloc[:200])


@dataclass(frozen=True)
class _Candidate:
    """A column of text or whole numbers that has many values, enough of which repeat."""

    name: Any
    codes: Positions  # from `entity_codes`
    sizes: Positions  # the rows of each value
    ordered: bool  # whether neighbouring values may be alike, as those of a quantity are

    @staticmethod
    def of(values: "pd.Series[Any]", ordered: bool) -> "_Candidate | None":
        if values.dtype.kind == "f" and (as_floats(values) % 1 > 0).any():
            return None
        try:
            codes = entity_codes(values)
        except (TypeError, NotImplementedError):  # lists
            return None
        sizes = np.bincount(codes + 1)[1:]
        if len(sizes) < MIN_DISTINCT or (sizes > 1).sum() < MIN_DISTINCT / 2:
            return None
        # No quantity has the same number of rows for every value.
        return _Candidate(values.name, codes, sizes, ordered and sizes.var() > sizes.mean() / 20)

    @property
    def count(self) -> int:
        """The number of different values."""
        return len(self.sizes)

    def label_kappa(self, labels: Codes) -> float:
        """How much less often two rows of one value differ in their label than rows of two values do.

        It is 1 if they never differ, and 0 if there is too little to go by. Each value counts once, so that
        a few large ones cannot decide.
        """
        known = (self.codes >= 0) & (labels >= 0)
        classes = int(labels.max()) + 1
        cells = np.bincount(self.codes[known] * classes + labels[known], minlength=self.count * classes)
        cells = cells.reshape(-1, classes)
        cells = cells[cells.sum(axis=1) > 1]
        if len(cells) < MIN_DISTINCT / 2:
            return 0.0
        sizes = cells.sum(axis=1)
        shares = cells / sizes[:, None]
        within = ((1 - (shares**2).sum(axis=1)) * sizes / (sizes - 1)).mean()
        between = 1 - (shares.mean(axis=0) ** 2).sum()
        if self.ordered:
            between = min(between, 1 - (shares[1:] * shares[:-1]).sum(axis=1).mean())
        # One step in a quantity, or one level that holds a class, is what a feature looks like.
        if between * len(cells) < FEWEST_CHANGES:
            return 0.0
        kappa = float(1 - within / between)
        disagreeing_by_chance = between * (sizes - 1).sum()
        return kappa if kappa * np.sqrt(disagreeing_by_chance) >= BEYOND_CHANCE else 0.0

    def pairs(self) -> tuple[Positions, Positions, Positions]:
        """Some rows, each with another row of its value, and with a row of the next value that repeats."""
        step = ceil(self.sizes.sum() / (10 * MOST_PAIRS))
        repeating = np.flatnonzero(self.sizes > 1)
        # Runs of neighbours from all over the range, so that a long table need not be sorted.
        chosen = np.zeros(self.count + 1, bool)
        chosen[repeating[np.arange(len(repeating)) // MIN_DISTINCT % step == 0]] = True
        rows = np.random.default_rng(0).permutation(np.flatnonzero(chosen[self.codes]))
        rows = rows[np.argsort(self.codes[rows], kind="stable")]
        codes = self.codes[rows]
        places = np.flatnonzero(codes[1:] == codes[:-1])
        places = places[:: ceil(len(places) / MOST_PAIRS)]
        following = np.searchsorted(codes, codes[places], side="right") % len(rows)
        return rows[places], rows[places + 1], rows[following]


@dataclass(frozen=True)
class _Witnesses:
    """The columns in which rows are compared. They are read when a candidate first needs them."""

    frame: pd.DataFrame
    names: list[Any]

    @cached_property
    def _codes(self) -> Codes:
        """Shape (n_rows, n_witnesses). An empty cell is -1."""
        codes = np.full((len(self.frame), len(self.names)), -1, np.int32, order="F")
        for position, name in enumerate(self.names):
            with suppress(TypeError, NotImplementedError):  # lists
                codes[:, position] = pd.factorize(self.frame[name])[0]
        return codes

    @cached_property
    def _distinct(self) -> Positions:
        return np.asarray(self._codes.max(axis=0) + 1, np.int64)

    def examine(self, candidate: _Candidate) -> tuple[int, bool]:
        """Count the columns that a candidate's value fixes, as a patient fixes a sex and a year of birth.

        Also say whether some column never repeats within a value, as the number of a visit does not.
        """
        own, same, following = (self._codes[rows] for rows in candidate.pairs())
        filled = (own >= 0) & (same >= 0)
        pairs = filled.sum(axis=0)
        differ = ((own != same) & filled).sum(axis=0)
        next_differ = ((own != following) & (following >= 0) & filled).sum(axis=0)
        others = np.array([name != candidate.name for name in self.names])
        # A column with about as many values is the same thing again, as the square of an age is.
        coarser = self._distinct < 0.9 * candidate.count
        enough = next_differ >= np.maximum(EXPECTED_PAIRS, 0.1 * pairs)
        fixed = others & coarser & enough & (differ <= (1 - FIXED) * next_differ)

        strangers = np.roll(same, len(same) // 2, axis=0)
        by_chance = np.minimum(
            ((own == strangers) & filled).sum(axis=0), ((own == following) & filled).sum(axis=0)
        )
        waves = others & (by_chance >= EXPECTED_PAIRS) & (pairs - differ <= (1 - FIXED) * by_chance)
        return int(fixed.sum()), bool(waves.any())
