"""Write a table to a file of any format."""

import gzip
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils import threads
from .._utils.atomic import atomic_write
from .._utils.locations import Location
from ..blocks.frames import Frames
from ..errors import DataError, SettingsError
from .formats import format_of, is_gzipped, is_read_only, separator_of
from .kinds import TEXT
from .numerals import is_number
from .parquet import write_parquet
from .write_excel import check_sheet_size, write_sheet

# Write CSV and TSV files, formatting spans of rows on several threads.

CELLS = 100_000  # in a span
MIN_ROWS_PER_SPAN = 500
ARROW_TEXT = pa.large_string()


def write_delimited(blocks: Iterable[pd.DataFrame], path: Path) -> None:
    """Write blocks of rows as UTF-8 text, gzipped if the name says so."""
    separator = separator_of(path)
    zipped = is_gzipped(path)

    def lines(columns: list[pa.Array], span: slice) -> bytes | pa.Buffer:
        data = _lines([column[span] for column in columns], separator)
        return gzip.compress(data, compresslevel=3, mtime=0) if zipped else data  # gzip members may be joined

    with path.open("wb") as file:
        for number, block in enumerate(blocks):
            if number == 0:
                file.write(lines([pa.array([str(name)], ARROW_TEXT) for name in block.columns], slice(1)))
            columns = [_values(column) for _, column in block.items()]
            spans = threads.spans(len(block), max(CELLS // len(columns), MIN_ROWS_PER_SPAN))
            file.writelines(threads.stream(partial(lines, columns), spans, "Writing"))


def _values(column: "pd.Series[Any]") -> pa.Array:
    """A column as Arrow data: numbers as they are, and everything else as the text that pandas gives it."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        values = _values(column.cat.categories.to_series()).take(pa.array(codes, mask=codes < 0))
    elif column.dtype.kind in "iuf" and column.dtype != np.float16:
        values = pa.array(column)
    elif column.dtype.kind == "b":
        values = pc.if_else(pa.array(column), "True", "False")
    elif isinstance(column.dtype, pd.ArrowDtype):
        values = pa.array(
            [None if cell is None else str(cell) for cell in pa.array(column).to_pylist()], ARROW_TEXT
        )
    else:
        values = pa.array(column.astype(TEXT), ARROW_TEXT)
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def _lines(columns: list[pa.Array], separator: str) -> pa.Buffer:
    fields = [_fields(column, separator) for column in columns]
    if len(fields) == 1:  # an empty line would be no row
        fields[0] = pc.if_else(pc.equal(fields[0].fill_null(""), ""), '""', fields[0])
    fields[-1] = _joined("", fields[-1], "\n")
    lines = _joined(separator, *fields)
    return lines.buffers()[2][: np.frombuffer(lines.buffers()[1], np.int64)[len(lines)]]


def _fields(values: pa.Array, separator: str) -> pa.Array:
    text = values.cast(ARROW_TEXT)
    if pa.types.is_floating(values.type):
        numbers = values.to_numpy(zero_copy_only=False)
        if (np.trunc(numbers) == numbers).any():  # Arrow spells 1.0 as 1, which would read back as an integer
            return pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(text, "-")), _joined("", text, ".0"), text)
    elif not pa.types.is_integer(values.type):
        special = pc.match_substring_regex(text, f'["\r\n{separator}]')
        if special.true_count:
            return pc.if_else(special, _joined("", '"', pc.replace_substring(text, '"', '""'), '"'), text)
    return text


def _joined(between: str, *parts: pa.Array | str) -> pa.Array:
    typed = [pa.scalar(part, ARROW_TEXT) if isinstance(part, str) else part for part in (*parts, between)]
    return pc.binary_join_element_wise(*typed, null_handling="replace")


WRITERS = {"csv": write_delimited, "tsv": write_delimited, "parquet": write_parquet, "xlsx": write_sheet}


def check_format(path: Location, rows: int | None = None, columns: int | None = None) -> None:
    """Raise SettingsError for an extension that cannot be written, or a size that the format cannot hold."""
    if is_read_only(path):
        raise SettingsError(f"{path} names a format that is only read. Write .csv, .tsv, .parquet or .xlsx.")
    if format_of(path) == "xlsx":
        check_sheet_size(rows or 0, columns or 0)


def write_table(blocks: pd.DataFrame | Iterable[pd.DataFrame], path: Location) -> None:
    """Write a frame, or a series of blocks, without the index. Equal input gives equal bytes."""
    write = WRITERS[format_of(path)]
    with atomic_write(path) as new:
        write(_check_same_columns([blocks] if isinstance(blocks, pd.DataFrame) else blocks), new)


def write_for_spreadsheet(frame: pd.DataFrame, path: Location) -> None:
    """Write a table that people will open in a spreadsheet, which must not run any text as a formula."""
    if format_of(path) in ("csv", "tsv"):
        frame = frame.apply(
            lambda column: column.astype(object).map(_escape_formula) if column.dtype.kind == "O" else column
        )
        frame = frame.rename(columns=_escape_formula)
    write_table(frame, path)


def _escape_formula(cell: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula and not is_number(cell) else cell


def _check_same_columns(blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    columns = None
    for block in blocks:
        if columns is not None and not block.columns.equals(columns):
            raise DataError("The blocks of a table must all have the same columns, in the same order.")
        columns = block.columns
        yield block
    if columns is None:
        raise DataError("There is no table to write.")


def write_frames(table: Frames, path: Location) -> None:
    """Write a table of blocks: as a folder of Parquet files if it is streamed, and otherwise as one file."""
    if table.is_streamed:
        from .write_folder import write_folder

        write_folder(table, path)
    else:
        write_table(table.blocks(), path)
