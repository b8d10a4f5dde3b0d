"""Find the header and the data among the rows of a sheet or text file, and refuse ambiguous layouts."""

import math
import re
import unicodedata
from collections.abc import Collection, Hashable, Sequence
from itertools import pairwise, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._utils.arrays import Mask
from ..errors import DataError, listing
from .kinds import Reading
from .names import check_unique_names, fold_name
from .numerals import MISSING_MARKERS, is_number, matches
from .parquet import are_row_numbers
from .parse_columns import is_text

TextRows = Sequence[Sequence[str]]

HEAD = 50  # rows that are looked at to find the layout
NO_ROWS = "It has a header but no rows."
INDEX = re.compile(r"|Unnamed: 0(\.[0-9]+)?")
TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|totaal|totale|average|mean|合計|合计|итого):?")


def find_header(
    rows: TextRows, required: Sequence[str], known: Collection[str], reading: Reading
) -> tuple[int, list[str]]:
    """Return the position of the header among the first rows, or -1 if there is none, and its names.

    The cells of `rows` are stripped already. `required` are names that the header should have, and `known`
    are names that it may have.
    """
    filled = [number for number, row in enumerate(rows) if any(row)]
    if not filled:
        raise DataError("It is empty.")
    if not reading.header:
        return -1, _names_by_position(len(rows[filled[0]]), reading)
    named = row_naming(rows, required)
    header = _first_full_row(rows, filled) if named is None else named
    body = [row for row in rows[header + 1 : header + 21] if any(row)]
    # A name that is a number may just as well be a value.
    names = {
        fold_name(name) for name in (*known, *(() if named is None else required)) if not is_number(str(name))
    }
    if names.isdisjoint(map(fold_name, rows[header])) and not (reading.strict and named is not None):
        _check_header_present(rows[header], body)
    if not reading.strict:
        _check_single_header([row for row in body if row != rows[header]])
    if above := filled.index(header):
        reading.notes.append(f"{above} line{'s' * (above > 1)} of text above the header: skipped.")
    return header, list(rows[header])


def _names_by_position(width: int, reading: Reading) -> list[str]:
    if not reading.layouts:
        return list(map(str, range(width)))
    for names in reading.layouts:
        if len(names) == width:
            return list(names)
    raise DataError(
        f"It has {width} columns and no header. Give it training's {len(reading.layouts[0])}, in the same "
        "order, or those without the label."
    )


def row_naming(rows: TextRows, required: Sequence[str]) -> int | None:
    """The position of the row that has the `required` names as column names, or None."""
    wanted = set(map(fold_name, required))
    width = _width(rows)
    for number, row in enumerate(rows if wanted else ()):
        if 2 * _filled(row) > width and wanted <= set(map(fold_name, row)):
            numbers = any(map(is_number, row))
            above = [
                earlier for earlier in rows[:number] if _filled(earlier) >= max(width, 2 if numbers else 3)
            ]
            return None if above and (numbers or _recurs(row, rows[number + 1 :])) else number
    return None


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _width(rows: TextRows) -> int:
    """How many columns hold values, judged by the second half of the rows."""
    filled = [row for row in rows if any(row)]
    return sum(map(any, zip_longest(*filled[len(filled) // 2 :])))


def _first_full_row(rows: TextRows, filled: list[int]) -> int:
    """The first row that holds more than a title or a `key, value` pair."""
    width = _width(rows)
    for number in filled:
        row = rows[number]
        cells = _filled(row) + (not row[0] and all(row[1:]))  # an index has no name
        # In a table of three columns, two cells right above a full row are a header with one name missing.
        adjoins = (
            width == 3 and number == filled[0] and number + 1 in filled and _filled(rows[number + 1]) == 3
        )
        if cells >= width or (2 * cells > width and (cells > 2 or adjoins)):
            return number
    return filled[0]


def _recurs(row: Sequence[str], below: TextRows) -> bool:
    """Whether most cells of a row occur again in their columns, as values do and names do not."""
    others = [other for other in below if other != row]
    columns = zip(row, zip_longest(*others), strict=False)
    return 2 * sum(bool(cell) and cell in column for cell, column in columns) > _filled(row)


def _above_numbers(row: Sequence[str], below: TextRows) -> list[str]:
    """The cells of `row` that stand above columns of numbers."""
    found = []
    for cell, column in zip(row, zip_longest(*below, fillvalue=""), strict=False):
        values = [value for value in column if value not in MISSING_MARKERS]
        if cell not in MISSING_MARKERS and values and all(map(is_number, values)):
            found.append(cell)
    return found


def _check_header_present(header: Sequence[str], body: TextRows) -> None:
    heads = _above_numbers(header, body) if any(map(is_number, header)) else []
    numbered = bool(heads) and all(map(is_number, heads))
    if numbered and len(heads) > 1 and all(head.isdecimal() for head in heads):
        numbered = any(int(right) - int(left) != 1 for left, right in pairwise(heads))  # 0, 1, 2 or years
    if numbered or _recurs(header, body):
        raise DataError(
            f"It seems to have no header: its first row holds values ({listing(header, 4)}). "
            "Add a row of column names, or give --no-header (`header: false`) to name them 0, 1, 2 and so on."
        )


def _check_single_header(body: TextRows) -> None:
    if len(body) < 4 or any(map(is_number, body[0])):
        return
    heads = _above_numbers(body[0], body[1:])
    if len(heads) > 1 and not all(re.match("#|.*[0-9]{2}", head) for head in heads):
        raise DataError(
            f"The row below the header holds units or more names ({listing(heads, 4)}) above numbers. "
            "Keep one row of column names, and delete the other."
        )


def name_columns(
    header: Sequence[str], columns: Sequence[pa.ChunkedArray], known: Collection[str], reading: Reading
) -> dict[Hashable, pa.ChunkedArray]:
    """Pair the columns with their names, and drop what is not data.

    That is unnamed empty columns, pandas' index, repeats of the header, and empty rows. Under a strict
    `reading`, a row of empty cells is kept.
    """
    dropped = _repeats_of(header, columns) if reading.header else np.zeros(len(columns[0]), bool)
    if dropped.any():
        rows = listing((np.flatnonzero(dropped) + 1).tolist(), 3)
        reading.notes.append(f"The header comes again in row {rows}: skipped.")
    named: list[tuple[str, pa.ChunkedArray]] = []
    for number, (name, column) in enumerate(zip(header, columns, strict=True), 1):
        name = unicodedata.normalize("NFC", name)
        if not name and _blank(column).all():
            continue
        if not named and INDEX.fullmatch(name):
            name = name or "index"
            if name not in known and (reading.strict or _is_index(column.filter(~_blank(column) & ~dropped))):
                reading.notes.append("The first column has no name and numbers the rows: skipped.")
                continue
        if not name:
            raise DataError(f"Column {number} has values but no name. Name it in the header, or delete it.")
        named.append((name, column))
    check_unique_names(name for name, _ in named)

    empty = np.full(len(dropped), not reading.strict)
    for column in sorted(columns, key=lambda column: is_text(column.type)):
        if empty.any():
            empty &= _blank(column)
    dropped |= empty
    if dropped.all() or not named:
        raise DataError(NO_ROWS)
    kept = pa.array(~dropped) if dropped.any() else None
    return {name: column if kept is None else column.filter(kept) for name, column in named}


def _repeats_of(header: Sequence[str], columns: Sequence[pa.ChunkedArray]) -> Mask:
    """Which rows repeat the header, as in files that were joined end to end."""
    repeats = np.full(len(columns[0]), len(header) > 1 and not all(map(is_number, filter(None, header))))
    for name, column in zip(header, columns, strict=True):
        if name and repeats.any():
            cells = pc.utf8_trim(column, " \t\ufeff") if is_text(column.type) else None
            repeats &= cells is not None and np.asarray(pc.equal(cells, name).fill_null(False))
    return repeats


def _is_index(column: pa.ChunkedArray) -> bool:
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return bool(matches(text, "[0-9]{1,18}").all()) and are_row_numbers(text.cast(pa.int64()))


def _blank(column: pa.ChunkedArray) -> Mask:
    if is_text(column.type):
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True))
    return np.asarray(column.is_null())


def last_words(columns: Collection[pa.ChunkedArray]) -> list[str]:
    """The cells of the last row that are text, in lower case."""
    cells = (fold_name(column[-1].as_py() or "") for column in columns if is_text(column.type))
    return [cell for cell in cells if cell not in MISSING_MARKERS and not is_number(cell)]


def check_no_totals(table: pa.Table, words: list[str]) -> None:
    """Raise DataError if the last row sums up the others. `words` are its `last_words`."""
    numeric = [c for c in table.columns if pa.types.is_floating(c.type) or pa.types.is_integer(c.type)]
    given = [column for column in numeric if column[-1].as_py()]
    if any(map(TOTAL.fullmatch, words)):
        totals = any(map(_ends_in_sum, given)) or (len(words) == 1 and not _is_value(words[0], table))
    else:
        totals = not words and len(table) > 5 and len(given) > 1 and all(map(_ends_in_sum, given))
    if totals:
        raise DataError(f"The last row (row {len(table):,}) holds totals, not a case. Delete it.")


def _ends_in_sum(column: pa.ChunkedArray) -> bool:
    above = column[:-1].cast(pa.float64(), safe=False)
    last = column[-1].as_py()
    total = pc.sum(above, min_count=0).as_py()
    largest = pc.max(above).as_py()
    return last != largest and math.isclose(total, last, rel_tol=1e-4)


def _is_value(word: str, table: pa.Table) -> bool:
    texts = (column[:-1] for column in table.columns if is_text(column.type))
    return any(pc.any(pc.equal(pc.utf8_lower(column), word)).as_py() for column in texts)
