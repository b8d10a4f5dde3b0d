"""Outputs that appear whole or not at all, and never in the place of an input."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...errors import SettingsError, SteelyardError


def guard(output: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse an output that would harm an input, or that exists unless `force` is given."""
    for source in inputs:
        for relation, found in [
            ("is", _same(output, source)),
            ("lies inside", any(_same(folder, source) for folder in _folders_above(output))),
            ("contains", any(_same(folder, output) for folder in _folders_above(source))),
        ]:
            if found:
                raise SettingsError(
                    f"The output {output} {relation} the input {source}. Choose another output."
                )
    if os.path.lexists(output) and not force:
        raise SettingsError(f"{output} exists. Choose another output, or replace it with --force.")


def _same(one: Path, other: Path) -> bool:
    try:
        return Path(os.path.realpath(one)).samefile(other)
    except OSError:
        return False


def _folders_above(path: Path) -> list[Path]:
    """The folders that hold `path`, and those that hold what it links to."""
    holder = Path(os.path.realpath(path.parent))
    return [*(holder / path.name).parents, *Path(os.path.realpath(path)).parents]


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a path at which to make a file or a folder, which then takes the place of `path`.

    A `durable` one also survives a power cut. Within a folder that is being made, that folder decides.
    """
    target = Path(os.path.realpath(path))
    durable = durable and not any(folder.match(".steelyard-*.partial") for folder in target.parents)
    try:
        if target.exists() and not (target.is_file() or target.is_dir()):
            raise SettingsError(f"Cannot write {path}: it is a device or a pipe, not a file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        work = Path(tempfile.mkdtemp(prefix=".steelyard-", suffix=".partial", dir=target.parent))
        try:
            new = work / path.name
            yield new
            for made in [*new.rglob("*"), new] if durable else ():
                _sync(made)
            _move(new, target)
            if durable:
                _sync(target.parent)
        finally:
            shutil.rmtree(work, ignore_errors=True)
    except OSError as error:
        raise SteelyardError(f"Cannot write {path}: {error.strerror or error}.") from error


def _move(new: Path, target: Path) -> None:
    if not (new.is_dir() and target.exists()):
        new.replace(target)
        return
    old = target.rename(new.with_name(f"{new.name}.old"))  # a folder cannot be renamed over what is there
    try:
        new.rename(target)
    except BaseException:
        old.rename(target)
        raise


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
