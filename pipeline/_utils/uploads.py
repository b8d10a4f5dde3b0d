"""Put outputs in a store, so that each is whole or can be told from a whole one.

An output is first uploaded to a hidden folder beside its place, so a failed upload harms no earlier output.
One object then appears at once. A folder cannot, so it holds the file `INCOMPLETE` until its last part is in.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import SettingsError, SteelyardError
from . import progress
from .folders import walk
from .locations import Url, each_file, relative_name

# Named like a part, and first in order, so that other tools stop at it instead of reading some of the rows.
INCOMPLETE = "0-INCOMPLETE.parquet"
INCOMPLETE_TEXT = b"Steelyard has not finished writing this folder. Do not read it.\n"


@contextmanager
def staging_for(output: Url) -> Iterator[Url]:
    """Yield a URL of the same name in a new hidden folder, which is removed afterwards."""
    _check_writable(output)
    folder = output.with_name(f".steelyard-{os.urandom(6).hex()}.partial")
    try:
        yield folder / output.name
    except SteelyardError as error:
        error.args = (str(error).replace(f"{folder.name}/", ""),)
        folder.store.has_answered = False  # a store that is down is not waited for again
        raise
    finally:
        with suppress(SteelyardError):
            remove(folder)


def _check_writable(output: Url) -> None:
    if output.store.is_web or output.ending.startswith("::"):
        raise SettingsError(f"{output} can only be read. Write to a path, or to a bucket such as s3://.")


def check_place(output: Url) -> None:
    """Raise SettingsError if the output is on the web, is a bucket, or is in one that does not exist."""
    _check_writable(output)
    if not output.store.extra:
        return
    if not output.parents:
        raise SettingsError(f"{output} is a bucket. Name a file or a folder in it.")
    bucket = output.parents[-1]
    try:
        found = bucket.exists()
    except SettingsError:  # rights may cover only some of the bucket's folders
        return
    if not found:
        raise SettingsError(f"Cannot write {output}: there is no bucket {bucket}.")


def upload(file: Path, target: Url) -> None:
    """Copy a local file to the store."""
    _make_folder_of(target)
    try:
        with progress.waiting("Uploading"):
            target.ask("write", lambda system, path: system.put_file(str(file), path))
    except FileNotFoundError:
        raise SettingsError(f"Cannot write {target}: its bucket or folder does not exist.") from None


def publish(staged: Mapping[Url, Url]) -> None:
    """Replace each output by what was staged for it. The first is the first to go and the last to arrive."""
    for output, new in staged.items():
        if output.is_dir() and new.is_file():
            raise SettingsError(f"Cannot write {output}: it is a folder.")
    if len(staged) > 1:  # so that even a kill never leaves old and new outputs side by side
        for output in staged:
            remove(output)
    for output, new in reversed(list(staged.items())):
        if new.is_file():
            _move(new, output)
        else:
            _publish_folder(new, output)


def _publish_folder(new: Url, output: Url) -> None:
    remove(output)
    _mark_incomplete(output)
    each_file(lambda file: _move(file, output / relative_name(file, new)), _files(new))
    _remove_file(output / INCOMPLETE)


def remove(url: Url) -> None:
    """Delete a file or a folder, if it is there. A folder is marked as incomplete until it is empty."""
    if url.is_file():
        _remove_file(url)
    if url.is_dir():
        marker = url / INCOMPLETE
        if not url.name.startswith("."):
            _mark_incomplete(url)
        each_file(_remove_file, [file for file in _files(url) if file != marker])
        _remove_file(marker)
        if not url.store.extra:
            with suppress(FileNotFoundError):
                url.ask("remove", lambda system, path: system.rm(path, recursive=True))


def _files(folder: Url) -> list[Url]:
    return list(walk(folder, hidden=""))


def _mark_incomplete(folder: Url) -> None:
    _make_folder_of(folder / INCOMPLETE)
    (folder / INCOMPLETE).ask("write", lambda system, path: system.pipe_file(path, INCOMPLETE_TEXT))


def _make_folder_of(file: Url) -> None:
    if (
        file.parents and not file.store.extra
    ):  # a bucket has no folders, and asking for one could make a bucket
        file.parent.ask("write in", lambda system, path: system.makedirs(path, exist_ok=True))


def _remove_file(file: Url) -> None:
    with suppress(FileNotFoundError):
        file.ask("replace", lambda system, path: system.rm_file(path))


def _move(new: Url, output: Url) -> None:
    """Give a staged file its final name. A bucket cannot rename, so it copies, without a download."""
    source = new.ask("write", lambda system, path: path)
    size = (new.listed or new.info()).get("size")

    def request(system: Any, path: str) -> None:
        if output.store.extra:
            system.cp_file(source, path)
        else:
            system.mv(source, path)

    def check_arrived(system: Any, path: str) -> None:
        system.invalidate_cache()
        if system.size(path) != size:  # Azure may answer before it has finished
            raise TimeoutError("its copy is not complete")

    _make_folder_of(output)
    output.ask("write", request)
    output.ask("write", check_arrived)
