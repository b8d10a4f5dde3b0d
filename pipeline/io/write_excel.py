"""Write an xlsx workbook in which no value is damaged and no text runs as a formula."""

import math
from collections.abc import Iterable
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._utils import threads
from ..errors import DataError, SettingsError
from .kinds import TEXT

MOST_ROWS = 1_048_575  # below the header
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
MOST_DIGITS = 15  # that a spreadsheet keeps of an integer
FIRST_DAY = datetime(1900, 3, 1)  # spreadsheets miscount the days before it


class Exact(float):
    """A float that keeps all its digits, of which XlsxWriter's format would drop the seventeenth."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def check_sheet_size(rows: int, columns: int) -> None:
    """Raise SettingsError if a sheet cannot hold so many rows or columns."""
    for what, size, most in [("rows", rows, MOST_ROWS), ("columns", columns, MOST_COLUMNS)]:
        if size > most:
            raise SettingsError(f"An xlsx sheet holds {most:,} {what}, not {size:,}. Write .parquet or .csv.")


def write_sheet(blocks: Iterable[pd.DataFrame], path: Path) -> None:
    """Write blocks of rows as one sheet."""
    import xlsxwriter
    from xlsxwriter.exceptions import FileCreateError

    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True}
    try:
        with xlsxwriter.Workbook(path, options) as book:
            book.set_properties({"created": datetime(2000, 1, 1)})  # the same table gives the same bytes
            _fill(book, blocks)
    except FileCreateError as error:
        raise error.args[0] from error


def _fill(book: Any, blocks: Iterable[pd.DataFrame]) -> None:
    sheet = book.add_worksheet()
    row = 0
    day, moment = (book.add_format({"num_format": f"yyyy-mm-dd{time}"}) for time in ("", " hh:mm:ss"))

    def write_row(cells: Iterable[Any], names: pd.Index) -> None:
        for column, cell in enumerate(cells):
            if isinstance(cell, Exact):
                sheet.write_number(row, column, cell)
            elif isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif isinstance(cell, datetime):
                sheet.write_datetime(row, column, cell, moment if cell.time() != FIRST_DAY.time() else day)
            elif len(cell) > MOST_CHARACTERS:
                raise DataError(
                    f"Column {names[column]!r}, row {row:,} has {len(cell):,} characters, and an xlsx "
                    f"cell holds {MOST_CHARACTERS:,}. Write .parquet or .csv."
                )
            elif cell.startswith("<r>") and cell.endswith("</r>"):  # XlsxWriter would pass it on as markup
                sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:])
            elif cell:
                sheet.write_string(row, column, cell)

    for block in blocks:
        if row == 0:
            write_row(map(str, block.columns), block.columns)
        check_sheet_size(row + len(block), block.shape[1])
        for span in threads.spans(len(block), 10_000):
            for cells in zip(*(_cells(column) for _, column in block.iloc[span].items()), strict=True):
                row += 1
                write_row(cells, block.columns)


def _cells(column: "pd.Series[Any]") -> list[Any]:
    if isinstance(column.dtype, pd.ArrowDtype):
        return ["" if value is None else _cell(value) for value in pa.array(column).to_pylist()]
    if column.dtype in ("float32", "Float32"):  # 0.1, not 0.10000000149
        column = column.astype(TEXT).astype("float64")
    return [
        "" if is_missing else _cell(value)
        for value, is_missing in zip(column.astype(object), column.isna(), strict=True)
    ]


def _cell(value: Any) -> Exact | bool | datetime | str:
    """Convert a value for a sheet. It becomes text if it would lose something as a number or a date."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, bool):
        return value
    if isinstance(value, float):
        return Exact(value) if math.isfinite(value) else str(value)
    if isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= MOST_DIGITS:
        return Exact(value)
    if isinstance(value, date):
        time = pd.Timestamp(value)
        if time.tz is None and time >= FIRST_DAY and not time.microsecond and not time.nanosecond:
            return time.to_pydatetime()
    return str(value)
