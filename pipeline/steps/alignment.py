"""Read new rows as the training rows were read, and spell their columns and categories alike."""

import re
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from .._utils.locations import Location
from ..blocks.frames import Frames
from ..blocks.table import Engine, serial_engine
from ..io.failures import join_failures
from ..io.kinds import TEXT, Kind, kind_of
from ..io.names import by_column
from ..io.open_table import Input, open_table
from ..io.reading import Reading
from ..validation.labels import with_normalized_labels
from ..validation.values import distinct_values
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
    """Read and align new rows. With `fractions`, a column of whole numbers may now hold any number."""
    transform = like.transform
    kinds: dict[Any, Kind] = {
        item.name: "number" if fractions and item.kind == "integer" and item.role != "target" else item.kind
        for item in transform.columns
        if item.kind and item.role != "id"
    }
    every = tuple(str(item.name) for item in transform.columns)
    layouts = every, tuple(name for name in every if [name] != list(map(str, transform.named("target"))))
    reading = replace(reading, strict=True, layouts=layouts, notes=[])
    required, ids = [] if fractions else transform.features[:1], list(map(str, transform.named("id")))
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
    frame = frame[list(names)].rename(columns=names)
    frame = frame[[item.name for item in like.transform.columns if item.name in frame]].copy(deep=False)
    for item in like.transform.columns:
        if item.role == "target":
            frame = with_normalized_labels(item.name, frame)
        if item.name in frame and item.kind == "text" and (levels := like.known(item)):
            typed = sheet or kind_of(frame[item.name]) != "text"
            frame[item.name] = _match_spelling(frame[item.name], levels, typed)
    return frame


def _match_spelling(values: "pd.Series[Any]", levels: list[Any], typed: bool) -> "pd.Series[Any]":
    """Spell flags as training does, such as TRUE for True. If `typed`, numbers too, such as 007 for 7.

    A workbook or a DataFrame that holds a number has lost how it was written, whereas text has not.
    """

    def meaning(value: Any) -> Any:
        text = str(value).lower()
        if typed and re.fullmatch(r"-?\d+(\.\d+)?", text):
            return Decimal(text)
        return text if text in ("true", "false") else None

    spellings: dict[Any, list[Any]] = {}
    for level in levels:
        spellings.setdefault(meaning(level), []).append(level)
    sole = {key: found[0] for key, found in spellings.items() if key is not None and len(found) == 1}
    unseen = distinct_values(values) - {None, *levels} if sole else set()
    changes = {value: sole[meaning(value)] for value in unseen if meaning(value) in sole}
    if not changes:
        return values
    return values.astype(object).map(lambda v: changes.get(v, v), na_action="ignore").astype(TEXT)
