"""Write a table to a file of any format."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from .._utils.atomic import atomic_write
from .._utils.locations import Location
from ..blocks.frames import Frames
from ..errors import DataError, SettingsError
from .formats import format_of, is_read_only
from .numerals import is_number
from .parquet import write_parquet
from .write_csv import write_delimited
from .write_excel import check_sheet_size, write_sheet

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
