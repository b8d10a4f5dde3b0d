"""What a release keeps of its whole input, so that it can be the reference of a later table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from .._utils.arrays import Positions
from .._utils.json import write_text
from ..blocks.frames import Frames, filter_table
from ..blocks.table import Engine, serial_engine
from ..io.kinds import TEXT
from ..io.parquet_folder import open_folder
from ..io.write import write_table
from ..statistics.row_record import NO_LABEL, RowRecord, hash_rows, hashed_columns
from ..steps.drift import profile_with_rules
from ..steps.run import Run
from .loading import Release
from .manifest import PROFILE

ROWS = "rows.parquet"  # from format 4 on


def write_reference(run: Run, folder: Path) -> None:
    """Write the profile of the valid input rows, and the record of all input rows."""
    data = run.data
    valid = data.labels >= 0
    profile = profile_with_rules(
        data.table, run.transform, run.dataset.labels >= 0, run.settings.oversample.learn_rules
    )
    write_text(json.dumps(profile.to_json()) + "\n", folder / PROFILE)

    parts = {"train": run.dataset.labels >= 0, "validation": run.split.validation, "test": run.split.held_out}
    part = np.select(list(parts.values()), list(range(len(parts))), len(parts))
    rows = hash_rows(data.table, hashed_columns(run.transform))
    rows.loc[~valid, "label"] = NO_LABEL
    rows["part"] = pd.array([*parts, "unused"], TEXT).take(part)
    write_table(rows, folder / ROWS)


def record_of(release: Release, engine: Engine = serial_engine) -> RowRecord:
    """The record of a release's input rows. Formats 1 to 3 store none, so it is made from their tables."""
    if ROWS in release.manifest["files"]:
        return RowRecord.from_hashes(release._read("rows"), release.transform)
    table, lineage = real_rows(release, engine)
    rows = hash_rows(table, hashed_columns(release.transform))
    rows["part"] = lineage["part"]
    return RowRecord.from_hashes(rows.take(input_order(lineage)).reset_index(drop=True), release.transform)


def real_rows(release: Release, engine: Engine = serial_engine) -> tuple[Frames, pd.DataFrame]:
    """All real rows of a release's input that it holds, in their own units and without IDs.

    Also return each one's `part` and `source_row`. The training rows come first.
    """
    lineage = release.lineage.dropna(subset="source_row")
    table = filter_table(open_folder(release.path / "train.parquet", engine), release._is_real)
    sources = [lineage.loc[lineage["status"] == "real", ["source_row"]].assign(part="train")]
    for status, part in (("deleted", "train"), ("validation", "validation"), ("test", "test")):
        own = lineage.loc[lineage["status"] == status, ["source_row"]]
        if len(own):
            table += open_folder(release.path / f"{status}.parquet", engine)
            sources.append(own.sort_values("source_row").assign(part=part))
    if release.normalized:
        table = table.view(release.transform.unscaled)
    return table, pd.concat(sources, ignore_index=True)


def input_order(lineage: pd.DataFrame) -> Positions:
    """The positions that put the result of `real_rows` in the order of the input."""
    return np.argsort(lineage["source_row"].to_numpy(np.int64))
