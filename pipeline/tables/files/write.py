"""Write a table to a file of any format."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import DataError, SettingsError
from .atomic import replacing
from .formats import format_of, is_read_only
from .numerals import is_number
from .parquet import write_parquet
from .write_sheet import check_size, write_sheet
from .write_text import write_delimited

WRITERS = {"csv": write_delimited, "tsv": write_delimited, "parquet": write_parquet, "xlsx": write_sheet}


def check_format(path: Path, rows: int | None = None, columns: int | None = None) -> None:
    """Refuse, before any work is done, an unknown extension or a size that the format cannot hold."""
    if is_read_only(path):
        raise SettingsError(f"{path} names a format that is only read. Write .csv, .tsv, .parquet or .xlsx.")
    if format_of(path) == "xlsx":
        check_size(rows or 0, columns or 0)


def write_table(blocks: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    """Write a frame, or blocks of rows in turn, without the index. Equal input gives equal bytes."""
    write = WRITERS[format_of(path)]
    with replacing(path) as new:
        write(_alike([blocks] if isinstance(blocks, pd.DataFrame) else blocks), new)


def write_for_people(frame: pd.DataFrame, path: Path) -> None:
    """Write a table that is meant to be opened in a spreadsheet, which must not run any of its text."""
    if format_of(path) in ("csv", "tsv"):
        frame = frame.apply(
            lambda column: column.astype(object).map(_inert) if column.dtype.kind == "O" else column
        )
        frame = frame.rename(columns=_inert)
    write_table(frame, path)


def _inert(cell: Any) -> Any:
    """An apostrophe makes a spreadsheet show what would be a formula as text."""
    formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if formula and not is_number(cell) else cell


def _alike(blocks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    columns = None
    for block in blocks:
        if columns is not None and not block.columns.equals(columns):
            raise DataError("The blocks of a table must all have the same columns, in the same order.")
        columns = block.columns
        yield block
    if columns is None:
        raise DataError("There is no table to write.")
