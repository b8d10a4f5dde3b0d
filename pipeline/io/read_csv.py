"""Read CSV and TSV files as columns of text, or of floats where the first rows leave no doubt."""

import codecs
import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from statistics import mode

import pyarrow as pa
import pyarrow.csv

from .._utils import threads
from ..errors import DataError
from . import layout, numerals
from .formats import REMEDY, is_read_only, open_utf8, separator_of
from .kinds import Kind, Reading
from .names import by_column
from .parquet import arrow_threads
from .parse_columns import is_text, kind_for

Opener = Callable[[], pa.NativeFile]

SEPARATORS = ",;\t|"
SNIFFED = 50_000  # characters
MAX_FIELD = 2**31 - 1
NOT_TEXT = "It is not a text file. Give it the extension of its format."


@dataclass(frozen=True)
class Dialect:
    """The layout of a text file, as its first lines show it."""

    separator: str
    header: list[str]
    skipped_lines: int  # down to the header, inclusive
    skipped_bytes: int
    floats: set[int]
    line_bytes: int
    irregular: bool  # in a way that Arrow would misread: `a, "b"`, or columns aligned by spaces
    blank_rows: bool  # whether an empty line is a row


def read_delimited(
    path: Path, encoding: str, kinds: Mapping[str, Kind], required: Sequence[str], reading: Reading
) -> tuple[list[str], list[pa.ChunkedArray], str]:
    """Return the header, the columns and the field separator."""

    def source() -> pa.NativeFile:
        return open_utf8(path, encoding)

    with _long_fields.held():
        usual = reading.separator or (" " if is_read_only(path) else separator_of(path))
        dialect = _detect_dialect(source, usual, kinds, required, reading)
        return dialect.header, _columns(source, dialect), dialect.separator


def _allow_long_fields(undo: ExitStack) -> None:
    undo.callback(csv.field_size_limit, csv.field_size_limit(MAX_FIELD))


_long_fields = threads.SharedSetting(_allow_long_fields)


def _lines(source: Opener, separator: str = "") -> Iterator[str]:
    with io.TextIOWrapper(source(), encoding="utf-8", newline="") as text:
        yield from (line.strip().expandtabs(1) for line in text) if separator == " " else text


def _detect_dialect(
    source: Opener, usual: str, kinds: Mapping[str, Kind], required: Sequence[str], reading: Reading
) -> Dialect:
    with source() as stream:
        start = stream.read(8)
    if start.startswith((b"PK\3\4", b"PAR1", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
        raise DataError(NOT_TEXT)
    if b"\0" in start:
        raise DataError(f"Line 1 has zero bytes, as UTF-16 without a byte-order mark does. {REMEDY}")
    lines = list(islice(_lines(source), 2 * layout.HEAD))
    lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
    told = re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0]) if lines else None
    if told:
        separator = told[1]
    elif reading.strict and lines and reading.separator not in (None, " ") and usual in lines[0]:
        separator = usual
    else:
        separator = _separator([line for line in lines if line.strip()], usual)
    if separator == " ":
        lines = [line.strip().expandtabs(1) for line in lines]

    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[list[str]] = []
    ends = []
    for row in islice(reader, layout.HEAD):
        rows.append([] if told and not rows else [cell.strip() for cell in row])
        ends.append(reader.line_num)
    position, header = layout.find_header(rows, required, kinds, reading)
    body = [row for row in rows[position + 1 :] if any(row) or (reading.strict and len(row) > 1)]
    if not body and len(rows) < layout.HEAD:
        raise DataError(layout.NO_ROWS)
    # A separator at the end of the header alone, or of every row alone, adds no column.
    width = mode(map(len, body or [header]))
    if not any(header[width:]) and not any(row[len(header) :] and row[-1] for row in body):
        header = (header + [""] * width)[:width]

    kind_of = by_column(kinds, header)
    first = zip(
        header, zip(*(row for row in body[:20] if len(row) == len(header)), strict=True), strict=False
    )
    floats = {
        number
        for number, (name, cells) in enumerate(first)
        if kind_for(name, kind_of) in (None, "number")
        and reading.reads_points(name, separator)
        and numerals.start_floats(list(cells))
    }
    above = ends[position] if position >= 0 else 0
    skipped = len("".join(lines[:above]).encode()) + 3 * start.startswith(codecs.BOM_UTF8)
    irregular = separator == " " or any(f'{separator} "' in line for line in lines)
    blank_rows = reading.strict and len(header) == 1
    return Dialect(separator, header, above, skipped, floats, max(map(len, lines)), irregular, blank_rows)


def _separator(lines: list[str], usual: str) -> str:
    """Choose the field separator. CleverCSV decides only if several are plausible."""
    later = lines[len(lines) // 2 :]
    present = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in later) >= len(later) > 0]
    if len(present) < 2:
        return present[0] if present else usual
    first = [separator for separator in present if separator in lines[0]]
    if len(first) == 1 and len({len(row) for row in csv.reader(lines, delimiter=first[0]) if row}) == 1:
        return first[0]
    from clevercsv import Detector

    dialect = Detector().detect("".join(lines)[:SNIFFED].replace("\0", ""), present)
    return dialect.delimiter if dialect and dialect.delimiter else usual


def _columns(source: Opener, dialect: Dialect) -> list[pa.ChunkedArray]:
    """Parse with Arrow. If that fails, Python's slower parser finds the bad line, or regularises the file."""
    attempts = [] if dialect.irregular else [dialect.floats, set()] if dialect.floats else [set()]
    for floats in attempts:
        with suppress(pa.ArrowInvalid), source() as stream:
            stream.read(dialect.skipped_bytes)
            columns = _parse(stream, dialect, floats, min(max(2**20, 200 * dialect.line_bytes), 2**28))
            if any(map(_spans_lines, columns)):  # a stray quote would have swallowed rows
                for _ in _checked_rows(source, dialect):
                    pass
            return columns
    regular = io.StringIO()
    csv.writer(regular, delimiter=dialect.separator).writerows(_checked_rows(source, dialect))
    data = regular.getvalue().removeprefix("\ufeff").encode()
    if not data:
        raise DataError(layout.NO_ROWS)
    return _parse(pa.BufferReader(data), dialect, set(), min(len(data) + 1, MAX_FIELD))


def _parse(stream: pa.NativeFile, dialect: Dialect, floats: set[int], block: int) -> list[pa.ChunkedArray]:
    types = {
        str(number): pa.float64() if number in floats else pa.string()
        for number in range(len(dialect.header))
    }
    parse = pyarrow.csv.ParseOptions(
        delimiter=dialect.separator, newlines_in_values=True, ignore_empty_lines=not dialect.blank_rows
    )
    convert = pyarrow.csv.ConvertOptions(column_types=types, null_values=numerals.MISSING_MARKERS)
    with arrow_threads() as threaded:
        read = pyarrow.csv.ReadOptions(column_names=list(types), block_size=block, use_threads=threaded)
        return list(pyarrow.csv.read_csv(stream, read, parse, convert).columns)


def _spans_lines(column: pa.ChunkedArray) -> bool:
    chunks = column.chunks if is_text(column.type) else []
    texts = (chunk.buffers()[2].to_pybytes() for chunk in chunks if len(chunk))
    return any(b"\n" in text or b"\r" in text for text in texts)


def _checked_rows(source: Opener, dialect: Dialect) -> Iterator[list[str]]:
    lines = islice(_lines(source, dialect.separator), dialect.skipped_lines, None)
    reader = csv.reader(lines, delimiter=dialect.separator, skipinitialspace=True, strict=True)
    line = dialect.skipped_lines + 1
    width = len(dialect.header)
    try:
        for row in reader:
            if any(map(str.strip, row)) or len(row) == width:
                if len(row) != width:
                    raise DataError(
                        f"Line {line:,} has {len(row):,} field{'s' * (len(row) != 1)} where the header has "
                        f"{width:,}. Fix or delete it. Text that holds {dialect.separator!r} needs quotes."
                    )
                yield row
            line = dialect.skipped_lines + reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"Line {line:,} opens a quote that does not close at the end of a field. "
            'Close it; a quote inside text is written twice ("").'
        ) from error
