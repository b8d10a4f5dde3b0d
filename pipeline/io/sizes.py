"""Estimate a file's size in memory before reading it, and refuse one that would not fit."""

import gzip
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from .._utils import memory
from .._utils.locations import Location, Url, each_file
from ..errors import DataError
from .formats import is_gzipped


def open_parquet(path: Location, buffer_size: int = 0, **options: Any) -> Any:
    """Return Arrow's `ParquetFile`. A disk is read `buffer_size` bytes at a time, to save memory.

    In a store each read is a request, so there the columns of a row group are fetched together.
    """
    import pyarrow.parquet as pq

    if isinstance(path, Url):
        return pq.ParquetFile(path.open_ranges(), pre_buffer=True, **options)
    return pq.ParquetFile(path, pre_buffer=False, buffer_size=buffer_size, **options)


# Bytes of memory that reading takes at its peak, per byte of text, of a stored table and of a sheet's XML.
TEXT_COST = 3
PARQUET_COST = 2
SHEET_COST = 4
CELL_BYTES = 100  # that each cell of a sheet's used range takes, also an empty one
MOST_DEFLATED = 1032  # times that gzip can shrink data
BLOCK = 2**24
SMALL_SHEET = 2**21  # cells of a used range that may be mostly empty
SPARSEST = 20  # cells of a larger one for each that is filled
SAMPLED_ROWS = 64
SAMPLED_FILES = 8


def check_download_size(path: Location) -> None:
    """Refuse a file in a store before it is downloaded, if it would not fit even as it is stored."""
    if isinstance(path, Url):
        memory.check_input(path.info().get("size") or 0, PARQUET_COST)


def check_text_size(path: Path) -> None:
    """Check a text file. A gzipped one is unpacked, without being kept, until the answer is clear."""
    size = path.stat().st_size
    if not is_gzipped(path):
        memory.check_input(size, TEXT_COST)
    elif size * MOST_DEFLATED * TEXT_COST > memory.SMALL:
        limit = memory.available() / TEXT_COST
        unpacked = 0
        with path.open("rb") as packed, gzip.open(packed) as text:
            while unpacked + (size - packed.tell()) * MOST_DEFLATED > limit and (block := text.read(BLOCK)):
                unpacked += len(block)
                if unpacked > min(limit, 8 * BLOCK):
                    memory.check_input(unpacked * size / packed.tell(), TEXT_COST)


def check_parquet_size(files: Sequence[Location]) -> None:
    """Check Parquet files. The row size is measured on some first rows, as stored sizes hide repeats."""
    footers = dict(zip(files, each_file(_rows_and_bytes, files), strict=True))
    filled = [file for file in files if footers[file][0]]
    sampled = filled[:: max(-(-len(filled) // SAMPLED_FILES), 1)]
    measured = dict(zip(sampled, each_file(_row_bytes, sampled), strict=True))
    total = 0.0
    row_bytes = 0.0
    for file in filled:
        rows, stored = footers[file]
        row_bytes = measured.get(file, row_bytes)
        total += max(stored, rows * row_bytes)
    memory.check_input(total, PARQUET_COST)


def _rows_and_bytes(path: Location) -> tuple[int, int]:
    with open_parquet(path) as file:
        footer = file.metadata
    return footer.num_rows, sum(footer.row_group(n).total_byte_size for n in range(footer.num_row_groups))


def _row_bytes(path: Location) -> float:
    with open_parquet(path, buffer_size=2**16) as file:
        if all(pa.types.is_primitive(field.type) for field in file.schema_arrow):
            return float(sum(field.type.bit_width / 8 for field in file.schema_arrow))
        first_group = next(n for n in range(file.num_row_groups) if file.metadata.row_group(n).num_rows)
        first = next(file.iter_batches(SAMPLED_ROWS, [first_group], use_threads=False))
    cells = (c.indices if pa.types.is_dictionary(c.type) else c for c in first.columns)
    return float(sum(column.nbytes for column in cells) / len(first))


def check_workbook_size(path: Path) -> None:
    """Check a workbook. A sheet is read as a full rectangle, so one stray cell can take gigabytes."""
    with zipfile.ZipFile(path) as book:
        memory.check_input(sum(part.file_size for part in book.infolist()), SHEET_COST)
        for name in book.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                _check_used_range(book.read(name))


def _check_used_range(xml: bytes) -> None:
    filled = rb""" r=["']%b["'][^>]*(?<!/)>"""
    columns = re.findall(filled % rb"([A-Z]{1,3})[0-9]+", xml)
    if not columns:
        return
    last = max(set(columns), key=lambda letters: (len(letters), letters))
    width = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(last)))
    height = max(map(int, set(re.findall(filled % rb"[A-Z]{1,3}([0-9]+)", xml))))
    if width * height > max(SMALL_SHEET, SPARSEST * len(columns)):
        raise DataError(
            f"A sheet's cells reach to column {last.decode()} and row {height:,}, but under 1 in {SPARSEST} "
            "of those is filled, which is the limit. Delete the stray cells far from the table."
        )
    memory.check_input(width * height * CELL_BYTES, 1)
