"""Write a release. Nothing in it depends on the time, the machine's cores or any path."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._utils.arrays import mask_of
from .._utils.atomic import write_json, write_text
from .._utils.user_code import file_behind
from ..blocks.frames import filter_table
from ..io.write import write_frames, write_table
from ..settings import PATHS, Settings
from ..steps.layout import scaling_of, with_scaling
from ..steps.lineage import lineage, unit_numbers
from ..steps.run import Run
from .manifest import SCHEMA, TRANSFORM, UNITS, write_manifest
from .reference import write_reference

COUNTS = ("class", "input", "test", "validation", "train", "deleted", "synthetic", "output")


def write_release(run: Run, report: dict[str, Any], inputs: dict[str, Any], folder: Path) -> None:
    """Fill an empty folder.

    `report` is the check's report, and `inputs` has the hashes of the tables read.
    """
    data = run.data
    transform = run.transform
    settings = run.settings
    gone = run.deletions.rows
    size = len(data.labels)
    ids = transform.named("id")
    deleted = run.as_released(filter_table(data.table, mask_of(size, gone[gone < size])))
    tables = {"train": run.table, "validation": run.validation, "test": run.test, "deleted": deleted}
    scaling = scaling_of(transform, settings.release.normalized)
    for name, table in tables.items():
        # IDs are empty in synthetic rows, and so would give the class away.
        write_frames(
            table.view(lambda frame: with_scaling(frame.drop(columns=ids), scaling)),
            folder / f"{name}.parquet",
        )
    write_reference(run, folder)
    write_table(lineage(run), folder / "lineage.parquet")
    write_table(unit_numbers(run), folder / UNITS)
    roles = {
        "target": transform.target,
        "classes": data.classes,
        "features": transform.features,
        "weight": next(iter(transform.named("weight")), None),
        "group": next(iter(transform.named("group")), None),
        "carried": transform.named("carried"),
        "ids": ids,
    }
    columns = {
        "normalized": settings.release.normalized,
        "columns": transform.to_json(),
        "reading": data.reading.to_json(),
    }
    write_json(roles | columns, folder / TRANSFORM)
    chosen = {"chosen": report["choice"]["settings"]} if report["choice"] else {}
    manifest = {
        "verdict": report["verdict"],
        "problems": report["problems"],
        "drifted": report["drift"] and report["drift"]["drifted"],
        "inputs": inputs,
        "table_sha256": report["table_sha256"],
        **_keep_schema(run, folder),
        "method": report["method"],
        "settings": _recorded(settings) | chosen,
        "rows": report["rows"],
        "classes": [{key: item[key] for key in COUNTS} for item in report["classes"]],
    }
    write_manifest(folder, manifest)


def _keep_schema(run: Run, folder: Path) -> dict[str, Any]:
    """Put the schema into the release as YAML, and return what the manifest says of it.

    A release never holds Python code, so checks in the user's own code are only named.
    """
    reference = run.settings.validate.schema
    if reference is None or run.schema is None:
        return {"schema": None, "rules_not_stored": []}
    if file_behind(reference) == Path(reference):
        shutil.copyfile(reference, folder / SCHEMA)
        return {"schema": "yaml", "rules_not_stored": []}
    from ..validation.schemas.to_yaml import schema_to_yaml

    text, left_out = schema_to_yaml(run.schema)
    if text is not None:
        write_text(text, folder / SCHEMA)
    return {"schema": "python", "rules_not_stored": left_out}


def _recorded(settings: Settings) -> dict[str, Any]:
    tree = asdict(settings)
    sections = ("validate", "split", "clean", "oversample", "check", "release")
    return {"seed": settings.seed} | {
        name: {key: value for key, value in tree[name].items() if key not in PATHS} for name in sections
    }
