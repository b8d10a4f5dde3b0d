"""Lineage: where each output row came from, and what became of each input row."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .. import threads
from ..arrays import Positions, marked
from ..blocks.frames import collect
from ..sampling.grower import PARENTS
from ..sampling.overlap import RULES
from ..settings import Settings
from .oversample import Balanced
from .validate import Validated

BLOCK_ROWS = 2**19


def lineage(balanced: Balanced, settings: Settings) -> Iterator[pd.DataFrame]:
    """Blocks of lines: the output's rows in order, then test, deleted, discarded and set-aside rows."""
    data, size = balanced.training.data, len(balanced.training.data.labels)
    output, overlap = np.flatnonzero(balanced.kept), np.sort(balanced.deletions.overlap)
    real = int(np.searchsorted(output, size))
    aside, why = reasons(data), RULES[settings.clean.rule][2]
    sections: list[tuple[str, Positions, int | None, Any]] = [
        ("real", output[:real], 0, None),
        ("synthetic", output[real:], real, None),
        ("test", np.flatnonzero(balanced.training.split.held_out), 0, None),
        ("deleted", balanced.deletions.thinned, None, "undersampled at random"),
        ("deleted", overlap[overlap < size], None, why),
        ("discarded", overlap[overlap >= size], None, why),
        ("set aside", aside.index.to_numpy(np.int64), None, aside.to_numpy(object)),
    ]
    for status, positions, start, reason in sections:
        for span in threads.spans(len(positions), BLOCK_ROWS):
            rows = positions[span]
            none, synthetic = np.full(len(rows), -1), rows[0] >= size
            parents = balanced.parents()[rows - size].T if synthetic else [none] * PARENTS
            yield pd.DataFrame(
                {
                    "status": pd.Series(status, range(len(rows)), "str"),
                    "output_row": _gapped(
                        none if start is None else start + np.arange(span.start, span.stop)
                    ),
                    "source_row": _gapped(none if synthetic else rows),
                    **{f"parent_{n}": _gapped(column) for n, column in enumerate(parents, 1)},
                    "reason": pd.Series(
                        reason[span] if isinstance(reason, np.ndarray) else reason, range(len(rows)), "str"
                    ),
                }
            )


def _gapped(positions: NDArray[Any]) -> Any:
    return pd.arrays.IntegerArray(positions.astype(np.int64), positions < 0)


def reasons(data: Validated) -> "pd.Series[Any]":
    """Why each set-aside row is invalid, indexed by its position."""
    found = data.failures
    text = (
        found["column"] + ": " + found["rule"] + (" (" + found["value"] + ")").where(found["value"] != "", "")
    )
    return text.str.removeprefix(": ").groupby(found["row"]).agg("; ".join)


def set_aside_rows(data: Validated) -> pd.DataFrame:
    """The invalid rows, with their failing cells as they were written, after their row number and reasons."""
    why = reasons(data)
    positions = why.index.to_numpy(np.int64)
    rows = collect(data.table, marked(len(data.table), positions)).set_axis(positions)
    for name in rows.columns:
        cells = data.failures[(data.failures["column"] == str(name)) & (data.failures["value"] != "")]
        if len(cells):
            written = cells.drop_duplicates("row").set_index("row")["value"]
            rows[name] = rows[name].astype("str").fillna(written.set_axis(written.index.astype(np.int64)))
    front = pd.DataFrame({"input_row": positions + 1, "reasons": why.to_numpy()}, index=positions)
    front.columns = [f"steelyard_{name}" if name in rows else name for name in front.columns]
    return pd.concat([front, rows], axis=1).reset_index(drop=True)
