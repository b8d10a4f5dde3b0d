"""Tell identifiers and codes from quantities, in a column of whole numbers."""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
import pandas as pd

from .._utils.arrays import Positions
from ..io import name_hints
from .times import unix_ticks

MIN_DISTINCT = 20  # with fewer values, their pattern means nothing
NEARLY_ALL = 0.95  # share of an ID column's values that must differ; a few repeat by mistake
LONG_DIGITS = 9  # a quantity that large is rounded, or varies in its number of digits
NAMED_DIGITS = 7  # the fewest of a telephone or account number
CODE_DIGITS = range(4, 7)  # of merchant, industry and postal codes
ROWS_PER_CODE = 10  # on average, if nothing but the values says that they are codes
NARROW = 0.01  # values that differ by less than this share count on from a large base
BELL_FIT = 0.98  # correlation with the normal quantiles from which values lie as measurements do

_SHARES = np.linspace(0.01, 0.99, 50)
_NORMAL_QUANTILES = np.array([NormalDist().inv_cdf(share) for share in _SHARES])


def role_of_whole_numbers(
    words: str, values: "pd.Series[Any]"
) -> Literal["integer", "categorical", "id", "carried"]:
    """Decide by the values first, and by the `words` of the name where the values allow both."""
    numbers = WholeNumbers.of(values)
    is_code = name_hints.says_code(words)
    named = is_code or name_hints.says_id(words)
    joined = name_hints.ends_in_id(words)
    thing = name_hints.says_thing(words)
    hinted = joined or thing or name_hints.says_numbering(words)
    long = numbers.are_long(named=hinted)

    if len(numbers.distinct) <= max(MIN_DISTINCT, numbers.size / 2) and not numbers.all_differ:
        if named or long or numbers.are_codes:
            return "categorical"
        # With few values, `school` or `hospital` may well count years or stays.
        labels = joined or (thing and len(numbers.distinct) >= MIN_DISTINCT)
        return "categorical" if labels and numbers.repeat_often and not numbers.look_measured else "integer"
    # A rank counts up too, but not from row to row.
    rising = numbers.all_differ and values.iloc[:MIN_DISTINCT].is_monotonic_increasing
    if numbers.count_up and (rising or hinted or named) and not is_code:
        return "id"
    if not long and (not named or (numbers.look_measured and not rising)):
        return "integer"
    return "id" if numbers.all_differ and not is_code else "carried"


@dataclass(frozen=True)
class WholeNumbers:
    """A column's distinct values, in ascending order, with how often each occurs."""

    distinct: Any
    counts: Positions

    @staticmethod
    def of(values: "pd.Series[Any]") -> "WholeNumbers":
        """Count a column's values. Missing ones are skipped."""
        present = values.dropna()
        exact = present.to_numpy(np.int64 if present.dtype.kind == "i" else np.float64)
        return WholeNumbers(*np.unique(exact, return_counts=True))

    @cached_property
    def size(self) -> int:
        """The number of cells."""
        return int(self.counts.sum())

    @property
    def all_differ(self) -> bool:
        """Whether hardly any value repeats."""
        return len(self.distinct) >= NEARLY_ALL * self.size > 0

    @property
    def repeat_often(self) -> bool:
        """Whether the values have a few rows each, leaving aside the most common one, such as 0."""
        others = self.size - self.counts.max(initial=0)
        return bool(len(self.distinct) - 1 <= others / 3)

    @property
    def count_up(self) -> bool:
        """Whether the values were handed out in turn.

        Many then differ by one, and hardly any are equal. Measurements that lie so close would often tie.
        """
        adjacent = int((np.diff(self.distinct) == 1).sum())
        ties = self.size - len(self.distinct)
        return self.all_differ and adjacent >= max(MIN_DISTINCT - 2, self.size / 4, 10 * ties)

    @cached_property
    def look_measured(self) -> bool:
        """Whether the values thin out towards both ends on some scale, or are rounded, or are negative.

        Identifiers lie evenly, or in blocks. The most common value is left aside, as it may mean "none".
        """
        counts = np.where(np.arange(len(self.counts)) == self.counts.argmax(), 1, self.counts)
        if len(self.distinct) < MIN_DISTINCT / 2 or counts.sum() < MIN_DISTINCT:
            return False
        negative = -(10**LONG_DIGITS) < self.distinct[1] < 0  # a longer one is a signed hash
        if negative or (self._are_rounded and not self.all_differ):
            return True
        quantiles = self.distinct[np.searchsorted(counts.cumsum(), _SHARES * counts.sum())].clip(min=0)
        if quantiles[0] >= (1 - NARROW) * quantiles[-1]:
            return False
        scales = [quantiles, np.cbrt(quantiles), np.log1p(quantiles)]
        bell = max(np.corrcoef(scaled, _NORMAL_QUANTILES)[0, 1] for scaled in scales)
        even = np.corrcoef(quantiles, _SHARES)[0, 1]
        return bool(bell > max(BELL_FIT, (1 + even) / 2))

    def are_long(self, named: bool) -> bool:
        """Whether the values are like account numbers: they all have many digits, and are not rounded.

        Unless their name says so too, they must be equally long, and be neither times nor measurements.
        """
        digits = NAMED_DIGITS if named else LONG_DIGITS
        if not len(self.distinct) or self.distinct[0] < 10 ** (digits - 1) or self._are_rounded:
            return False
        if named and self._digits:
            return True
        if self.look_measured or unix_ticks(self.distinct[0], self.distinct[-1]):
            return False
        spread = self.distinct[0] < (1 - NARROW) * self.distinct[-1]
        return named or bool(len(self.distinct) >= MIN_DISTINCT and self._digits and spread)

    @property
    def are_codes(self) -> bool:
        """Whether the values are like merchant codes: a few, of one length, and unevenly spaced."""
        few = MIN_DISTINCT / 2 <= len(self.distinct) <= self.size / ROWS_PER_CODE
        if not few or self._digits not in CODE_DIGITS:
            return False
        steps = np.diff(self.distinct)
        scattered = self.distinct[-1] - self.distinct[0] > 10 * len(self.distinct)
        # Codes come in families, such as 5811 to 5814, between which there are wide gaps.
        in_families = (steps <= steps.mean() / 20).mean() >= 0.2
        return bool(scattered and in_families and not self._are_rounded and not self.look_measured)

    @property
    def _digits(self) -> int:
        """The number of digits that all values have, or 0 if they differ in that."""
        if not len(self.distinct) or self.distinct[0] <= 0:
            return 0
        shortest, longest = (len(str(int(end))) for end in self.distinct[[0, -1]])
        return shortest if shortest == longest else 0

    @property
    def _are_rounded(self) -> bool:
        """Whether nearly all values end in 0. Floats of over 15 digits have no last digit to speak of."""
        return bool(self.distinct[-1] < 2**53 and (self.distinct % 10 == 0).mean() > 0.8)
