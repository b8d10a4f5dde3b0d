"""Find the table among the rows of a sheet or a text file, and refuse layouts that would be misread."""

import math
import re
import unicodedata
from collections.abc import Collection, Hashable, Sequence
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...arrays import Mask
from ...errors import DataError, listing
from ..cells import folded, refuse_duplicates
from .columns import is_text
from .numerals import GAPS, is_number, matches

Rows = Sequence[Sequence[str]]

HEAD = 50  # rows that are looked at to find the layout
NO_ROWS = "It has a header but no rows."
INDEX = re.compile(r"|Unnamed: 0(\.[0-9]+)?")
TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|average|mean|合計|合计|итого):?")


def find_header(rows: Rows, required: Sequence[str], known: Collection[str]) -> int:
    """The position of the header among the first rows, whose cells are stripped.

    `required` are names that it should have, and `known` names that it may have.
    """
    filled = [number for number, row in enumerate(rows) if any(row)]
    if not filled:
        raise DataError("It is empty.")
    named = row_naming(rows, required)
    header = _first_full_row(rows, filled) if named is None else named
    body = [row for row in rows[header + 1 : header + 21] if any(row)]
    if named is None and set(map(folded, known)).isdisjoint(map(folded, rows[header])):
        _refuse_values_as_names(rows[header], body)
    _refuse_second_header(body)
    return header


def row_naming(rows: Rows, required: Sequence[str]) -> int | None:
    """The row that has the required names, as names and not as values."""
    wanted, width = set(map(folded, required)), _width(rows)
    for number, row in enumerate(rows if wanted else ()):
        if 2 * _filled(row) > width and wanted <= set(map(folded, row)):
            above = [earlier for earlier in rows[:number] if _filled(earlier) >= max(width, 3)]
            return (
                None if above and (any(map(is_number, row)) or _recurs(row, rows[number + 1 :])) else number
            )
    return None


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _width(rows: Rows) -> int:
    """How many columns hold values, judged by the later rows."""
    filled = [row for row in rows if any(row)]
    return sum(map(any, zip_longest(*filled[len(filled) // 2 :])))


def _first_full_row(rows: Rows, filled: list[int]) -> int:
    """The first row with more than a title or a `key, value` pair in it."""
    width = _width(rows)
    for number in filled:
        row = rows[number]
        cells = _filled(row) + (not row[0] and all(row[1:]))  # an index has no name
        # Among three columns, two cells right above the rest are a header that lacks a name.
        adjoins = (
            width == 3 and number == filled[0] and number + 1 in filled and _filled(rows[number + 1]) == 3
        )
        if cells >= width or (2 * cells > width and (cells > 2 or adjoins)):
            return number
    return filled[0]


def _recurs(row: Sequence[str], below: Rows) -> bool:
    """Whether most cells of this row come again in their columns, as values do and names do not."""
    others = [other for other in below if other != row]
    columns = zip(row, zip_longest(*others), strict=False)
    return 2 * sum(bool(cell) and cell in column for cell, column in columns) > _filled(row)


def _above_numbers(row: Sequence[str], below: Rows) -> list[str]:
    """The cells of `row` that head columns of numbers."""
    found = []
    for cell, column in zip(row, zip_longest(*below, fillvalue=""), strict=False):
        values = [value for value in column if value not in GAPS]
        if cell not in GAPS and values and all(map(is_number, values)):
            found.append(cell)
    return found


def _refuse_values_as_names(header: Sequence[str], body: Rows) -> None:
    heads = _above_numbers(header, body) if any(map(is_number, header)) else []
    numbered = bool(heads) and all(map(is_number, heads))
    if numbered and len(heads) > 1 and all(head.isdecimal() for head in heads):
        numbered = any(int(right) - int(left) != 1 for left, right in pairwise(heads))  # 0, 1, 2 or years
    if numbered or _recurs(header, body):
        raise DataError(
            f"It seems to have no header: its first row holds values ({listing(header, 4)}). "
            "Add a row of column names."
        )


def _refuse_second_header(body: Rows) -> None:
    if len(body) < 4 or any(map(is_number, body[0])):
        return
    heads = _above_numbers(body[0], body[1:])
    if len(heads) > 1 and not all(re.match("#|.*[0-9]{2}", head) for head in heads):
        raise DataError(
            f"The row below the header holds units or more names ({listing(heads, 4)}) above numbers. "
            "Keep one row of column names, and delete the other."
        )


def name_columns(
    header: Sequence[str], columns: Sequence[pa.ChunkedArray]
) -> dict[Hashable, pa.ChunkedArray]:
    """The columns by name, without empty rows, unnamed empty columns and pandas' index."""
    named: list[tuple[str, pa.ChunkedArray]] = []
    for number, (name, column) in enumerate(zip(header, columns, strict=True), 1):
        name = unicodedata.normalize("NFC", name)
        if not name and _blank(column).all():
            continue
        if not named and INDEX.fullmatch(name):
            if matches(column.cast(pa.string()), r"\s*[0-9]*\s*")[~_blank(column)].all():
                continue
            name = name or "index"
        if not name:
            raise DataError(f"Column {number} has values but no name. Name it in the header, or delete it.")
        named.append((name, column))
    refuse_duplicates(name for name, _ in named)

    empty = np.ones(len(columns[0]), bool)
    for column in sorted(columns, key=lambda column: is_text(column.type)):
        empty &= _blank(column)
        if not empty.any():
            break
    if empty.all() or not named:
        raise DataError(NO_ROWS)
    kept = pa.array(~empty) if empty.any() else None
    return {name: column if kept is None else column.filter(kept) for name, column in named}


def _blank(column: pa.ChunkedArray) -> Mask:
    if is_text(column.type):
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
    return np.asarray(column.is_null())


def last_words(columns: Collection[pa.ChunkedArray]) -> list[str]:
    """The text in the last row, other than numbers."""
    cells = (folded(column[-1].as_py() or "") for column in columns if is_text(column.type))
    return [cell for cell in cells if cell not in GAPS and not is_number(cell)]


def refuse_totals(table: pa.Table, words: list[str]) -> None:
    """Refuse a last row that sums the others. `words` are that row's, as they were written."""
    numeric = [c for c in table.columns if pa.types.is_floating(c.type) or pa.types.is_integer(c.type)]
    given = [column for column in numeric if column[-1].as_py()]
    if any(map(TOTAL.fullmatch, words)):
        totals = any(map(_ends_in_sum, given)) or (len(words) == 1 and not _is_value(words[0], table))
    else:
        totals = not words and len(table) > 5 and len(given) > 1 and all(map(_ends_in_sum, given))
    if totals:
        raise DataError(f"The last row (row {len(table):,}) holds totals, not a case. Delete it.")


def _ends_in_sum(column: pa.ChunkedArray) -> bool:
    above, last = column[:-1].cast(pa.float64(), safe=False), column[-1].as_py()
    total, largest = pc.sum(above, min_count=0).as_py(), pc.max(above).as_py()
    return last != largest and math.isclose(total, last, rel_tol=1e-4)


def _is_value(word: str, table: pa.Table) -> bool:
    texts = (column[:-1] for column in table.columns if is_text(column.type))
    return any(pc.any(pc.equal(pc.utf8_lower(column), word)).as_py() for column in texts)
