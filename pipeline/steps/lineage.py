"""Lineage: where each output row came from, and what became of each input row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Positions
from ..sampling.class_sampler import PARENTS
from ..sampling.cleaning import CLEANING_RULES
from ..validation.set_aside import set_aside_reasons
from .run import Run

BLOCK_ROWS = 2**19


def lineage(run: Run) -> Iterator[pd.DataFrame]:
    """Yield the lineage in blocks: the output's rows in order, then test, deleted, discarded and
    set-aside rows.
    """
    size, output, overlap = len(run.data.labels), np.flatnonzero(run.kept), np.sort(run.deletions.overlap)
    real = int(np.searchsorted(output, size))
    aside, why = set_aside_reasons(run.data.failures), CLEANING_RULES[run.settings.clean.rule][2]
    sections: list[tuple[str, Positions, int | None, Any]] = [
        ("real", output[:real], 0, None),
        ("synthetic", output[real:], real, None),
        ("test", np.flatnonzero(run.split.held_out), 0, None),
        ("validation", np.flatnonzero(run.split.validation), 0, None),
        ("deleted", run.deletions.undersampled, None, "undersampled at random"),
        ("deleted", overlap[overlap < size], None, why),
        ("discarded", overlap[overlap >= size], None, why),
        ("set aside", aside.index.to_numpy(np.int64), None, aside.to_numpy(object)),
    ]
    for status, positions, start, reason in sections:
        for span in threads.spans(len(positions), BLOCK_ROWS):
            rows = positions[span]
            none, synthetic = np.full(len(rows), -1), rows[0] >= size
            parents = run.oversampled.parents()[rows - size].T if synthetic else [none] * PARENTS
            output_rows = none if start is None else start + np.arange(span.start, span.stop)
            columns = {"output_row": output_rows, "source_row": none if synthetic else rows}
            columns |= {f"parent_{number}": column for number, column in enumerate(parents, 1)}
            lines = pd.DataFrame({name: _nullable(column) for name, column in columns.items()})
            lines.insert(0, "status", pd.Series(status, lines.index, "str"))
            text = reason[span] if isinstance(reason, np.ndarray) else reason
            yield lines.assign(reason=pd.Series(text, lines.index, "str"))


def _nullable(positions: NDArray[Any]) -> Any:
    return pd.arrays.IntegerArray(positions.astype(np.int64), positions < 0)
