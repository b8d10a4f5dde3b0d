"""Read a table from a file of any format."""

import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from .._utils.locations import Location, fetched
from ..errors import DataError, SettingsError
from . import layout
from .arff import is_arff, read_arff
from .conform import conform
from .failures import join_failures
from .formats import encoding_of, format_of, is_read_only, undecodable
from .kinds import Kind, Reading
from .names import by_column, check_unique_names
from .parquet import read_parquet, to_frame
from .parse_columns import read_columns
from .read_csv import read_delimited
from .read_excel import read_sheet
from .sizes import check_download_size, check_text_size


def read_table(
    path: Location,
    kinds: Mapping[str, Kind] = {},
    required: Sequence[str] = (),
    reading: Reading | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the table, and the failures of the cells that could not be read and are now missing.

    `kinds` says what some columns hold, and the others are inferred. The `required` names help to find the
    header and the sheet, but may be absent from the result.
    """
    reading = reading or Reading()
    if not path.exists():
        raise SettingsError(f"There is no file {path}.")
    if path.is_dir():
        raise SettingsError(f"{path} is a folder, not a file.")
    try:
        if format_of(path) == "parquet":
            return conform(_read_parquet(path), kinds, reading)
        check_download_size(path)
        with fetched(path) as local:
            return _read_text_or_sheet(local, kinds, required, reading)
    except DataError as error:
        raise DataError(f"Cannot read {path}. {error}") from error
    except PermissionError as error:
        raise SettingsError(f"Cannot read {path}: permission denied.") from error
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Cannot read {path}. It may be damaged or cut short: {error}") from error
    finally:
        pa.default_memory_pool().release_unused()


def _read_parquet(path: Location) -> pd.DataFrame:
    table = read_parquet(path)
    check_unique_names(name.strip() for name in table.column_names)
    if not table.num_rows:
        raise DataError("It has no rows.")
    pa.default_memory_pool().release_unused()
    return to_frame(table).rename(columns=str.strip)


def _read_text_or_sheet(
    path: Path, kinds: Mapping[str, Kind], required: Sequence[str], reading: Reading
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Read a file in which the header and the types have to be worked out."""
    separator = ""
    from_numbers = set[str]()
    if format_of(path) == "xlsx":
        header, cells, from_numbers = read_sheet(path, kinds, required, reading)
    else:
        check_text_size(path)
        encoding = encoding_of(path, reading.encoding)
        try:
            if format_of(path) == "arff" or (is_read_only(path) and is_arff(path, encoding)):
                header, cells = read_arff(path, encoding)
                return conform(to_frame(pa.table(cells, header)), kinds, reading)
            header, cells, separator = read_delimited(path, encoding, kinds, required, reading)
        except UnicodeError:
            raise undecodable(path, encoding) from None
    columns = layout.name_columns(header, cells, kinds, reading)
    del cells  # so that each column's text is freed once it is read
    words = layout.last_words(columns.values())
    failed = read_columns(columns, by_column(kinds, columns), reading, separator, from_numbers)
    table = pa.table(columns)
    if not reading.strict:
        reading.separator = separator or None
        layout.check_no_totals(table, words)
    pa.default_memory_pool().release_unused()
    return to_frame(table), join_failures(failed)
