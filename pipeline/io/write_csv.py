"""Write CSV and TSV files, formatting spans of rows on several threads."""

import gzip
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from .._utils import threads
from .formats import is_gzipped, separator_of
from .kinds import TEXT

CELLS = 100_000  # in a span
FEWEST_ROWS = 500
ARROW_TEXT = pa.large_string()


def write_delimited(blocks: Iterable[pd.DataFrame], path: Path) -> None:
    """Write blocks of rows as UTF-8 text, gzipped if the name says so."""
    separator, zipped = separator_of(path), is_gzipped(path)

    def lines(columns: list[pa.Array], span: slice) -> bytes | pa.Buffer:
        data = _lines([column[span] for column in columns], separator)
        return gzip.compress(data, compresslevel=3, mtime=0) if zipped else data  # gzip members may be joined

    with path.open("wb") as file:
        for number, block in enumerate(blocks):
            if number == 0:
                file.write(lines([pa.array([str(name)], ARROW_TEXT) for name in block.columns], slice(1)))
            columns = [_values(column) for _, column in block.items()]
            spans = threads.spans(len(block), max(CELLS // len(columns), FEWEST_ROWS))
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
