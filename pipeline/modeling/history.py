"""What a model file records of its training, so that `evaluate` can score it fairly on later tables."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..io.names import find_column
from ..settings import Settings
from ..statistics.row_record import RowRecord
from .decisions import objective_text
from .predictor import Predictor


class TrainingHistory(NamedTuple):
    """How a model was trained. Models before version 0.4.0 have the defaults."""

    objective: str = "g_mean"
    ordinary: int | None = None  # the class on which a wrong decision is a false alarm
    time: Any = None  # the column that orders the rows
    label_delay: str | float | None = None
    entities: list[Any] | None = None
    seen: RowRecord | None = None  # the real rows that it was fitted or tuned on

    @staticmethod
    def of(settings: Settings, ordinary: int, seen: RowRecord | None) -> "TrainingHistory":
        """The history of a model that is trained with these settings."""
        entities = None if settings.validate.entity is None else list(settings.validate.entity)
        objective = objective_text(settings.train.threshold)
        return TrainingHistory(
            objective, ordinary, settings.split.time, settings.split.label_delay, entities, seen
        )

    def times_in(self, frame: pd.DataFrame) -> "pd.Series[Any] | None":
        """The frame's column that ordered the training rows, if there is one."""
        name = None if self.time is None else find_column(self.time, frame.columns)
        return None if name is None else frame[name]

    def attached_to(self, predictor: Predictor) -> Predictor:
        """The model with this history, which `save` then stores."""
        facts = self._asdict()
        if self.seen is None:
            return replace(predictor, training=facts, seen=None)
        facts["seen"] = replace(self.seen, rows=self.seen.rows.iloc[:0]).to_json()
        hashes = self.seen.rows[self.seen.identity].to_numpy(np.uint32)  # too many for JSON
        return replace(predictor, training=facts, seen=hashes)

    @staticmethod
    def read_from(predictor: Predictor) -> "TrainingHistory":
        """The inverse of `attached_to`."""
        facts = {name: value for name, value in predictor.training.items() if name in TrainingHistory._fields}
        if facts.get("seen"):
            record = RowRecord.from_json(facts["seen"])
            facts["seen"] = replace(record, rows=pd.DataFrame(predictor.seen, columns=record.identity))
        return TrainingHistory(**facts)
