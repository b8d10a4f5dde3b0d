"""Serve a table that is larger than memory: each worker serves its blocks, and writes what comes of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._utils.locations import Location
from ..blocks.table import Engine
from ..checks.drift import MIN_ROWS_FOR_DRIFT
from ..errors import SettingsError, listing
from ..io.failures import join_failures, offset_rows
from ..io.names import find_column
from ..io.open_table import open_stored
from ..io.write_folder import WrittenPart, finish_folder, new_folder, write_empty_part, write_part
from ..validation.labels import sort_values
from ..validation.schemas.load import load_schema
from ..validation.schemas.schema import Schema
from ..validation.table_checks import PROBED_ROWS, check_set_aside, set_aside_rows
from .alignment import open_aligned
from .apply import EXAMPLES, UNCHECKED_ROLES, WORDS, Applied, ApplyOptions
from .drift import detect_drift
from .layout import TrainingLayout

Work = Callable[[Any, ApplyOptions], Applied]


class _Served(NamedTuple):
    """What a worker tells of one block. Rows are numbered as in the whole table."""

    part: WrittenPart | None
    no_rows: pd.DataFrame  # with the output's columns
    failures: pd.DataFrame
    findings: list[dict[str, Any]]
    notes: list[str]


def serve_in_blocks(
    work: Work,
    like: TrainingLayout,
    options: ApplyOptions,
    source: Location,
    output: Location,
    engine: Engine,
) -> tuple[dict[str, Any], pd.DataFrame]:
    """Write the folder `output`. Return the report and the rows set aside, as `work` on all rows would."""
    aligned = open_aligned(source, like, like.reading, engine=engine)
    given_schema = None if options.schema is None else load_schema(options.schema)
    _check_judges_each_row(given_schema or like.loaded_schema, like, aligned.table.first)
    stored = open_stored(source, replace(like.reading, notes=[]), engine)
    # Whether too many rows are invalid, and whether they have drifted, is judged on the whole table.
    for_a_block = options._replace(schema=given_schema, set_aside=1.0, judges_drift=False)

    with new_folder(output) as folder:
        served = list(stored.map(partial(_serve_block, work, for_a_block, folder), description="Serving"))
        failures = join_failures([block.failures for block in served])
        notes = list(dict.fromkeys(note for block in served for note in block.notes))
        if len(failures):
            notes.append(check_set_aside(failures, len(stored), options.set_aside, str(source)))
        parts = [block.part for block in served if block.part]
        finish_folder(folder, parts, engine)
        if not parts:
            write_empty_part(folder, served[0].no_rows)

    valid = np.ones(len(stored), bool)
    valid[failures["row"].to_numpy(np.int64)] = False
    drift = None
    if like.profile and valid.sum() >= MIN_ROWS_FOR_DRIFT:
        drift = detect_drift(aligned.table, valid, like).report["findings"]
    report = {
        "rows": int(valid.sum()),
        "set_aside": int((~valid).sum()),
        "findings": _merged([finding for block in served for finding in block.findings], like),
        "drift": drift,
        "ignored": aligned.added,
        "notes": notes,
    }
    if not len(failures):
        return report, pd.DataFrame(columns=["input_row", "reasons"])
    ids = [] if options.keep_ids else like.transform.named("id")
    return report, set_aside_rows(aligned.table, failures).drop(columns=ids, errors="ignore")


def _check_judges_each_row(schema: Schema | None, like: TrainingLayout, first: pd.DataFrame) -> None:
    """Refuse a schema with a rule across rows, which no block could check by itself."""
    if schema is None:
        return
    unchecked = [c.name for c in like.transform.columns if c.name not in first or c.role in UNCHECKED_ROLES]
    checked = [name for name in first.columns if name not in unchecked]
    rules = [
        f"unique {', '.join(map(str, key))}"
        for key in schema.unique
        if all(find_column(name, checked) is not None for name in key)
    ]
    if schema.custom:
        rules += schema.aggregating(first.iloc[:PROBED_ROWS], unchecked)
    if rules:
        raise SettingsError(
            f"In {schema.name}, the rule {listing(rules)} looks at many rows at once, and the dask engine "
            "serves one block at a time. Give a --schema without it, or use the local engine."
        )


def _serve_block(
    work: Work, options: ApplyOptions, folder: Location, frame: pd.DataFrame, start: int
) -> _Served:
    applied = work(frame, options)
    notes = list(applied.report["notes"])
    if len(applied.failures):
        notes.remove(check_set_aside(applied.failures, len(frame), options.set_aside, ""))
    findings = [
        finding | {"rows": [row + start for row in finding["rows"]]} for finding in applied.report["findings"]
    ]
    part = write_part(folder, applied.table, start)
    return _Served(part, applied.table.iloc[:0].copy(), offset_rows(applied.failures, start), findings, notes)


def _merged(findings: Sequence[dict[str, Any]], like: TrainingLayout) -> list[dict[str, Any]]:
    """One finding for each column and kind, in the order of the columns."""
    alike: dict[tuple[Any, str], list[dict[str, Any]]] = {
        (item.name, kind): [] for item in like.transform.columns for kind in WORDS
    }
    for finding in findings:
        alike[finding["column"], finding["kind"]].append(finding)
    return [
        found[0]
        | {
            "count": sum(finding["count"] for finding in found),
            "rows": [row for finding in found for row in finding["rows"]][:EXAMPLES],
            "values": sort_values({value for finding in found for value in finding["values"]})[:EXAMPLES],
        }
        for found in alike.values()
        if found
    ]
