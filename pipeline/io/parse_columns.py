"""Parse columns of text into numbers, flags and dates."""

import unicodedata
from collections.abc import Container, Hashable, Mapping
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils import threads
from ..errors import DataError
from . import amounts, name_hints, numerals
from .failures import make_failures
from .kinds import TEXT, Kind, Reading
from .numerals import DistinctValues

TRUE = ["true", "t", "yes", "y", "1", "1.0"]
FALSE = ["false", "f", "no", "n", "0", "0.0"]
DATE = r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}(?:[ T].+)?"
ZONED = r".*:.*(?:Z|[-+][0-9]{2}:?(?:[0-9]{2})?)"
RULES: dict[Kind | None, str] = {
    None: "not a number (fix the cell, or name the column as categorical or as an ID)",
    "number": "not a number",
    "integer": "not a whole number of at most 64 bits",
    "code": "not a number",
    "boolean": "not true or false",
    "date": "not a date like 2024-12-31 or 2024-12-31 23:59, with a time zone in all rows or in none",
}


def read_columns(
    columns: dict[Hashable, pa.ChunkedArray],
    kinds: Mapping[Hashable, Kind],
    reading: Reading,
    separator: str = "",
    from_numbers: Container[Hashable] = (),
    likely: str = "",
) -> list[pd.DataFrame]:
    """Replace each text column by its values, and return the failures of cells that do not fit.

    `columns` is changed in place, so that each column's text is freed early. The field `separator` of a text
    file hints at its decimal mark, and `likely` does so for text that came from no file. The `from_numbers`
    columns were stored as numbers, so their mark is the point. Unless `reading` is strict, the marks and
    units that are found are recorded in it.
    """
    kind_of = {name: kind_for(name, kinds) for name in columns}
    units: dict[Hashable, str] = {}

    def inspect_column(name: Hashable) -> DistinctValues | None:
        cells = columns[name]
        kind = kind_of[name]
        if kind == "text":
            columns[name] = _tidy(cells)
            return None
        points = name in from_numbers or reading.reads_points(name, separator)
        if points and (values := _plain_numbers(cells, kind)) is not None:
            columns[name] = values
            return None
        distinct = DistinctValues.of(cells)
        if kind in (None, "number", "integer"):
            unit = reading.units.get(str(name)) if reading.strict else amounts.unit_of(distinct, bool(kind))
            if unit:
                units[name] = unit
                return amounts.without_unit(distinct, unit)
        if _are_plain_codes(distinct) if kind == "code" else kind or distinct.hold_numbers():
            return distinct
        columns[name] = _without_numbers(distinct)
        return None

    names = [name for name, cells in columns.items() if is_text(cells.type)]
    long = bool(names) and len(columns[names[0]]) > 10_000
    surveyed = threads.each(inspect_column, names) if long else map(inspect_column, names)
    pending = {name: found for name, found in zip(names, surveyed, strict=True) if found}
    numeric = (found for name, found in pending.items() if kind_of[name] not in ("boolean", "date"))
    marks: set[str | None] = {found.mark for found in numeric if found.mark}
    if any(pa.types.is_floating(cells.type) and cells.null_count < len(cells) for cells in columns.values()):
        marks.add(".")

    failed = []
    decided = {}
    for name, distinct in pending.items():
        kind = kind_of[name]
        rule = RULES[kind_of[name]]
        if kind == "boolean":
            values = _booleans(pc.utf8_lower(distinct.values), TRUE, FALSE)
        elif kind == "date":
            values = _dates(distinct)
        elif reading.strict and name not in from_numbers:
            plain, rule = _as_recorded(name, distinct, reading, separator, rule)
            values = _numbers(distinct, plain, kind)
        else:
            mark = "." if name in from_numbers else _decimal_mark(name, distinct, marks, separator or likely)
            values = _numbers(distinct, distinct.plain(mark), kind)
            if distinct.mark or distinct.match(numerals.TWO_WAYS).any():
                decided[name] = mark
        unread = np.asarray(values.is_null()) & ~distinct.missing
        if unread.any():
            rows = np.flatnonzero(pa.array(unread).take(distinct.positions).fill_null(False))
            failed.append(make_failures(rows, name, columns[name].take(rows).to_pylist(), rule))
        columns[name] = pa.chunked_array([values.take(distinct.positions)])
    if not reading.strict:
        usual = next(iter(marks)) if len(marks) == 1 and separator else None
        for name, cells in columns.items():
            number = pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)
            if number and (found := decided.get(name, usual)):
                reading.decimal_marks[str(name)] = found
            if name in units:
                reading.units[str(name)] = units[name]
                reading.notes.append(
                    f"Column {name!r} holds amounts written as {units[name].format(12)}. They are read, and "
                    "written back, as plain numbers such as 12."
                )
    return failed


def kind_for(name: Hashable, kinds: Mapping[Hashable, Kind]) -> Kind | None:
    """The kind that was asked for. Without one, a name like `icd9`, `version` or `loan_id` marks a code."""
    named = numerals.CODE_NAME.search(str(name)) or name_hints.says_label(name_hints.words_of(name))
    return kinds.get(name) or ("code" if named else None)


def _are_plain_codes(distinct: DistinctValues) -> bool:
    """Whether every cell is a number or missing, and no number is spelled in two ways, as 1.1 and 1.10."""
    if not (distinct.numbers | distinct.missing).all() or not distinct.hold_numbers():
        return False
    if distinct.match(numerals.PADDED).any():
        return False
    if distinct.match(numerals.E_NOTATION).any() and distinct.match("[0-9]{7,}").any():
        return False  # as floats, the long ones would be rewritten too
    numbers = distinct.plain(distinct.mark or ".").filter(distinct.numbers)
    different = len(pc.unique(distinct.values.filter(distinct.numbers)))
    exact = numbers if numerals.are_integers(numbers) else numbers.cast(pa.float64())
    return not numbers.null_count and len(pc.unique(exact)) == different


def _as_recorded(
    name: Hashable, distinct: DistinctValues, reading: Reading, separator: str, rule: str
) -> tuple[pa.Array, str]:
    """Parse numbers by the recorded decimal mark, each cell by itself. Also returns the rule for failures."""
    if mark := reading.decimal_mark(name, separator):
        return distinct.plain(mark), f"{rule}, written with a decimal comma" if mark == "," else rule
    doubtful = distinct.match(numerals.TWO_WAYS)
    if reading.reads_points(name, separator):
        doubtful &= distinct.match(".*,.*")
    plain = pc.if_else(doubtful, None, pc.coalesce(distinct.plain("."), distinct.plain(",")))
    return plain, f"{rule}, or one that reads two ways" if doubtful.any() else rule


def is_text(datatype: pa.DataType) -> bool:
    """Whether an Arrow type is a string type."""
    return datatype in (pa.string(), pa.large_string())


def _tidy(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        composed = pd.Series(cells, dtype=TEXT).map(_composed, na_action="ignore")
        cells = pa.array(composed, pa.large_string())
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _plain_numbers(cells: pa.ChunkedArray, kind: Kind | None) -> pa.ChunkedArray | None:
    """The fast path, for a column that Arrow can cast as it is. Returns None for any other."""
    first = [cell for cell in cells[:20].to_pylist() if cell is not None]
    floats = kind in (None, "number") and numerals.start_floats(first, codes_too=True)
    integers = kind in (None, "integer", "code") and "".join(first).replace("-", "").isdigit()
    if not floats and not integers:
        return None
    cells = pc.if_else(pc.is_in(cells, pa.array(numerals.MISSING_MARKERS, cells.type)), None, cells)
    with suppress(pa.ArrowInvalid):
        values = cells.cast(pa.float64() if floats else pa.int64())
        codes = f"{numerals.PADDED}|{numerals.MONTH}"
        if floats and (numerals.start_floats(first) or not numerals.matches(cells, codes).any()):
            return values
        if integers and values.cast(cells.type).equals(cells):
            return values
    return None


def _without_numbers(distinct: DistinctValues) -> pa.ChunkedArray:
    values = _tidy(distinct.values)
    if values.null_count == len(values):
        values = values.cast(pa.float64())
    elif len(values) <= 4 and set(values.to_pylist()) <= {"True", "False", None}:
        values = _booleans(values, ["True"], ["False"])
    return pa.chunked_array([values.take(distinct.positions)])


def _booleans(values: pa.Array, true: list[str], false: list[str]) -> pa.Array:
    return pc.less(pc.index_in(values, pa.array(true + false, values.type)), len(true))


def _dates(distinct: DistinctValues) -> pa.Array:
    dates = distinct.match(DATE)
    zoned = dates & distinct.match(ZONED)
    utc = 2 * distinct.cells(zoned) > distinct.cells(dates)
    text = pd.Series(distinct.values, dtype=TEXT).where(dates & (zoned == utc))
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=utc)
    return pa.array(times if times.dt.unit == "ns" else times.dt.as_unit("us"))


def _numbers(distinct: DistinctValues, plain: pa.Array, kind: Kind | None) -> pa.Array:
    if kind == "integer":
        return numerals.to_integers(plain)
    if plain.null_count < len(plain) and numerals.are_integers(plain):
        integers = numerals.to_integers(plain)
        fit = integers.null_count == plain.null_count
        if kind in (None, "code"):
            return integers if fit else _tidy(distinct.values)
        if fit and max(map(abs, pc.min_max(integers).as_py().values())) > 2**53:
            return integers
    return plain.cast(pa.float64())


def _decimal_mark(name: Hashable, distinct: DistinctValues, marks: set[str | None], separator: str) -> str:
    """Decide a column's decimal mark by its own cells, or else by the `marks` of the other columns."""
    if distinct.mark == "," and "." in marks and separator != ";":
        example = distinct.values.filter(distinct.numbers & ~distinct.match(numerals.NUMBER["."]))[0]
        doubt = "may be a list or a number, as other columns have decimal points"
    else:
        doubtful = distinct.values.filter(distinct.match(numerals.TWO_WAYS))
        if distinct.mark or not len(doubtful):
            return distinct.mark or "."
        commas = doubtful.filter(pc.match_substring(doubtful, ","))
        if not len(commas) and (separator == "," or (separator != ";" and "," not in marks)):
            return "."
        if len(marks) == 1:
            return "," if "," in marks else "."
        example = (commas if len(commas) else doubtful)[0]
        digits = example.as_py()
        doubt = f"may be {digits[:-4]}{digits[-3:]} or {digits[:-4]}.{digits[-3:]}"
    row = pc.index(distinct.values.take(distinct.positions), example).as_py()
    raise DataError(
        f"Column {name!r}, row {row + 1}: {example.as_py()!r} {doubt}. Write numbers with one decimal mark "
        "and no thousands separator, or name the column as categorical."
    )
