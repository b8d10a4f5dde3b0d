"""Hash rows by their values, so that a row is recognised in another file, dtype or column order.

A cell counts as what it says, not as how it is stored. The integer 7, the float 7.0 and the text "7" are one
value, as are a date and its ISO text. Fractions are compared at the precision of float32.

Splits and stored releases depend on these hashes, so any change here moves users' test rows.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ..blocks.frames import Frames, as_floats
from ..io.kinds import TEXT
from ..io.names import fold_name
from ..io.numerals import INTEGER, MISSING_MARKERS, matches
from ..io.parse_columns import ZONED

Hashes: TypeAlias = NDArray[np.uint64]

MISSING = np.uint64(0)  # the hash of an empty cell
LARGEST_EXACT = 2**53  # float64 holds every whole number up to here

_NUMBER = r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_ISO_TIME = r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}.*)?"
_FLAGS = {"(?i:false)": 0.0, "(?i:true)": 1.0}
_ANY_VALUE = "|".join([_NUMBER, _ISO_TIME, *_FLAGS])


def row_hashes(table: Frames, names: Sequence[Any]) -> NDArray[np.int64]:
    """Hash each row's values in these columns to 64 bits, block by block.

    The order of the columns and the letter case of their names do not matter, nor does an empty column.
    """
    parts = table.map(partial(_block_hashes, list(names)), columns=names)
    return np.concatenate(list(parts))


def frame_hashes(frame: pd.DataFrame, names: Sequence[Any]) -> NDArray[np.int64]:
    """`row_hashes` for one DataFrame.

    >>> numbers = pd.DataFrame({"id": [7], "rate": np.float32([0.1])})
    >>> text = pd.DataFrame({"Rate": ["0.1"], "ID": ["7"]})
    >>> bool(frame_hashes(numbers, ["id", "rate"]) == frame_hashes(text, ["Rate", "ID"]))
    True
    """
    total = np.zeros(len(frame), np.uint64)
    salts = _text_hashes([fold_name(name) for name in names])
    for name, salt in zip(names, salts, strict=True):
        # An odd factor loses no bits and leaves an empty cell at 0. The sum then ignores the columns' order.
        total += cell_hashes(frame[name]) * (salt | np.uint64(1))
    return total.view(np.int64)


def _block_hashes(names: Sequence[Any], frame: pd.DataFrame, start: int) -> NDArray[np.int64]:
    return frame_hashes(frame, names)


def cell_hashes(values: "pd.Series[Any]") -> Hashes:
    """Hash each cell of a column. An empty one gives `MISSING`."""
    kind = values.dtype.kind
    if kind in "fb":
        return _float_hashes(as_floats(values))
    if kind in "iu":
        return _integer_hashes(values)
    if kind == "M":
        return _time_hashes(pd.to_datetime(values, utc=True))
    try:
        codes, distinct = pd.factorize(values)
    except (TypeError, NotImplementedError):  # lists and dicts
        codes, distinct = pd.factorize(values.astype(object).map(_nested_as_text, na_action="ignore"))
    if len(distinct) and isinstance(distinct[0], bytes):  # which need not be UTF-8
        distinct = pd.Index(list(map(repr, distinct)))
    spellings = pa.array(pd.Series(distinct, dtype=distinct.dtype).astype(TEXT), pa.large_string())
    if isinstance(spellings, pa.ChunkedArray):
        spellings = spellings.combine_chunks()
    return np.append(_spelling_hashes(spellings), MISSING)[codes]


def _nested_as_text(cell: Any) -> str:
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def _float_hashes(numbers: NDArray[np.float64]) -> Hashes:
    exact = (np.trunc(numbers) == numbers) & (np.abs(numbers) <= LARGEST_EXACT)
    with np.errstate(over="ignore"):
        canonical = np.where(exact, numbers, numbers.astype(np.float32))
    canonical += 0.0  # turns -0.0 into 0.0
    hashes = pd.util.hash_array(canonical)
    hashes[canonical == 0] = _ZERO
    hashes[np.isnan(canonical)] = MISSING
    return hashes


def _integer_hashes(values: "pd.Series[Any]") -> Hashes:
    """Integers hash as floats do, or by their digits if they are too long for one."""
    numbers = as_floats(values)
    hashes = _float_hashes(numbers)
    long = np.abs(numbers) >= LARGEST_EXACT
    if long.any():
        hashes[long] = _text_hashes([str(number) for number in values[long].tolist()])
    return hashes


def _time_hashes(times: "pd.Series[Any]") -> Hashes:
    """Hash times in UTC, to the microsecond."""
    instants = times.dt.tz_localize(None).to_numpy("datetime64[us]")
    hashes = pd.util.hash_array(instants.view(np.int64) + 1)
    hashes[np.isnat(instants)] = MISSING
    return hashes


def _spelling_hashes(spellings: pa.Array) -> Hashes:
    """Hash each text as the number, flag or time that it spells, or else as text."""
    texts = pc.utf8_trim_whitespace(spellings).fill_null("")
    hashes = np.full(len(texts), MISSING)
    spelled = matches(texts, _ANY_VALUE)
    if spelled.any():
        hashes[spelled] = _value_hashes(texts.filter(spelled))
    is_marker = np.asarray(pc.is_in(texts, pa.array(MISSING_MARKERS, texts.type)), dtype=bool)
    is_text = (hashes == MISSING) & ~is_marker
    words = pd.Series(texts.filter(is_text), dtype=TEXT)
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        words = words.str.normalize("NFC")
    hashes[is_text] = _text_hashes(words)
    return hashes


def _value_hashes(texts: pa.Array) -> Hashes:
    """Hash numbers, flags and times. What is to be hashed as text, as long integers are, gives `MISSING`."""
    numbers = np.full(len(texts), np.nan)
    is_number = matches(texts, _NUMBER)
    numbers[is_number] = texts.filter(is_number).cast(pa.float64())
    numbers[matches(texts, INTEGER) & (np.abs(numbers) >= LARGEST_EXACT)] = np.nan
    for pattern, number in _FLAGS.items():
        numbers[matches(texts, pattern)] = number
    hashes = _float_hashes(numbers)
    is_time = matches(texts, _ISO_TIME)
    zoned = matches(texts, ZONED)
    for alike in (is_time & zoned, is_time & ~zoned):  # pandas 2 lends one cell's offset to the next
        if alike.any():
            written = pd.Series(texts.filter(alike), dtype=TEXT)
            hashes[alike] = _time_hashes(pd.to_datetime(written, format="ISO8601", errors="coerce", utc=True))
    return hashes


def _text_hashes(texts: Any) -> Hashes:
    return pd.util.hash_array(np.asarray(texts, dtype=object), categorize=False)


_ZERO = _text_hashes(["0"])[0]  # pandas hashes the number 0 to 0, which stands for an empty cell here
