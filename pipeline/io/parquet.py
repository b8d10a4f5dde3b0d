"""Read and write Parquet, and convert between Arrow tables and DataFrames without loss."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils import threads
from .._utils.locations import Location, fetched
from ..errors import DataError
from .kinds import TEXT
from .sizes import check_download_size, check_parquet_size, open_parquet

NULLABLE = {f"{sign}int{bits}": f"{sign.upper()}Int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
NULLABLE["bool"] = "boolean"
EXTENSION_DTYPES = {"float": "Float32", "double": "Float64", "string": "string", "large_string": "string"}
EXTENSION_DTYPES |= NULLABLE


VIEWS = {"string_view": pa.large_string(), "binary_view": pa.large_binary(), "null": pa.float64()}
GROUP_ROWS = 2**17  # the writer holds a row group's encoded column in memory
YEARS = range(1800, 2200)


def _resize_arrow_pool(undo: ExitStack) -> None:
    if threads.count() not in (1, pa.cpu_count()):
        undo.callback(pa.set_cpu_count, pa.cpu_count())
        pa.set_cpu_count(threads.count())


_arrow_pool = threads.SharedSetting(_resize_arrow_pool)


@contextmanager
def arrow_threads() -> Iterator[bool]:
    """Limit Arrow's thread pool to Steelyard's thread count, and yield whether to use the pool at all."""
    with _arrow_pool.held():
        yield threads.count() > 1


def are_row_numbers(numbers: pa.ChunkedArray) -> bool:
    """Whether an unnamed integer column is an index of pandas or R, and not data such as years."""
    low, high = (bound or 0 for bound in pc.min_max(numbers).as_py().values())
    if low in YEARS and high in YEARS:
        return False
    return bool(0 <= low <= 1 or len(pc.unique(numbers)) == len(numbers))


def is_exotic(datatype: pa.DataType) -> bool:
    """Whether this is a type that pandas can hold but not work on."""
    unsigned_codes = pa.types.is_dictionary(datatype) and pa.types.is_unsigned_integer(datatype.index_type)
    return isinstance(datatype, pa.BaseExtensionType) or str(datatype) in VIEWS or unsigned_codes


def _with_plain_type(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if getattr(column.type, "extension_name", "") == "arrow.uuid":
        return pa.chunked_array([[cell and str(cell) for cell in column.to_pylist()]], pa.large_string())
    if getattr(column.type, "extension_name", "") in ("arrow.json", "arrow.bool8", "arrow.opaque"):
        column = column.cast(column.type.storage_type)
    if pa.types.is_dictionary(column.type):
        values = VIEWS.get(str(column.type.value_type), column.type.value_type)
        return column.cast(pa.dictionary(pa.int32(), values, column.type.ordered))
    return column.cast(VIEWS.get(str(column.type), column.type))


def to_frame(table: pa.Table | pa.RecordBatch, borrow: bool = False) -> pd.DataFrame:
    """A frame with a RangeIndex and every value of `table`.

    Integers and booleans are nullable where values are missing, or where they were so when stored. Types
    that NumPy lacks (dates, decimals, lists) stay Arrow's. A stored index becomes a column, unless it is
    unnamed row numbers. `borrow` leaves the columns in Arrow's memory where it can, and so read-only.
    """
    stored = table.schema.pandas_metadata or {}
    table = _index_as_columns(pa.table(table), stored.get("index_columns", []))
    notes = {note.get("field_name"): note for note in stored.get("columns", [])}
    names = table.column_names
    nullable = []
    columns = [_with_plain_type(column) if is_exotic(column.type) else column for column in table.columns]
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        note = notes.get(name, {})
        datatype = str(column.type)
        if note.get("pandas_type") == "categorical" and not pa.types.is_dictionary(column.type):
            columns[position] = _categories(column, note["metadata"]["ordered"])
        elif (dtype := EXTENSION_DTYPES.get(datatype)) and (
            note.get("numpy_type") == dtype or (column.null_count and datatype in NULLABLE)
        ):
            nullable.append({"name": name, "field_name": name, "numpy_type": dtype, "pandas_type": datatype})
    plan = json.dumps({"index_columns": [], "columns": nullable})
    with arrow_threads() as threaded:
        frame: pd.DataFrame = pa.table(columns, names, metadata={"pandas": plan}).to_pandas(
            types_mapper=_arrow_dtype, use_threads=threaded, split_blocks=borrow
        )
    for name in (note["name"] for note in nullable if note["numpy_type"] == "string"):
        frame[name] = frame[name].astype("string")
    return frame


def _arrow_dtype(datatype: pa.DataType) -> pd.api.extensions.ExtensionDtype | None:
    if str(datatype) in ("string", "large_string"):
        return TEXT
    native = ("bool", "int", "uint", "halffloat", "float", "double", "timestamp")
    return None if str(datatype).startswith((*native, "duration", "dictionary")) else pd.ArrowDtype(datatype)


def _categories(column: pa.ChunkedArray, ordered: bool) -> pa.Array:
    """Rebuild a categorical column that is not text, which Parquet stores as plain values."""
    levels = column.unique().drop_null().sort()
    return pa.DictionaryArray.from_arrays(
        pc.index_in(column, levels).combine_chunks(), levels, ordered=ordered
    )


def _index_as_columns(table: pa.Table, index: list[Any]) -> pa.Table:
    for level in index:
        if isinstance(level, dict):  # a range, which is stored as its bounds
            numbers = range(level["start"], level["stop"], level["step"])
            if level["name"] not in (None, *table.column_names) and len(numbers) == len(table):
                table = table.append_column(str(level["name"]), pa.array(numbers, pa.int64()))
        elif level.startswith("__index_level_") and level in table.column_names:
            if pa.types.is_integer(table[level].type) and are_row_numbers(table[level]):
                table = table.drop_columns(level)
            elif "index" not in table.column_names:
                table = table.rename_columns({level: "index"})
    return table


def to_arrow(frame: pd.DataFrame) -> pa.Table:
    """Convert a frame without its index. The metadata lets pandas restore the dtypes."""
    try:
        table = pa.Table.from_pandas(frame.rename(columns=str), preserve_index=False, nthreads=1)
    except (pa.ArrowException, OverflowError) as error:
        raise DataError(f"A column cannot be stored. Give its values one type. {error.args[-1]}.") from error
    stored = table.schema.pandas_metadata
    for note in stored["columns"]:
        if note["numpy_type"].endswith("[pyarrow]"):  # pandas cannot read all such names back
            note["numpy_type"] = "object"
    fields = [field.with_type(_same_in_every_block(field.type)) for field in table.schema]
    columns = [
        column if column.type == field.type else column.cast(field.type)
        for column, field in zip(table.columns, fields, strict=True)
    ]
    metadata = {"pandas": json.dumps(stored)}
    # A release marks its rows' scaling in `attrs`. Older Arrows drop them, but pandas reads this key itself.
    if texts := {str(key): value for key, value in frame.attrs.items() if isinstance(value, str)}:
        metadata["PANDAS_ATTRS"] = json.dumps(texts)
    return pa.table(columns, schema=pa.schema(fields, metadata))


def _same_in_every_block(datatype: pa.DataType) -> pa.DataType:
    """pandas sizes codes by the number of categories, and gives an empty text column no type."""
    if pa.types.is_dictionary(datatype):
        return pa.dictionary(pa.int32(), datatype.value_type, datatype.ordered)
    return pa.large_string() if pa.types.is_null(datatype) else datatype


def int96_unit(files: Sequence[Location]) -> str:
    """The finest unit that can hold the INT96 timestamps of Spark and Impala in these files.

    Nanoseconds wrap around outside the years 1678 to 2261, as for the common end date 9999-12-31.
    """
    for path in files:
        with open_parquet(path, coerce_int96_timestamp_unit="ms") as file:
            columns = (file.schema.column(number) for number in range(len(file.schema)))
            names = [column.path for column in columns if column.physical_type == "INT96"]
            for batch in file.iter_batches(columns=names) if names else ():
                times = (column for column in batch.columns if pa.types.is_timestamp(column.type))
                if any(
                    (pc.max(pc.abs(column.cast(pa.int64()))).as_py() or 0) > 2**63 // 10**6
                    for column in times
                ):
                    return "us"
        if not names:
            break
    return "ns"


def read_parquet(path: Location) -> pa.Table:
    """Read one Parquet file, after checking that it fits in memory."""
    check_download_size(path)
    try:
        with fetched(path) as local, arrow_threads() as threaded:
            check_parquet_size([local])
            with open_parquet(local, coerce_int96_timestamp_unit=int96_unit([local])) as file:
                return file.read(use_threads=threaded)
    except pa.ArrowException as error:
        raise DataError(f"It is not a Parquet file, or is damaged: {error}") from error


def write_parquet(blocks: Iterable[pd.DataFrame], path: Path) -> pa.Schema:
    """Write blocks of rows to one Parquet file, and return its schema."""
    import pyarrow.parquet as pq

    with ExitStack() as stack:
        writer = None
        for table in map(to_arrow, blocks):
            if writer is None:
                columns = zip(table.column_names, table.columns, strict=True)
                repeating = [name for name, column in columns if _gains_by_dictionary(column)]
                # C's allocator has the memory that NumPy freed, which Arrow's own could not reuse.
                options = {"use_dictionary": repeating, "memory_pool": pa.system_memory_pool()}
                writer = stack.enter_context(pq.ParquetWriter(path, table.schema, **options))
            alike = table if table.schema.equals(writer.schema) else table.cast(writer.schema)
            writer.write_table(alike, GROUP_ROWS)
    assert writer is not None
    return writer.schema


def _gains_by_dictionary(column: pa.ChunkedArray) -> bool:
    if column.type not in (pa.float32(), pa.float64()):
        return True
    # The last rows are sampled too, because they are synthetic and repeat far less than real ones.
    return all(2 * len(part.unique()) <= len(part) for part in (column[:1000], column[-1000:]))
