"""Lineage: where each output row came from, and what became of each input row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .._utils import threads
from .._utils.arrays import Positions, mask_of
from ..blocks.frames import collect
from ..sampling.class_sampler import PARENTS
from ..sampling.cleaning import CLEANING_RULES
from ..validation.validated import Validated
from .run import Run

BLOCK_ROWS = 2**19


def lineage(run: Run) -> Iterator[pd.DataFrame]:
    """Yield the lineage in blocks: the output's rows in order, then test, deleted, discarded and
    set-aside rows.
    """
    size, output, overlap = len(run.data.labels), np.flatnonzero(run.kept), np.sort(run.deletions.overlap)
    real = int(np.searchsorted(output, size))
    aside, why = set_aside_reasons(run.data), CLEANING_RULES[run.settings.clean.rule][2]
    sections: list[tuple[str, Positions, int | None, Any]] = [
        ("real", output[:real], 0, None),
        ("synthetic", output[real:], real, None),
        ("test", np.flatnonzero(run.split.held_out), 0, None),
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


def set_aside_reasons(data: Validated) -> "pd.Series[Any]":
    """Why each set-aside row is invalid, indexed by its position."""
    found = data.failures
    text = (
        found["column"] + ": " + found["rule"] + (" (" + found["value"] + ")").where(found["value"] != "", "")
    )
    return text.str.removeprefix(": ").groupby(found["row"]).agg("; ".join)


def set_aside_rows(data: Validated) -> pd.DataFrame:
    """The invalid rows after their row number and reasons, with failing cells as they were written."""
    why = set_aside_reasons(data)
    positions = why.index.to_numpy(np.int64)
    rows = collect(data.table, mask_of(len(data.table), positions)).set_axis(positions)
    for name in rows.columns:
        cells = data.failures[(data.failures["column"] == str(name)) & (data.failures["value"] != "")]
        if len(cells):
            written = cells.drop_duplicates("row").set_index("row")["value"]
            rows[name] = rows[name].astype("str").fillna(written.set_axis(written.index.astype(np.int64)))
    front = pd.DataFrame({"input_row": positions + 1, "reasons": why.to_numpy()}, index=positions)
    front.columns = [f"steelyard_{name}" if name in rows else name for name in front.columns]
    return pd.concat([front, rows], axis=1).reset_index(drop=True)
