"""Write a release. Nothing in it depends on the time, the machine's cores or any path."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..arrays import marked
from ..blocks.frames import masked
from ..reports.saving import write_json
from ..settings import PATHS, Settings
from ..steps.lineage import lineage
from ..steps.run import Outcome
from ..steps.saving import save
from ..tables.files.write import write_table
from ..tables.schemas.load import schema_file
from .manifest import SCHEMA, TRANSFORM, seal

COUNTS = ("class", "input", "test", "train", "deleted", "synthetic", "output")


def write_release(outcome: Outcome, facts: dict[str, Any], inputs: dict[str, Any], folder: Path) -> None:
    """Fill an empty folder. `facts` is the check's report, and `inputs` has the hashes of the tables read."""
    balanced, settings = outcome.balanced, outcome.settings
    data, transform = balanced.training.data, balanced.training.transform
    gone, size, ids = balanced.deletions.rows, len(data.labels), transform.named("id")
    deleted = outcome.in_units(masked(data.table, marked(size, gone[gone < size])))
    for name, table in (("train", outcome.table), ("test", outcome.test), ("deleted", deleted)):
        # IDs are empty in synthetic rows, and so would give the class away.
        save(table.view(lambda frame: frame.drop(columns=ids)), folder / f"{name}.parquet")
    write_table(lineage(balanced, settings), folder / "lineage.parquet")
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
    seal(
        folder,
        {
            "verdict": facts["verdict"],
            "problems": facts["problems"],
            "inputs": inputs,
            "table_sha256": facts["table_sha256"],
            "schema": _keep_schema(settings.validate.schema, folder),
            "method": facts["method"],
            "settings": _recorded(settings)
            | ({"chosen": facts["choice"]["settings"]} if facts["choice"] else {}),
            "rows": facts["rows"],
            "classes": [{key: item[key] for key in COUNTS} for item in facts["classes"]],
        },
    )


def _keep_schema(reference: str | None, folder: Path) -> str | None:
    """Copy a YAML schema. One in Python is code, which a release never holds."""
    if reference is None:
        return None
    if schema_file(reference) != Path(reference):
        return "python"
    shutil.copyfile(reference, folder / SCHEMA)
    return "yaml"


def _recorded(settings: Settings) -> dict[str, Any]:
    tree = asdict(settings)
    sections = ("validate", "split", "clean", "oversample", "check", "release")
    return {"seed": settings.seed} | {
        name: {key: value for key, value in tree[name].items() if key not in PATHS} for name in sections
    }
