"""What a release keeps of its whole input, so that it can be the reference of a later table."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from .._utils.atomic import write_text
from ..blocks.frames import Frames, filter_table
from ..blocks.table import Engine, serial_engine
from ..io.names import find_column
from ..io.parquet_folder import open_folder
from ..preprocessing.relations import Relations
from ..statistics.row_record import NO_LABEL, RowRecord, hash_rows, hashed_columns
from ..steps.drift import Reference
from ..steps.profiling import profile_with_rules
from ..steps.run import Run
from .loading import Release
from .manifest import PROFILE

ROWS = "rows.parquet"  # from format 4 on


def write_reference(run: Run, folder: Path) -> None:
    """Write the profile of the valid input rows, and the record of all input rows."""
    data = run.data
    valid = data.labels >= 0
    learns_rules = run.settings.oversample.learn_rules
    profile = profile_with_rules(
        data.table, run.transform, valid, learns_rules, data.time, Relations(data).entities
    )
    write_text(json.dumps(profile.to_json()) + "\n", folder / PROFILE)

    parts = {"train": run.dataset.labels >= 0, "validation": run.split.validation, "test": run.split.held_out}
    part = np.select(list(parts.values()), list(range(len(parts))), len(parts))
    rows = hash_rows(data.table, hashed_columns(run.transform))
    rows.loc[~valid, "label"] = NO_LABEL
    columns = {key: hashes.to_numpy() for key, hashes in rows.items()}
    columns["part"] = pa.DictionaryArray.from_arrays(part.astype(np.int8), [*parts, "unused"])
    # A dictionary of hashes that all differ would only add to their size.
    pq.write_table(pa.table(columns), folder / ROWS, use_dictionary=["label", "part"])


def release_as_reference(release: Release, engine: Engine = serial_engine) -> Reference:
    """A release's input as a reference. That of formats 1 to 3 is profiled from the rows that they hold."""
    record = record_of(release, engine)
    if ROWS in release.manifest["files"]:
        return Reference(release.profiled_layout, record)

    transform = release.transform
    table, lineage = real_rows(release, engine)
    time = release.settings.split.time
    profile = profile_with_rules(
        table,
        transform,
        np.ones(len(table), bool),
        release.settings.oversample.learn_rules,
        time=None if time is None else find_column(time, table.first.columns),
        places=lineage["source_row"].to_numpy(np.int64),
    )

    def scaled_and_back(frame: pd.DataFrame) -> pd.DataFrame:
        numbers = {
            item.name: item.unscaled(pd.Series(item.scaled(frame[item.name])))
            for item in transform.numbers
            if item.name in frame and frame[item.name].dtype.kind == "f"
        }
        return pd.DataFrame(dict(frame.items()) | numbers, index=frame.index, copy=False)

    reference = Reference(replace(release.layout, profile=profile), record)
    return replace(reference, as_recorded=scaled_and_back) if release.normalized else reference


def record_of(release: Release, engine: Engine = serial_engine) -> RowRecord:
    """The record of a release's input rows. Formats 1 to 3 store none, so it is made from their tables."""
    if ROWS in release.manifest["files"]:
        return RowRecord.from_hashes(release.read_table("rows"), release.transform)
    table, lineage = real_rows(release, engine)
    rows = hash_rows(table, hashed_columns(release.transform))
    rows["part"] = lineage["part"]
    return RowRecord.from_hashes(
        rows.take(np.argsort(lineage["source_row"].to_numpy(np.int64))).reset_index(drop=True),
        release.transform,
    )


def real_rows(release: Release, engine: Engine = serial_engine) -> tuple[Frames, pd.DataFrame]:
    """All real rows of a release's input that it holds, in their own units and without IDs.

    Also return each one's `part` and `source_row`. The training rows come first.
    """
    lineage = release.lineage.dropna(subset="source_row")
    table = filter_table(open_folder(release.path / "train.parquet", engine), release.is_real)
    sources = [lineage.loc[lineage["status"] == "real", ["source_row"]].assign(part="train")]
    for status, part in (("deleted", "train"), ("validation", "validation"), ("test", "test")):
        own = lineage.loc[lineage["status"] == status, ["source_row"]]
        if len(own):
            table += open_folder(release.path / f"{status}.parquet", engine)
            sources.append(own.sort_values("source_row").assign(part=part))
    if release.normalized:
        table = table.view(release.transform.unscaled)
    return table, pd.concat(sources, ignore_index=True)
