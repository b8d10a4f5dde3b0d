"""Lineage: where each output row came from, and what became of each input row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Positions
from ..blocks.frames import read_column
from ..io.kinds import TEXT
from ..preprocessing.relations import Relations
from ..sampling.class_sampler import PARENTS
from ..sampling.cleaning import CLEANING_RULES
from ..sampling.undersampling import UNDERSAMPLERS
from ..validation.table_checks import set_aside_reasons
from .run import Run

BLOCK_ROWS = 2**19


def lineage(run: Run) -> Iterator[pd.DataFrame]:
    """Yield the lineage in blocks: the output's rows in order, then the rows that are not in it."""
    size = len(run.data.labels)
    clean = run.settings.clean
    overlap = np.sort(run.deletions.overlap)
    aside = set_aside_reasons(run.data.failures)
    why = CLEANING_RULES[clean.rule].reason
    sections: list[tuple[str, Positions, Any]] = [
        ("real", run.output_rows, None),
        ("test", np.flatnonzero(run.split.held_out), None),
        ("validation", np.flatnonzero(run.split.validation), None),
        ("deleted", run.deletions.undersampled, UNDERSAMPLERS[clean.undersampler][1]),
        ("deleted", overlap[overlap < size], why),
        ("discarded", overlap[overlap >= size], why),
        ("left out", np.flatnonzero(run.split.in_gap), "in the gap before held-out rows"),
        ("left out", np.flatnonzero(run.data.unsettled), "its label may not be final"),
        ("set aside", aside.index.to_numpy(np.int64), aside.to_numpy(object)),
    ]
    for status, positions, reason in sections:
        for span in threads.spans(len(positions), BLOCK_ROWS):
            rows = positions[span]
            synthetic = rows >= size
            parents = np.full((len(rows), PARENTS), -1)
            if synthetic.any():
                parents[synthetic] = run.oversampled.parents()[rows[synthetic] - size]
            numbered = status in ("real", "test", "validation")
            columns = {
                "output_row": np.arange(span.start, span.stop) if numbered else np.full(len(rows), -1),
                "source_row": np.where(synthetic, -1, rows),
            }
            columns |= {f"parent_{number}": column for number, column in enumerate(parents.T, 1)}
            lines = pd.DataFrame({name: _nullable(column) for name, column in columns.items()})
            words = pd.array([status, "synthetic" if status == "real" else status], TEXT)
            lines.insert(0, "status", pd.Series(words.take(synthetic.astype(np.intp))))
            text = reason[span] if isinstance(reason, np.ndarray) else reason
            yield lines.assign(reason=pd.Series(text, lines.index, TEXT))


def unit_numbers(run: Run) -> pd.DataFrame:
    """The `unit` of each input row, which related rows share.

    A release has no IDs, so the folds and intervals that are made from its rows go by these numbers.
    """
    relations = Relations(run.data)
    units = relations.units if run.data.time is None else relations.clusters  # folds in time need none
    return pd.DataFrame({"unit": np.arange(len(run.data.labels)) if units is None else units})


def crossing_groups(run: Run) -> int:
    """How many synthetic rows of the balanced table have parents in more than one group."""
    if not (names := run.data.named("group")) or not len(run.oversampled.labels):
        return 0
    parents = run.oversampled.parents()[run.kept[len(run.data.labels) :]]
    groups = pd.factorize(read_column(run.data.table, names[0]))[0][parents]
    return int(((groups != groups[:, :1]) & (parents >= 0)).any(axis=1).sum())


def _nullable(positions: NDArray[Any]) -> Any:
    return pd.arrays.IntegerArray(positions.astype(np.int64), positions < 0)
