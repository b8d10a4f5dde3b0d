"""Read a table from a file of any format."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from ...errors import DataError, SettingsError
from ..cells import Kind, conform, kinds_by_column, refuse_duplicates
from ..failures import collect
from . import layout
from .columns import read_columns
from .delimited import read_delimited
from .formats import format_of
from .parquet import read_parquet, to_frame
from .sheets import read_sheet


def read_table(
    path: Path, kinds: Mapping[str, Kind] = {}, required: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The table, and the failures of the cells that could not be read and so became gaps.

    `kinds` says what columns hold; the others are inferred. `required` names help to find the header and
    the sheet, and may be missing from the result.
    """
    if not path.exists():
        raise SettingsError(f"There is no file {path}.")
    if path.is_dir():
        raise SettingsError(f"{path} is a folder, not a file.")
    try:
        if format_of(path) == "parquet":
            return conform(_stored(path), kinds)
        return _written(path, kinds, required)
    except DataError as error:
        raise DataError(f"Cannot read {path}. {error}") from error
    except PermissionError as error:
        raise SettingsError(f"Cannot read {path}: permission denied.") from error
    except OSError as error:
        raise DataError(f"Cannot read {path}. It may be damaged or cut short: {error}") from error
    finally:
        pa.default_memory_pool().release_unused()


def _stored(path: Path) -> pd.DataFrame:
    table = read_parquet(path)
    refuse_duplicates(name.strip() for name in table.column_names)
    if not table.num_rows:
        raise DataError("It has no rows.")
    pa.default_memory_pool().release_unused()
    return to_frame(table).rename(columns=str.strip)


def _written(
    path: Path, kinds: Mapping[str, Kind], required: Sequence[str]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A table as people write it, in a sheet or as text."""
    separator, pointed = "", set[str]()
    if format_of(path) == "xlsx":
        header, cells, pointed = read_sheet(path, kinds, required)
    else:
        header, cells, separator = read_delimited(path, kinds, required)
    columns = layout.name_columns(header, cells)
    del cells  # so that each column's text is freed once it is read
    words = layout.last_words(columns.values())
    failed = read_columns(columns, kinds_by_column(kinds, columns), separator, pointed)
    table = pa.table(columns)
    layout.refuse_totals(table, words)
    pa.default_memory_pool().release_unused()
    return to_frame(table), collect(failed)
