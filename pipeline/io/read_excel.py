"""Read the table in an xlsx workbook."""

import zlib
from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import pyarrow as pa

from ..errors import DataError, listing
from . import layout
from .kinds import Kind, Reading
from .names import by_column
from .sizes import check_workbook_size


def read_sheet(
    path: Path, kinds: Mapping[str, Kind], required: Sequence[str], reading: Reading
) -> tuple[list[str], list[pa.ChunkedArray], set[str]]:
    """Return the header, the columns, and the names of the columns that have fractions stored as numbers."""
    rows = _rows(path, required)
    position, header = layout.find_header(_head(rows), required, kinds, reading)
    body = rows[position + 1 :]
    if not body:
        raise DataError(layout.NO_ROWS)
    kind_of = by_column(kinds, header)
    columns = []
    from_numbers = set()
    for name, cells in zip(header, zip(*body, strict=True), strict=True):
        columns.append(pa.chunked_array([_column(cells, kind_of.get(name))]))
        if any(isinstance(cell, float) and not cell.is_integer() for cell in cells):
            from_numbers.add(name)
    return header, columns, from_numbers


def _rows(path: Path, required: Sequence[str]) -> list[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        check_workbook_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                about.name: book.get_sheet_by_name(about.name, load_merged_cells=False).to_python(
                    preserve_errors=True, empty_as_none=True
                )
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
            }
    except (CalamineError, BadZipFile, zlib.error) as error:
        raise DataError(f"It is not an xlsx workbook, or is damaged or locked: {error}.") from error
    filled = [name for name, rows in sheets.items() if rows]
    if not filled:
        raise DataError("It is empty.")
    fitting = [
        name for name in filled if layout.row_naming(_head(sheets[name]), required) is not None
    ] or filled
    if len(fitting) > 1:
        raise DataError(
            f"The table could be on any of the sheets {listing(fitting)}. Hide or delete the others."
        )
    return sheets[fitting[0]]


def _head(rows: list[list[Any]]) -> list[list[str]]:
    return [[_text(cell).strip() for cell in row] for row in rows[: layout.HEAD]]


def _column(cells: Sequence[Any], kind: Kind | None) -> pa.Array:
    """A column's values if all cells are stored as one type that fits `kind`, and otherwise their text."""
    types = set(map(type, cells)) - {type(None)}
    if types == {float} and kind in (None, "number", "code"):
        whole = kind != "number" and all(cell is None or _is_whole(cell) for cell in cells)
        return pa.array(cells, pa.float64()).cast(pa.int64() if whole else pa.float64())
    if types and types <= {date, datetime} and kind in (None, "date", "code"):
        times = [datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells]
        return pa.array(times, pa.timestamp("us"))
    return pa.array(map(_text, cells), pa.large_string())


def _is_whole(number: float) -> bool:
    return number.is_integer() and abs(number) <= 2**53


def _text(cell: Any) -> str:
    if isinstance(cell, float) and _is_whole(cell):
        return str(int(cell))
    return "" if cell is None else str(getattr(cell, "value", cell))  # an error has its text as `value`
