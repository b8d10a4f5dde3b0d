"""Open a Parquet file to read parts of it, wherever it is."""

from typing import Any

from .._utils.locations import Location, Url


def open_parquet(path: Location, buffer_size: int = 0, **options: Any) -> Any:
    """Return Arrow's `ParquetFile`. A disk is read `buffer_size` bytes at a time, to save memory.

    In a store each read is a request, so there the columns of a row group are fetched together.
    """
    import pyarrow.parquet as pq

    if isinstance(path, Url):
        return pq.ParquetFile(path.open_ranges(), pre_buffer=True, **options)
    return pq.ParquetFile(path, pre_buffer=False, buffer_size=buffer_size, **options)
