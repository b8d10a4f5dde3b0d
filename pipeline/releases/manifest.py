"""Write a release's manifest.json, and verify a release against it."""

import json
from pathlib import Path, PureWindowsPath
from typing import Any

from .._utils import threads
from .._utils.atomic import write_json
from .._utils.folders import digest, files_in, text_digest
from .._utils.locations import Location
from ..errors import DataError, DriftError, FidelityError, SettingsError, listing
from ..version import VERSION

FORMAT = 4
MANIFEST = "manifest.json"
TRANSFORM = "transform.json"
SCHEMA = "schema.yaml"
TABLES = ("train.parquet", "test.parquet", "deleted.parquet", "lineage.parquet")
VALIDATION = "validation.parquet"  # from format 3 on
PROFILE = "profile.json"  # likewise
UNITS = "units.parquet"  # from format 4 on


def release_id(manifest: dict[str, Any]) -> str:
    """Hash everything in the manifest but its ID. That covers every file, through their hashes."""
    rest = {key: value for key, value in manifest.items() if key != "id"}
    return text_digest(json.dumps(rest, sort_keys=True, separators=(",", ":")))


def write_manifest(folder: Path, facts: dict[str, Any]) -> None:
    """Write the manifest of a folder whose other files are complete."""
    files = files_in(folder)
    hashes = dict(zip(files, threads.each(digest, list(files.values())), strict=True))
    manifest = {"format": FORMAT, "id": None, "steelyard": VERSION, **facts, "files": hashes}
    manifest = json.loads(json.dumps(manifest))  # as a reader will see it
    write_json(manifest | {"id": release_id(manifest)}, folder / MANIFEST)


def verify(folder: Location) -> dict[str, Any]:
    """Check every file against the manifest, and return the manifest."""
    if not folder.is_dir():
        raise SettingsError(f"There is no release folder {folder}. Make it with `dvc repro` or `dvc pull`.")
    try:
        manifest = _read(folder)
        _compare(folder, manifest["files"])
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return manifest


def _damaged(folder: Location, how: str) -> DataError:
    return DataError(f"The release {folder} is damaged: {how}. Restore it with `dvc checkout` or `dvc pull`.")


def _read(folder: Location) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise DataError(f"{folder} has no {MANIFEST}, so it is not a release, or an incomplete one.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError:
        raise _damaged(folder, f"{MANIFEST} is not JSON") from None
    if not isinstance(manifest, dict) or type(manifest.get("format")) is not int:
        raise _damaged(folder, f"{MANIFEST} names no format")
    if manifest["format"] > FORMAT:
        raise DataError(
            f"The release {folder} has format {manifest['format']}, which is newer than the format {FORMAT} "
            f"that Steelyard {VERSION} reads. Upgrade Steelyard to {manifest.get('steelyard')}."
        )
    if manifest.get("id") != release_id(manifest) or not isinstance(manifest.get("files"), dict):
        raise _damaged(folder, f"{MANIFEST} was changed")
    return manifest


def _compare(folder: Location, hashes: dict[str, str]) -> None:
    # Judged by name, as the files themselves may be links into DVC's cache.
    paths = {name: PureWindowsPath(name) for name in hashes}
    if outside := [name for name, path in paths.items() if path.anchor or ".." in path.parts]:
        raise _damaged(folder, f"{MANIFEST} names {listing(outside)}, outside the folder")
    present = files_in(folder)
    listed = {name.partition("/")[0] for name in hashes}
    missing = [name for name in hashes if name not in present]
    if missing := missing + [name for name in (*TABLES, TRANSFORM) if name not in listed]:
        raise _damaged(folder, f"it lacks {listing(missing)}")
    if added := [
        name for name in present if name.partition("/")[0] in (*TABLES, VALIDATION) and name not in hashes
    ]:
        raise _damaged(folder, f"{listing(added)} is not part of it")
    found = zip(hashes, threads.each(digest, [present[name] for name in hashes]), strict=True)
    if changed := [name for name, sha256 in found if sha256 != hashes[name]]:
        raise _damaged(folder, f"{listing(changed)} does not match its hash")


# The marker that replaces a release in a DVC experiment whose table drifted or failed the check.
#
# DVC shows the baseline's metrics for an experiment that fails, so there the stages must succeed. They write
# this marker and no tables, and loading the release raises the check's error.

WITHHELD = "withheld.json"


def withhold(error: FidelityError | DriftError, folder: Location) -> None:
    """Write the marker."""
    write_json({"reason": str(error), "drift": isinstance(error, DriftError)}, folder / WITHHELD)


def is_withheld(folder: Location) -> bool:
    """Whether a folder holds the marker instead of a release."""
    return (folder / WITHHELD).is_file()


def check_not_withheld(folder: Location) -> None:
    """Raise the error that stopped the release, if it was withheld."""
    if is_withheld(folder):
        marker = json.loads((folder / WITHHELD).read_bytes())
        raise (DriftError if marker.get("drift") else FidelityError)(marker["reason"])
