"""Read new rows as the training rows were read, and spell their columns and categories alike."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from .._utils.locations import Location
from ..blocks.frames import Frames
from ..blocks.table import Engine, serial_engine
from ..io.failures import join_failures
from ..io.kinds import TEXT, Kind, Reading, kind_of
from ..io.names import by_column
from ..io.open_table import Input, open_table
from ..io.parse_columns import read_columns
from ..validation.labels import normalize_label, plain_value
from ..validation.roles import NUMBERS
from .layout import TrainingLayout


class Aligned(NamedTuple):
    """New rows, in those of training's columns that they have."""

    table: Frames
    unread: pd.DataFrame  # the failures of cells that could not be read, and are missing in `table`
    added: list[str]  # the columns that training lacks


def open_aligned(
    rows: Input,
    like: TrainingLayout,
    reading: Reading,
    fractions: bool = False,
    engine: Engine = serial_engine,
) -> Aligned:
    """Read and align new rows.

    A quantity may have a fraction, even if training's were all whole. With `fractions`, so may any other
    column of whole numbers but the target, and the rows need not have the features.
    """
    transform = like.transform
    kinds: dict[Any, Kind] = {}
    for item in transform.columns:
        if item.kind and item.role != "id":
            any_number = item.role in NUMBERS or (fractions and item.role != "target")
            kinds[item.name] = "number" if item.kind == "integer" and any_number else item.kind
    every = tuple(str(item.name) for item in transform.columns)
    unlabelled = tuple(str(item.name) for item in transform.columns if item.role != "target")
    reading = replace(reading, strict=True, layouts=(every, unlabelled), notes=[])
    required = [] if fractions else transform.features[:1]
    ids = [str(name) for name in transform.named("id")]
    table, unread = open_table(rows, reading, kinds, required, ids, engine)
    aligned = align(table, like, sheet=isinstance(rows, Location) and rows.suffix.lower() == ".xlsx")
    return aligned._replace(unread=unread[~unread["column"].isin(aligned.added)])


def align(table: Frames, like: TrainingLayout, sheet: bool = False) -> Aligned:
    """Give a table training's names, order and spellings. `sheet` says that it was read from a workbook."""
    columns = table.first.columns
    names: dict[Any, Any] = by_column({item.name: item.name for item in like.transform.columns}, columns)
    added = [str(name) for name in columns if name not in names]
    return Aligned(table.view(partial(_aligned, like, names, sheet)), join_failures([]), added)


def _aligned(like: TrainingLayout, names: dict[Any, Any], sheet: bool, frame: pd.DataFrame) -> pd.DataFrame:
    written_as = {name: written for written, name in names.items() if written in frame}
    columns = {}
    for item in like.transform.columns:
        if item.name not in written_as:
            continue
        values = frame[written_as[item.name]]
        levels = like.known(item)
        if levels and item.kind == "text":
            columns[item.name] = _mapped(values, partial(Spelling(levels).level, sheet=sheet))
        else:
            columns[item.name] = _tidied(values)
    return pd.DataFrame(columns, frame.index, copy=False)


def with_tidy_categories(table: Frames, head: pd.DataFrame, names: Iterable[Any]) -> Frames:
    """Remove the outer spaces that a Parquet file keeps, from those categories whose `head` shows any.

    Training then has one level for "web" and "web ", as it has if the rows come in a text file.
    """
    texts = [name for name in names if kind_of(head[name]) == "text"]
    untidy = [name for name in texts if any(_trimmed(text) != text for text in head[name].dropna().unique())]
    return table.view(partial(_with_trimmed, untidy)) if untidy else table


def _with_trimmed(names: list[Any], frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name in (name for name in names if name in frame):
        frame[name] = _mapped(frame[name], _trimmed).astype(TEXT)
    return frame


def _trimmed(text: str) -> str:
    """Blank text stays a value, since a schema may not allow a missing one."""
    return normalize_label(text) or ""


class Spelling:
    """Finds the level that a value of a text category stands for, whether it is from a file, frame or dict.

    >>> spelling = Spelling(["007", "TRUE", "north"])
    >>> [spelling.level(value) for value in (" north", True, 7, "7", "east ", " ")]
    ['north', 'TRUE', '007', '7', 'east', None]
    """

    def __init__(self, levels: list[Any]) -> None:
        self._levels = dict.fromkeys(levels)

    def level(self, value: Any, sheet: bool = False) -> Any:
        """Training's level, or else the tidy text of a new one. None for blank text.

        A number has lost how it was written, so 7 stands for "007". So has the text of a workbook (`sheet`).
        """
        value = plain_value(value)
        if value in self._levels:
            return value
        numbers = sheet or not isinstance(value, str)
        text = normalize_label(str(int(value) if isinstance(value, float) and value.is_integer() else value))
        if text in self._levels:
            return text
        if text in self._by_tidy_text:
            return self._by_tidy_text[text]
        alike = self._by_meaning.get(_meaning(text, numbers), [])
        return alike[0] if len(alike) == 1 else text

    @cached_property
    def _by_tidy_text(self) -> dict[Any, Any]:
        """Training's own levels may be untidy: earlier versions kept a Parquet file's outer spaces."""
        return {normalize_label(level): level for level in self._levels}

    @cached_property
    def _by_meaning(self) -> dict[Any, list[Any]]:
        found: dict[Any, list[Any]] = {}
        for level in self._levels:
            if (meaning := _meaning(normalize_label(level), numbers=True)) is not None:
                found.setdefault(meaning, []).append(level)
        return found


def _meaning(text: Any, numbers: bool) -> Any:
    """What a flag says, or with `numbers` a number too, however it is spelled. None for other text."""
    text = str(text).lower()
    if numbers and re.fullmatch(r"-?\d+(\.\d+)?", text):
        return Decimal(text)
    return text if text in ("true", "false") else None


def _tidied(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Text as the reader of a text file gives it: without outer spaces, and missing if it is blank."""
    if isinstance(values.dtype, pd.StringDtype):
        cells = pa.table({"": pa.array(values, pa.large_string())})[""]
        columns: dict[Any, pa.ChunkedArray] = {"": cells}
        read_columns(columns, {"": "text"}, Reading(strict=True))
        tidy = pa.table(columns)[""]
        return values if tidy.equals(cells) else pd.Series(tidy, values.index, TEXT)
    if values.dtype.kind in "OU" and kind_of(values) == "text":
        return _mapped(values, normalize_label)
    return values


def _mapped(values: "pd.Series[Any]", change: Callable[[Any], Any]) -> "pd.Series[Any]":
    """Change each distinct value to its text. A column in which nothing changes is returned as it is."""
    codes, uniques = pd.factorize(values)
    written = uniques.tolist()
    changed = list(map(change, written))
    if changed == written:
        return values
    return pd.Series(pd.array([*changed, None], TEXT)[codes], values.index)
