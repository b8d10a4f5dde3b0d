"""Turn columns of text into columns of values."""

import unicodedata
from collections.abc import Container, Hashable, Mapping
from contextlib import suppress
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ... import threads
from ...errors import DataError
from ..failures import failures
from . import amounts, numerals
from .numerals import Spellings
from .reading import Reading

# A "code" is text, unless its cells are numbers or flags and no two spellings mean the same one.
Kind = Literal["text", "integer", "number", "boolean", "date", "code"]

TRUE = ["true", "t", "yes", "y", "1", "1.0"]
FALSE = ["false", "f", "no", "n", "0", "0.0"]
DATE = r"[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}(?:[ T].+)?"
ZONED = r".*:.*(?:Z|[-+][0-9]{2}:?(?:[0-9]{2})?)"
RULES: dict[Kind | None, str] = {
    None: "not a number (mend the cell, or name the column as categorical or as an ID)",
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
    pointed: Container[Hashable] = (),
    likely: str = "",
) -> list[pd.DataFrame]:
    """Replace each column of text by its values, in place so as to free it, and return the failures.

    A text file's `separator` hints at its decimal mark, as does the `likely` separator of text whose file is
    not at hand. The `pointed` columns were made from real numbers, so their mark is the point. Unless
    `reading` is strict, it records the marks and units found.
    """
    kind_of = {name: kind_for(name, kinds) for name in columns}
    units: dict[Hashable, str] = {}

    def survey(name: Hashable) -> Spellings | None:
        cells, kind = columns[name], kind_of[name]
        if kind == "text":
            columns[name] = _tidy(cells)
            return None
        points = name in pointed or reading.reads_points(name, separator)
        if points and (values := _plain_numbers(cells, kind)) is not None:
            columns[name] = values
            return None
        spellings = Spellings.of(cells)
        if kind in (None, "number", "integer"):
            unit = reading.units.get(str(name)) if reading.strict else amounts.unit_of(spellings, bool(kind))
            if unit:
                units[name] = unit
                return amounts.without_unit(spellings, unit)
        if _are_plain_codes(spellings) if kind == "code" else kind or spellings.hold_numbers():
            return spellings
        columns[name] = _without_numbers(spellings)
        return None

    names = [name for name, cells in columns.items() if is_text(cells.type)]
    long = bool(names) and len(columns[names[0]]) > 10_000
    surveyed = threads.each(survey, names) if long else map(survey, names)
    pending = {name: found for name, found in zip(names, surveyed, strict=True) if found}
    marks = {found.mark for name, found in pending.items() if kind_of[name] not in ("boolean", "date")} - {
        None
    }
    if any(pa.types.is_floating(cells.type) and cells.null_count < len(cells) for cells in columns.values()):
        marks.add(".")

    failed, decided = [], {}
    for name, spellings in pending.items():
        kind, rule = kind_of[name], RULES[kind_of[name]]
        if kind == "boolean":
            values = _booleans(pc.utf8_lower(spellings.values), TRUE, FALSE)
        elif kind == "date":
            values = _dates(spellings)
        elif reading.strict and name not in pointed:
            plain, rule = _as_recorded(name, spellings, reading, separator, rule)
            values = _numbers(spellings, plain, kind)
        else:
            mark = "." if name in pointed else _decimal_mark(name, spellings, marks, separator or likely)
            values = _numbers(spellings, spellings.plain(mark), kind)
            if spellings.mark or spellings.match(numerals.TWO_WAYS).any():
                decided[name] = mark
        unread = np.asarray(values.is_null()) & ~spellings.gaps
        if unread.any():
            rows = np.flatnonzero(pa.array(unread).take(spellings.positions).fill_null(False))
            failed.append(failures(rows, name, columns[name].take(rows).to_pylist(), rule))
        columns[name] = pa.chunked_array([values.take(spellings.positions)])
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
    """The kind that was asked for. Without one, a name like `icd9` or `version` marks a code."""
    return kinds.get(name) or ("code" if numerals.CODE_NAME.search(str(name)) else None)


def _are_plain_codes(spellings: Spellings) -> bool:
    """Whether every cell is a number or missing, and no number is spelled in two ways, as 1.1 and 1.10."""
    if not (spellings.numbers | spellings.gaps).all() or not spellings.hold_numbers():
        return False
    if spellings.match(numerals.PADDED).any():
        return False
    numbers = spellings.plain(spellings.mark or ".").filter(spellings.numbers)
    different = len(pc.unique(spellings.values.filter(spellings.numbers)))
    exact = numbers if numerals.are_integers(numbers) else numbers.cast(pa.float64())
    return not numbers.null_count and len(pc.unique(exact)) == different


def _as_recorded(
    name: Hashable, spellings: Spellings, reading: Reading, separator: str, rule: str
) -> tuple[pa.Array, str]:
    """The numbers as Arrow spells them, each read without a look at the others; and the rule for the rest."""
    if mark := reading.decimal_mark(name, separator):
        return spellings.plain(mark), f"{rule}, written with a decimal comma" if mark == "," else rule
    doubtful = spellings.match(numerals.TWO_WAYS)
    if reading.reads_points(name, separator):
        doubtful &= spellings.match(".*,.*")
    plain = pc.if_else(doubtful, None, pc.coalesce(spellings.plain("."), spellings.plain(",")))
    return plain, f"{rule}, or one that reads two ways" if doubtful.any() else rule


def is_text(datatype: pa.DataType) -> bool:
    return datatype in (pa.string(), pa.large_string())


def _tidy(cells: pa.Array) -> pa.Array:
    cells = pc.utf8_trim_whitespace(cells)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        composed = pd.Series(cells, dtype="str").map(_composed, na_action="ignore")
        cells = pa.array(composed, pa.large_string())
    return pc.if_else(pc.equal(cells, ""), None, cells)


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _plain_numbers(cells: pa.ChunkedArray, kind: Kind | None) -> pa.ChunkedArray | None:
    """The short way, for numbers that are spelled as Arrow spells them."""
    first = [cell for cell in cells[:20].to_pylist() if cell is not None]
    floats = kind in (None, "number") and numerals.start_floats(first, codes_too=True)
    integers = kind in (None, "integer", "code") and "".join(first).replace("-", "").isdigit()
    if not floats and not integers:
        return None
    cells = pc.if_else(pc.is_in(cells, pa.array(numerals.GAPS, cells.type)), None, cells)
    with suppress(pa.ArrowInvalid):
        values = cells.cast(pa.float64() if floats else pa.int64())
        codes = f"{numerals.PADDED}|{numerals.MONTH}"
        if floats and (numerals.start_floats(first) or not numerals.matches(cells, codes).any()):
            return values
        if integers and values.cast(cells.type).equals(cells):
            return values
    return None


def _without_numbers(spellings: Spellings) -> pa.ChunkedArray:
    values = _tidy(spellings.values)
    if values.null_count == len(values):
        values = values.cast(pa.float64())
    elif len(values) <= 4 and set(values.to_pylist()) <= {"True", "False", None}:
        values = _booleans(values, ["True"], ["False"])
    return pa.chunked_array([values.take(spellings.positions)])


def _booleans(values: pa.Array, true: list[str], false: list[str]) -> pa.Array:
    return pc.less(pc.index_in(values, pa.array(true + false, values.type)), len(true))


def _dates(spellings: Spellings) -> pa.Array:
    dates = spellings.match(DATE)
    zoned = dates & spellings.match(ZONED)
    utc = 2 * spellings.cells(zoned) > spellings.cells(dates)
    text = pd.Series(spellings.values, dtype="str").where(dates & (zoned == utc))
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=utc)
    return pa.array(times if times.dt.unit == "ns" else times.dt.as_unit("us"))


def _numbers(spellings: Spellings, plain: pa.Array, kind: Kind | None) -> pa.Array:
    if kind == "integer":
        return numerals.to_integers(plain)
    if plain.null_count < len(plain) and numerals.are_integers(plain):
        integers = numerals.to_integers(plain)
        fit = integers.null_count == plain.null_count
        if kind in (None, "code"):
            return integers if fit else _tidy(spellings.values)
        if fit and max(map(abs, pc.min_max(integers).as_py().values())) > 2**53:
            return integers
    return plain.cast(pa.float64())


def _decimal_mark(name: Hashable, spellings: Spellings, marks: set[str | None], separator: str) -> str:
    """The column's own cells decide, or else the `marks` that the other columns call for."""
    if spellings.mark == "," and "." in marks and separator != ";":
        example = spellings.values.filter(spellings.numbers & ~spellings.match(numerals.NUMBER["."]))[0]
        doubt = "may be a list or a number, as other columns have decimal points"
    else:
        doubtful = spellings.values.filter(spellings.match(numerals.TWO_WAYS))
        if spellings.mark or not len(doubtful):
            return spellings.mark or "."
        commas = doubtful.filter(pc.match_substring(doubtful, ","))
        if not len(commas) and (separator == "," or (separator != ";" and "," not in marks)):
            return "."
        if len(marks) == 1:
            return "," if "," in marks else "."
        example = (commas if len(commas) else doubtful)[0]
        digits = example.as_py()
        doubt = f"may be {digits[:-4]}{digits[-3:]} or {digits[:-4]}.{digits[-3:]}"
    row = pc.index(spellings.values.take(spellings.positions), example).as_py()
    raise DataError(
        f"Column {name!r}, row {row + 1}: {example.as_py()!r} {doubt}. Write numbers with one decimal mark "
        "and no thousands separator, or name the column as categorical."
    )
