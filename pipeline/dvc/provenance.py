"""Record the settings and inputs that made each artifact, and refuse artifacts that are out of date.

A record also holds those of the artifacts that it was made from.
"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._utils.atomic import to_json
from .._utils.folders import digest
from .._utils.locations import Location, as_location
from ..errors import SettingsError
from ..io.delta import delta_contents, delta_digest, is_delta_table
from ..io.kinds import Reading
from ..settings import PATHS, Settings
from ..version import VERSION
from .graph import STAGES, TOLERANCES
from .tracking import source_file

RECORD = "provenance.json"
Record = dict[str, dict[str, Any]]  # for the stage and each before it: settings and hashes, by name


def reads(stage: str) -> list[str]:
    """The stages whose artifacts this one reads."""
    return list(dict.fromkeys(path.partition("/")[0] for path in STAGES[stage].after.split()))


def own_record(stage: str, settings: Settings) -> dict[str, Any]:
    """The current values of the settings that affect a stage's output. Files appear by hash, not by path."""
    keys = STAGES[stage].params.split()
    auto = settings.oversample.method == "auto"
    if stage == "oversample":
        keys = [*keys, *TOLERANCES.split()] if auto else [key for key in keys if key != "compare"]
    tree = json.loads(to_json(asdict(settings)))
    part = dict[str, Any](steelyard=VERSION)
    for key in keys:
        section, _, name = key.partition(".")
        if not isinstance(tree[section], dict):
            part[key] = tree[section]
            continue
        part |= {f"{section}.{n}": v for n, v in tree[section].items() if name in ("", n) and n not in PATHS}
    if stage == "validate":
        source = source_file(settings.validate.schema) if settings.validate.schema else None
        part["the schema"] = digest(source) if source and source.is_file() else None
    if stage == "split":
        part["a test table"] = bool(settings.split.test_table)
    return part


def record_of(stage: str, root: Path) -> Record:
    """Read a stage's record.

    The check's is inside its report, as DVC keeps only the files that dvc.yaml lists.
    """
    try:
        if stage == "check":
            return dict(json.loads((root / stage / "report.json").read_bytes())["provenance"])
        return dict(json.loads((root / stage / RECORD).read_bytes()))
    except (OSError, KeyError, ValueError):
        raise SettingsError(f"{root / stage} does not say what made it. Run `dvc repro --force`.") from None


def inherited_records(stage: str, root: Path, settings: Settings) -> Record:
    """Merge the records of all that a stage reads.

    Raises if they disagree with the settings or each other.
    """
    merged: Record = {}
    for name in (name for name in reads(stage) if name != "release"):  # a release has its manifest instead
        for earlier, part in record_of(name, root).items():
            for now in (own_record(earlier, settings), merged.setdefault(earlier, part)):
                if changed := [key for key in now if part.get(key) != now[key]]:
                    raise stale(root / name, changed[0], part.get(changed[0]), now[changed[0]])
    return merged


def table_record(key: str, name: str | None, reading: Reading | None = None) -> dict[str, Any]:
    """What identifies a table that a stage has read: its hash under `key`, and a Delta table's version."""
    if not name:
        return {key: None}
    sha256, version = _identify(as_location(name), reading.delta_version if reading else None)
    return {key: sha256} if version is None else {key: sha256, f"{key}'s Delta version": version}


def _identify(table: Location, version: int | None) -> tuple[str, int | None]:
    """A table's hash. For a Delta table it is that of one version, by default the latest."""
    if not is_delta_table(table):
        return digest(table), None
    contents = delta_contents(table, version)
    return delta_digest(contents), contents.delta_version


def released_inputs(provenance: Record, settings: Settings) -> dict[str, Any]:
    """The manifest's record of the tables that were read. Raises SettingsError if one has changed since.

    A Delta table may have moved on, as the manifest names the version that was read.
    """
    inputs = {}
    for label, stage, key, name in (
        ("input", "validate", "the input", settings.validate.input),
        ("test_table", "split", "the test table", settings.split.test_table),
    ):
        inputs[label] = provenance[stage][key]
        version = provenance[stage].get(f"{key}'s Delta version")
        if version is not None:
            inputs[f"{label}_delta_version"] = version
        table = as_location(name) if name else None
        if table and table.exists() and _identify(table, version)[0] != inputs[label]:
            raise SettingsError(
                f"The balanced table was not made from {table} as it is now. Run `dvc repro`."
            )
    return inputs


def stale(artifact: Path, key: str, then: Any, now: Any) -> SettingsError:
    """Build the error for an artifact that was made with another value of `key`."""
    how = f"before {key} changed" if " " in key else f"with {key} {then!r}, which is now {now!r}"
    return SettingsError(f"{artifact} was made {how}. Run `dvc repro`.")
