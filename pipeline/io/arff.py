"""Read Weka's ARFF files, and KEEL's dialect of them."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..errors import DataError
from . import layout
from .formats import open_utf8

# KEEL gives numbers a range, and may leave no space before a list. Integers are read as any number is,
# and dates as text.
ATTRIBUTE = re.compile(r"""(?i)@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\{.*\}|[a-z]+).*""")
TYPES = {"integer": "numeric", "date": "string"}


def is_arff(path: Path, encoding: str) -> bool:
    """Whether a text file starts like ARFF, whatever its extension."""
    with open_utf8(path, encoding) as stream:
        return bool(re.match(rb"(?i)(\xef\xbb\xbf)?(\s*%[^\n]*\n)*\s*@relation\s", stream.read(2**16)))


def read_arff(path: Path, encoding: str) -> tuple[list[str], list[pa.ChunkedArray]]:
    """Return the header and the columns. Nominal attributes become categories."""
    import arff

    with open_utf8(path, encoding) as stream:
        lines = stream.read().decode("utf-8-sig").split("\n")
    try:
        found = arff.loads("\n".join(map(_as_weka_writes, lines)))
    except arff.ArffException as error:
        raise DataError(f"It is not valid ARFF: {str(error).rstrip('.')}.") from error
    if not found["data"]:
        raise DataError(layout.NO_ROWS)
    columns = zip(found["attributes"], zip(*found["data"], strict=True), strict=True)
    return [name for name, _ in found["attributes"]], [_column(kind, cells) for (_, kind), cells in columns]


def _as_weka_writes(line: str) -> str:
    line = line.strip()
    if attribute := ATTRIBUTE.fullmatch(line):
        return f"@attribute {attribute[1]} {TYPES.get(attribute[2].lower(), attribute[2])}"
    return "" if re.match(r"(?i)@(in|out)puts?\s", line) else line.replace("<null>", "?")


def _column(kind: Any, cells: tuple[Any, ...]) -> pa.ChunkedArray:
    if kind in ("NUMERIC", "REAL"):
        whole = all(cell is None or (cell % 1 == 0 and abs(cell) <= 2**53) for cell in cells)
        return pa.chunked_array([cells], pa.float64()).cast(pa.int64() if whole else pa.float64())
    text = pa.chunked_array([cells], pa.string())
    if kind == "STRING":
        return text
    plain = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", level or "") for level in kind)
    return (text.cast(pa.int64()) if plain else text).dictionary_encode()
