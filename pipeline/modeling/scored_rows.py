"""Read a labelled table for `evaluate`, and leave out the rows on which scores would mislead."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.arrays import Mask
from ..blocks.frames import read_column
from ..blocks.table import Table
from ..errors import DataError, SettingsError
from ..io.kinds import Reading
from ..io.names import find_column
from ..io.open_table import Input, name_of, open_table
from ..steps.apply import ApplyOptions, apply_release
from ..steps.layout import SCALING, in_units_of
from ..validation.labels import read_labels
from ..validation.roles import require_column
from ..validation.times import read_timeline
from .history import TrainingHistory
from .predictor import Predictor

MODEL = "model"
AGAINST = "against"
WHO = {MODEL: "The model", AGAINST: "The other model"}


class RowOptions(NamedTuple):
    """Arguments of `steelyard.evaluate`, which documents them."""

    label_delay: str | float | None = None
    encoding: str | None = None
    header: bool | None = None
    set_aside: float = 0.0


class ScoredRows:
    """The rows of a table on which the MODEL, and the one it is judged AGAINST, can both be scored.

    Attributes
    ----------
    frames : dict
        The rows as each model reads them, in their own units and indexed by their positions in the table.
    left_out : Counter
        How many other rows there are, by the first reason that applies to them.
    warnings : list of str
        What could not be checked.
    """

    def __init__(self, models: Mapping[str, Predictor], source: Input, options: RowOptions) -> None:
        self._layout = models[MODEL].layout
        self._options = options
        if isinstance(source, pd.DataFrame):
            if SCALING in source.attrs:  # a release's rows
                source = in_units_of(source, self._layout.transform, normalized=False)
            source = source.reset_index(drop=True)
        self._source = source
        self.name = name_of(source)
        self.frames: dict[str, pd.DataFrame] = {}
        self.left_out: Counter[str] = Counter()
        self.warnings: list[str] = []

        self._read(models)
        target = self._layout.transform.target
        if target not in self.frame:
            raise DataError(f"{self.name} has no column {target!r}. Scores need each row's true class.")
        # Both go by the whole table, so they are found before any row is left out.
        trained_on = np.any([self._trained_on(name, model) for name, model in models.items()], axis=0)
        unsettled = self._unsettled(TrainingHistory.read_from(models[MODEL]))
        self._leave_out("trained_on", trained_on)
        self._leave_out("label_not_final", unsettled[~trained_on])
        self._leave_out("unlabelled", read_labels(self.frame[target])[1] < 0)
        if not len(self.frame):
            reasons = [f"{count:,} {why.replace('_', ' ')}" for why, count in self.left_out.items() if count]
            raise DataError(
                f"No row of {self.name} is left to score ({', '.join(reasons) or 'it is empty'}). "
                "Give labelled rows that came later."
            )

    @property
    def frame(self) -> pd.DataFrame:
        """The rows as the MODEL reads them."""
        return self.frames[MODEL]

    def column(self, name: Any, setting: str) -> "pd.Series[Any]":
        """The column that a setting names. One that the model does not know is read from the table."""
        known = find_column(name, self.frame.columns)
        if known is not None:
            return self.frame[known]
        stored = self._layout.reading
        header = stored.header if self._options.header is None else self._options.header
        reading = Reading(self._options.encoding or stored.encoding, header)
        table = open_table(self._source, reading, {}, [], [])[0]
        column = require_column(name, table.first.columns, setting, self.name)
        return read_column(table, column).iloc[self.frame.index]

    def _read(self, models: Mapping[str, Predictor]) -> None:
        """Keep the rows that are valid for every model."""
        _, encoding, header, set_aside = self._options
        valid = {}
        for name, model in models.items():
            layout = replace(model.layout, normalized=False)
            # A label that is not final may be a word such as "pending".
            how = ApplyOptions(
                None, encoding, header, set_aside, keep_ids=True, any_type=[layout.transform.target]
            )
            applied = apply_release(self._source, layout, how._replace(judges_drift=False))
            valid[name] = np.ones(len(applied.table) + len(applied.set_aside), bool)
            valid[name][applied.set_aside["input_row"].to_numpy(np.int64) - 1] = False
            self.frames[name] = applied.table.set_axis(np.flatnonzero(valid[name]))
        for_all = np.all(list(valid.values()), axis=0)
        self.frames = {name: frame[for_all[valid[name]]] for name, frame in self.frames.items()}
        self.left_out["invalid"] = int(np.count_nonzero(~for_all))

    def _leave_out(self, reason: str, rows: Mask) -> None:
        self.left_out[reason] = int(np.count_nonzero(rows))
        self.frames = {name: frame[~rows] for name, frame in self.frames.items()}

    def _trained_on(self, name: str, model: Predictor) -> Mask:
        table = Table.of(self.frames[name])
        record = TrainingHistory.read_from(model).seen
        seen = None if record is None else record.contains(table)
        if record is not None and seen is not None:
            by_chance = seen.any() and not record.count_in(table)
            return np.zeros_like(seen) if by_chance else seen
        cause = "the table lacks a column that identifies them, or too many rows are alike"
        if record is None:
            cause = "its file has no record of them"
        self.warnings.append(
            f"{WHO[name]}'s training rows cannot be recognised, as {cause}. "
            "If the table has any of them, its scores are too good."
        )
        return np.zeros(len(table), bool)

    def _unsettled(self, history: TrainingHistory) -> Mask:
        """The newest rows, whose labels may still change.

        Unless a delay is given, it is that of the model's training. A table that lies mostly within that
        delay is then taken for a past period that has been left to settle, and not for one that still grows.
        """
        given = self._options.label_delay
        delay = history.label_delay if given is None else given
        no_rows = np.zeros(len(self.frame), bool)
        if not delay or not len(self.frame):
            return no_rows
        times = history.times_in(self.frame)
        if times is not None:
            timeline = read_timeline(times, times.notna().to_numpy(), self.name)
            last_settled = np.nanmax(timeline.values) - timeline.length(delay, "label_delay")
            unsettled = np.asarray(timeline.values > last_settled)
            if given is not None or unsettled.mean() <= 0.5:
                return unsettled
        elif given is not None:
            raise SettingsError(
                "label_delay needs a model that was split by time, and that column in the table."
            )
        self.warnings.append(
            f"Labels take up to {delay} to arrive, but those of {self.name} are all taken as final. "
            "If they are, give a label_delay of 0 to say so."
        )
        return no_rows
