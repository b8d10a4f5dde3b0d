"""Recognise numbers in text, and tell a column of numbers from one of categories or codes.

The patterns use only the syntax that Python and Arrow share.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils.arrays import Mask, Positions

_WORDS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "null", "None", "n.a.", "n.a", "n.d.", "nil", "unknown")
_MARKERS = (*_WORDS, "missing", "not available", "", "?", r"\N", "-", "--", "\u2013", "\u2014", ".")
_CASES: tuple[Callable[[str], str], ...] = (str, str.lower, str.upper, str.title, str.capitalize)
MISSING_MARKERS = sorted({case(marker) for marker in _MARKERS for case in _CASES})
SPACES = " '\u00a0\u202f\u2009\u2019"  # between thousands
WIDE_DIGITS = "\uff10-\uff19\uff0e"
SIGN = "[-+\u2212]?"


def _number(mark: str, between: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{between}{SPACES}][0-9]{{3}})+"
    if mark == ".":
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    digits = rf"(?:[0-9]+|{grouped})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return rf"{SIGN}(?:(?:{digits})(?:[eE][-+]?[0-9]{{1,4}})?|(?i:inf|infinity))"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}  # by decimal mark
ANY_NUMBER = "|".join(NUMBER.values())
TWO_WAYS = rf"{SIGN}[1-9][0-9]{{0,2}}[.,][0-9]{{3}}"
INTEGER = "-?[0-9]+"
# A number that cannot be read as it stands: 12 kg, $5, 7%, (5), 5-, or in the digits of another script.
DECORATED = (
    rf"[-(]?[$€£¥₹] ?(?:{ANY_NUMBER})\)?|(?:{ANY_NUMBER})(?:\s?[%$€£-]|\s[a-zA-Z°µ/²³]{{1,4}})"
    rf"|\((?:{ANY_NUMBER})\)|[{WIDE_DIGITS}.]+"
)
SHEET_ERROR = "#[A-Z/0_]+[!?]"
PADDED = r"0[0-9][0-9.]*|\+[0-9]{7,}"  # 00501, 038.9, +4915112345678
MONTH = r"(?:0?[1-9]|1[0-2])\.(?:19|20)[0-9]{2}"  # 01.2020
DIGIT_CODE = rf"\+?[0-9]+|[0-9]{{2,}}\.[0-9]{{1,2}}|{MONTH}"
SMALL_CODE = "[0-9]{1,3}"
LETTER_CODE = "[A-Z][^a-z]*[0-9]"  # PC 17599
GROUPED_CODE = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9]{3} [0-9]{3} [0-9]{3}"  # IP addresses, telephones
LETTERED_NUMBER = "[A-Za-z]{1,3}-?[0-9]+|[0-9]+[A-Za-z]"  # A12001, 207a
LONG_INTEGER = "[0-9]{12,}"  # which a spreadsheet rewrites in E notation
E_NOTATION = "[0-9.,]+[eE][-+]?[0-9]+"
# A level that covers several numbers: >3, 3+, 5 or more, 1-2.
OPEN_LEVEL = "(?:[<>]=?|[≤≥]) ?[0-9.]+|[0-9.]+ ?(?:[+]|or [a-z]+)|[0-9.]+ ?(?:-|to) ?[0-9.]+"
FEW = 10  # this many distinct numbers may well be the levels of a category
MOST_LEVELS = 25  # and so may this many, if they stand beside a word that repeats
MANY_SERIALS = 100  # this many numbers, close together, are a numbering

CODE_NAME = re.compile(r"(?i)(^|[\W_])(icd\w*|diag\w*|dx\d*|code|version|section)([\W_]\d*)?$")

_FLOAT = re.compile(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_DOUBTFUL = re.compile(f"{INTEGER}|{TWO_WAYS}")
_LONG_INTEGER = re.compile(LONG_INTEGER)
_DIGIT_CODE = re.compile(DIGIT_CODE)


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return bool(_FLOAT.fullmatch(cell) or (re.search("[0-9]", cell) and re.fullmatch(ANY_NUMBER, cell)))


def start_floats(first: list[str], *, codes_too: bool = False) -> bool:
    """Whether a column's first cells are plain floats whose point is clearly a decimal point.

    With `codes_too`, cells such as 38.9, which could also be codes, count as clear.
    """
    cells = [cell for cell in first if cell not in MISSING_MARKERS]
    if any(map(_LONG_INTEGER.fullmatch, cells)):  # perhaps IDs, of which one is in E notation
        return False
    return all(map(_FLOAT.fullmatch, cells)) and any(
        not _DOUBTFUL.fullmatch(cell) and (codes_too or not _DIGIT_CODE.fullmatch(cell)) for cell in cells
    )


def matches(cells: pa.Array, pattern: str) -> Mask:
    """Which cells match a pattern in full."""
    found = pc.match_substring_regex(cells, f"^(?:{pattern})$").fill_null(False)
    return np.asarray(found.to_numpy(zero_copy_only=False), dtype=bool)


@dataclass
class DistinctValues:
    """A column of text as its distinct values, so that each is examined only once."""

    values: pa.Array
    positions: pa.Array  # of each cell among the values; null for an empty cell

    @classmethod
    def of(cls, cells: pa.ChunkedArray) -> "DistinctValues":
        """Find the distinct values of a column, without their outer spaces."""
        encoded = cells.cast(pa.large_string()).combine_chunks().dictionary_encode()
        return cls(pc.utf8_trim_whitespace(encoded.dictionary), encoded.indices)

    def match(self, pattern: str) -> Mask:
        """Which values match a pattern in full."""
        return matches(self.values, pattern)

    def cells(self, which: Mask) -> int:
        """How many cells hold one of these values."""
        return int(self.counts[which].sum())

    @cached_property
    def counts(self) -> Positions:
        """How many cells hold each value."""
        return np.bincount(self.positions.drop_null().to_numpy(), minlength=len(self.values))

    @cached_property
    def missing(self) -> Mask:
        """Which values would mark a missing number, such as NA or ?."""
        return np.asarray(pc.is_in(self.values, pa.array(MISSING_MARKERS, self.values.type)), dtype=bool)

    @cached_property
    def numbers(self) -> Mask:
        """Which values are numbers, with either decimal mark."""
        return self.match(ANY_NUMBER)

    @cached_property
    def mark(self) -> str | None:
        """The decimal mark that most of the unambiguous cells use, or None if no cell shows one."""
        point = self.match(NUMBER["."])
        comma = self.match(NUMBER[","])
        points = self.cells(point & ~comma)
        commas = self.cells(comma & ~point)
        return "," if commas > points else "." if points else None

    def hold_numbers(self) -> bool:
        """Whether this is a column of numbers, in which any other text is a mistake."""
        if not self.match(f".*[0-9{WIDE_DIGITS}].*").any():
            return False
        numbers = self.numbers
        rest = ~numbers & ~self.missing
        if not rest.any():
            return not self._are_codes()
        errors = rest & self.match(SHEET_ERROR)
        numeric = numbers | self.match(DECORATED)
        words = rest & ~errors & ~numeric
        if self.cells(words) >= self.cells(numeric) or self._are_codes():
            return False
        # Frequent words among small numbers, as in 2, 4 and "more", make the column a category.
        levels = words & (self.counts > 2)
        if self.cells(levels) > 0.1 * self.cells(~self.missing) and self.match(SMALL_CODE)[numeric].all():
            return False
        distinct = int(numeric.sum())
        repeat = 2 * distinct <= self.cells(numeric)
        # Among few numbers, as in grades 9 to 12 and "other", text that repeats is one more level.
        if (
            distinct <= MOST_LEVELS
            and repeat
            and (words & ((self.counts > 1) | self.match(OPEN_LEVEL))).any()
        ):
            return False
        if distinct > FEW or (numbers.any() and distinct > 3 and not repeat):
            return True
        # Other text makes it a category too, unless it is rare enough to be a typo.
        strays = rest & ~errors
        share = self.cells(strays) / self.cells(~self.missing)
        return share <= 0.01 or (share <= 0.1 and self.cells(strays) == int(strays.sum()))

    def _are_codes(self) -> bool:
        filled = self.cells(~self.missing)
        if 2 * self.cells(self.match(GROUPED_CODE)) > filled:
            return True
        if filled > FEW and self.cells(self.match(MONTH)) == filled:
            return True
        if self._are_damaged_ids():
            return True
        if not self.match(DIGIT_CODE)[self.numbers].all():
            return False
        if self.match(PADDED).any() or 10 * self.cells(self.match(LETTER_CODE)) > filled:
            return True
        return self._are_lettered_serials()

    def _are_damaged_ids(self) -> bool:
        """Whether these are long integers, of which some are in E notation. As floats, all would be."""
        long = self.match(LONG_INTEGER)
        damaged = self.match(E_NOTATION) if long.any() else np.zeros_like(long)
        integers = self.match("[0-9]+")
        mostly_long = 2 * self.cells(long) > self.cells(~self.missing)
        return bool(damaged.any() and mostly_long and (integers | damaged | self.missing).all())

    def _are_lettered_serials(self) -> bool:
        """Whether these are serial numbers, of which some have a letter, as 207a after 207 has."""
        others = ~self.numbers & ~self.missing
        if not others.any() or not self.match(LETTERED_NUMBER)[others].all():
            return False
        serials = np.asarray(self.values.filter(self.match("[0-9]{1,15}")).cast(pa.int64()))
        return bool(len(serials) >= MANY_SERIALS and (np.diff(np.sort(serials)) == 1).mean() > 0.9)

    def plain(self, mark: str) -> pa.Array:
        """Rewrite each value as Arrow parses numbers; null if it is none with this decimal mark."""
        values = pc.if_else(self.match(NUMBER[mark]), self.values, None)
        values = pc.replace_substring_regex(values, rf"^\+|[{SPACES}{',' if mark == '.' else '.'}]", "")
        return pc.replace_substring(pc.replace_substring(values, ",", "."), "\u2212", "-")


def are_integers(plain: pa.Array) -> bool:
    """Whether all of these `plain` numbers are written as integers."""
    return bool(matches(plain.drop_null(), INTEGER).all())


def to_integers(plain: pa.Array) -> pa.Array:
    """Parse `plain` numbers as integers, exactly. What is not whole or exceeds 64 bits becomes null."""
    if matches(plain.drop_null(), "-?[0-9]{1,18}").all():
        return plain.cast(pa.int64())
    exact = (None if text is None else Decimal(text) for text in plain.to_pylist())
    whole = [int(x) if x is not None and -(2**63) <= x < 2**64 and x == int(x) else None for x in exact]
    if all(x is None or x >= 0 for x in whole) and any(x is not None and x >= 2**63 for x in whole):
        return pa.array(whole, pa.uint64())
    return pa.array([None if x is None or x >= 2**63 else x for x in whole], pa.int64())
