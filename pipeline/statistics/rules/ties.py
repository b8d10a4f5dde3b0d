"""Find columns that fix others: a merchant its code, a route its distance, an age its age group.

With the rows sorted by a key, neighbours that have the same key must agree in every column that it fixes.
Agreeing on a column's commonest value proves little, so only its other values count as evidence.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._utils.arrays import Floats, Mask, Positions, mask_of, run_starts
from ...preprocessing.rows import Rows
from .evidence import CHANCE_RATIO, MAX_EXCEPTIONS, required_evidence
from .kinds import Tie, cells_of, sortable

MAX_COLUMNS = 256  # that are searched: the categories, then the numbers
SEARCHED_CELLS = 2**16
SEARCHED_ROWS = (512, 2560)  # on the widest tables, and at most
MIN_REPEATS = 0.35  # share of the table's rows that must repeat an earlier row's key
MIN_REPEATS_SEEN = 0.03  # and of the searched rows, in which the keys of a large table repeat less
BAND_ROWS = 512  # that are tried first, to rule out most groupings cheaply
MAX_BANDS = 64
MIN_BAND_VALUES = 2  # distinct values of a number in each of its bands, on average
MAX_ENTRIES = 256  # the commonest keys, which a rule remembers; rows with others keep their base row's cells
NARROWED_COLUMNS = 2  # for which a key is tried with a second key
MAX_AGREEMENT = 0.25  # of unrelated rows in a column that two keys fix: some pair fixes any flag by chance
MIN_DOUBLE_KEYS = 4  # one pair of values, such as two zeros, is no table
MIN_LIFT = 5  # standard errors by which a key must raise a column's agreement, to be tried with a second

Ranks = NDArray[np.int16]


def find_ties(
    rows: Rows, table_rows: int, left_out: Collection[int], explained: Collection[frozenset[int]]
) -> list[Tie]:
    """Return the ties in a sample of a table of so many rows, except those within an `explained` set."""
    numbers = rows.shape[1]
    columns = [*range(numbers, numbers + rows.codes.shape[1]), *range(numbers)]
    columns = [column for column in columns if column not in left_out][:MAX_COLUMNS]
    if len(columns) < 2:
        return []
    size = int(np.clip(SEARCHED_CELLS // len(columns), *SEARCHED_ROWS))
    searched = Rows(rows.values[:size], rows.codes[:size])
    ranks = _without_copies(_ranks(cells_of(searched, columns).T))
    min_repeats = max(MIN_REPEATS * len(searched) / table_rows, MIN_REPEATS_SEEN)
    return _TieSearch(rows, np.array(columns), ranks, min_repeats, explained).ties()


def _ranks(cells: Floats) -> Ranks:
    """Number the distinct values of each row of `cells` in order, with -1 where missing."""
    ranks = np.empty(cells.shape, np.int16)
    for out, values in zip(ranks, cells, strict=True):
        order = values.argsort()
        ordered = values[order]
        out[order[0]] = 0
        out[order[1:]] = (ordered[1:] > ordered[:-1]).cumsum()
    ranks[np.isnan(cells)] = -1
    return ranks


def _without_copies(ranks: Ranks) -> Ranks:
    """Leave out the copies of the table's rows, which agree in every column whatever fixes it."""
    hashes = np.random.default_rng(0).integers(2**40, size=len(ranks)) @ ranks
    return ranks.take(np.sort(np.unique(hashes, return_index=True)[1]), axis=1)


class _Pairs(NamedTuple):
    """How pairs of rows with the same key compare in each dependent column. Masks have a column per pair."""

    agree: Mask
    differ: Mask
    confirm: Mask  # they agree on another value than the column's commonest
    switches: Positions  # how often the value that they agree on changes from one key to the next


@dataclass(frozen=True)
class _TieSearch:
    """A search among `columns`, which it knows by their slots in that array and in `ranks`."""

    rows: Rows
    columns: Positions
    ranks: Ranks  # shape (columns, searched rows)
    min_repeats: float
    explained: Collection[frozenset[int]]

    @cached_property
    def _levels(self) -> Positions:
        """How many distinct values each column has."""
        return np.asarray(self.ranks.max(axis=1) + 1, np.int64)

    @cached_property
    def _dependents(self) -> Positions:
        """The columns whose values repeat often enough to be fixed by a key."""
        present = np.count_nonzero(self.ranks >= 0, axis=1)
        return np.flatnonzero((present - self._levels >= self.min_repeats * present) & (self._levels > 1))

    @cached_property
    def _cells(self) -> Ranks:
        return self.ranks[self._dependents]

    @cached_property
    def _counts(self) -> list[Positions]:
        return [np.bincount(ranks[ranks >= 0]) for ranks in self._cells]

    @cached_property
    def _commonest(self) -> Ranks:
        return np.array([[counts.argmax()] for counts in self._counts], np.int16)

    @cached_property
    def _chances(self) -> Floats:
        """The chance that two unrelated rows agree, in each dependent column."""
        return np.array([counts @ counts / counts.sum() ** 2 for counts in self._counts])

    def ties(self) -> list[Tie]:
        """Try each key, those with most values first, since a city says more than its state."""
        found: list[Tie] = []
        double_keys = set()
        for key in np.argsort(-self._levels, stable=True).tolist() if len(self._dependents) else ():
            column = int(self.columns[key])
            if self._levels[key] < 2 or any(column in tie.fixed for tie in found):
                continue
            pairs = self._pairs(self.ranks[key]) if key in self._dependents else None
            fixed = self._fixed([key], pairs) if pairs else []
            bands = self._bands(key)
            if set(fixed) - set(bands):
                found += _lookup_table(self.rows, [column], sorted({*fixed, *bands}))
            elif bands:
                found.append(_band_table(self.rows, column, bands))
            for other in self._second_keys(key, pairs) if pairs else ():
                double_keys.add((min(key, other), max(key, other)))

        for first, second in sorted(double_keys, key=lambda keys: (self._levels[list(keys)].prod(), keys)):
            joined = self.ranks[first].astype(np.int64) * self._levels[second] + self.ranks[second]
            pairs = self._pairs(np.where(np.minimum(self.ranks[first], self.ranks[second]) < 0, -1, joined))
            # What has a rule already needs no second one, with two keys.
            taken = set().union(*self.explained, *(tie.columns for tie in found))
            if pairs and (fixed := sorted(set(self._fixed([first, second], pairs)) - taken)):
                found += _lookup_table(self.rows, self.columns[[first, second]].tolist(), fixed)
        return [tie for tie in found if len(tie.values)]

    def _pairs(self, key: NDArray[np.integer]) -> _Pairs | None:
        """Compare each row with the next that has its key. None if too few keys repeat."""
        order = key.argsort(stable=True)[np.count_nonzero(key < 0) :]
        repeats = np.flatnonzero(np.diff(key[order]) == 0)
        if len(repeats) <= self.min_repeats * len(order):
            return None
        first = self._cells.take(order[repeats], axis=1)
        second = self._cells.take(order[repeats + 1], axis=1)
        present = np.minimum(first, second) >= 0
        agree = (first == second) & present
        switches = _count(agree[:, 1:] & agree[:, :-1] & (first[:, 1:] != first[:, :-1]))
        return _Pairs(agree, present & ~agree, agree & (first != self._commonest), switches)

    def _new(self, keys: list[int], dependents: Mask) -> list[int]:
        """The table's numbers for those dependent columns whose tie to the keys is not explained yet."""
        own = set(self.columns[keys].tolist())
        columns = self.columns[self._dependents[dependents]].tolist()
        explained = set().union(own, *(known for known in self.explained if own <= known))
        return [column for column in columns if column not in explained]

    def _fixed(self, keys: list[int], pairs: _Pairs) -> list[int]:
        """The columns in which rows with the same keys agree."""
        confirmed = _count(pairs.confirm)
        convincing = confirmed >= required_evidence(len(self.columns) ** (len(keys) + 1))
        convincing &= confirmed >= CHANCE_RATIO * _count(pairs.differ)
        if len(keys) == 1:
            convincing &= pairs.switches > 0  # else it is just constant where the key is not missing
        else:
            convincing &= (pairs.switches >= MIN_DOUBLE_KEYS) & (self._chances < MAX_AGREEMENT)
        return self._new(keys, convincing) if convincing.any() else []

    def _bands(self, key: int) -> list[int]:
        """The columns that group a number: in its order, each of their values comes in one run."""
        levels = self._levels[self._dependents]
        grouping = levels <= min(MAX_BANDS, self._levels[key] / MIN_BAND_VALUES)
        # The order of a category's levels means nothing.
        if self.columns[key] >= self.rows.shape[1] or not grouping.any():
            return []
        some = np.flatnonzero(self.ranks[key] >= 0)[:BAND_ROWS]
        ordered = self._cells[grouping].take(some[self.ranks[key, some].argsort(stable=True)], axis=1)
        before = ordered[:, :-1]
        after = ordered[:, 1:]
        changes = _count((before != after) & (np.minimum(before, after) >= 0))
        grouping[grouping] = (changes > 0) & (changes < levels[grouping])
        least = required_evidence(len(self.columns) ** 2)
        number = int(self.columns[key])
        return [column for column in self._new([key], grouping) if _groups(self.rows, number, column, least)]

    def _second_keys(self, key: int, pairs: _Pairs) -> Iterator[int]:
        """Yield the columns that may fix, together with a key, what that key alone only narrows down."""
        agreeing = _count(pairs.agree)
        differing = _count(pairs.differ)
        expected = (agreeing + differing) * self._chances
        lift = (agreeing - expected) / np.sqrt(expected + 1)
        narrowed = np.flatnonzero(
            (lift > MIN_LIFT) & (self._chances < MAX_AGREEMENT) & (differing > CHANCE_RATIO)
        )
        for slot in narrowed[np.argsort(-lift[narrowed], stable=True)[:NARROWED_COLUMNS]]:
            confirmed = _count(pairs.agree & pairs.confirm[slot])
            confirmed[slot] = 0
            confirmed[self._dependents == key] = 0
            confirmed[confirmed < CHANCE_RATIO * _count(pairs.agree & pairs.differ[slot])] = 0
            if confirmed.max() > 0.5 * np.count_nonzero(pairs.confirm[slot]):
                yield int(self._dependents[confirmed.argmax()])


def _count(marks: Mask) -> Positions:
    return np.asarray(np.bitwise_count(np.packbits(marks, axis=1)).sum(axis=1), np.int64)


def _lookup_table(rows: Rows, keys: list[int], columns: list[int]) -> list[Tie]:
    """The tie of the keys to those of the columns that they fix in nearly all rows, if there are any.

    It has an entry for each of the commonest keys, with the median values of that key's rows.
    """
    key_cells = cells_of(rows, keys)
    present = ~np.isnan(key_cells).any(axis=1)
    key_cells = key_cells[present]
    _, first_rows, entries, sizes = np.unique(
        sortable(key_cells), return_index=True, return_inverse=True, return_counts=True
    )
    kept = np.sort(np.lexsort((first_rows, -sizes))[:MAX_ENTRIES])
    remembered = mask_of(len(sizes), kept)[entries]
    exceptions = np.zeros(len(entries), bool)
    fixed = {}
    for column in columns:
        cells = rows.column(column)[present]
        ordered = cells[np.lexsort((cells, entries))]  # missing values come last within an entry
        counts = np.bincount(entries[~np.isnan(cells)], minlength=len(sizes))
        medians = ordered[run_starts(sizes) + counts // 2]
        with_column = exceptions | (np.abs(cells - medians[entries]) > 0)
        if with_column[remembered].mean() <= MAX_EXCEPTIONS:
            exceptions = with_column
            fixed[column] = medians[kept]
    table = key_cells[first_rows[kept]]
    return [Tie(tuple(keys), tuple(fixed), table, table, np.array(list(fixed.values())).T)] if fixed else []


def _band_table(rows: Rows, key: int, fixed: list[int]) -> Tie:
    """A tie with an entry for each run of the key's values in which the fixed columns do not change."""
    cells = cells_of(rows, [key, *fixed])
    cells = cells[~np.isnan(cells).any(axis=1)]
    cells = cells[cells[:, 0].argsort()]
    starts = (np.diff(cells[:, 1:], axis=0, prepend=np.nan) != 0).any(axis=1)
    ends = np.roll(starts, -1)
    return Tie((key,), tuple(fixed), cells[starts, :1], cells[ends, :1], cells[starts, 1:])


def _groups(rows: Rows, key: int, column: int, least: float) -> bool:
    """Whether each of a column's values has one band of the key, with `least` rows outside the fullest."""
    tie = _band_table(rows, key, [column])
    if len(tie.values) < 2 or len(np.unique(tie.values)) < len(tie.values):
        return False
    keys = rows.column(key)[~np.isnan(rows.column(key) + rows.column(column))]
    sizes = np.bincount(tie.last[:, 0].searchsorted(keys))
    return bool((tie.first[1:] > tie.last[:-1]).all() and sizes.sum() - sizes.max() >= least)
