"""Write outputs atomically: they appear together and complete or not at all, and never replace an input."""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from ..errors import SettingsError, SteelyardError
from .folders import Place
from .locations import Location, Url, is_taken
from .uploads import check_place, publish, staging_for, upload

STAGING = ".steelyard-*.partial"  # the folders in which outputs are made
LOCK = ".steelyard-lock.partial"  # exists only while a run renames its outputs into a folder
LOCK_SECONDS = 5.0


def check_output(output: Location, inputs: Iterable[Location], force: bool) -> None:
    """Raise SettingsError if writing `output` would harm an input, or if it exists and `force` is off."""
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
    if isinstance(output, Url):
        check_place(output)
    _check_free(output, force)


def _check_free(output: Location, force: bool) -> None:
    if not force and is_taken(output):
        raise SettingsError(f"{output} exists. Choose another output, or replace it with --force.")


def _same(one: Location, other: Location) -> bool:
    if isinstance(one, Url) or isinstance(other, Url):
        return one == other
    try:
        return Path(os.path.realpath(one)).samefile(other)
    except OSError:
        return False


def resolve_parents(path: Place) -> Place:
    """Resolve the folders of a path, but not its last part: a link still names the link."""
    if isinstance(path, Url):
        return path
    real = os.path.realpath
    return Path(real(path)) if path.name in ("", "..") else Path(real(path.parent), path.name)


def _folders_above(path: Location) -> Sequence[Location]:
    """The folders that hold `path`, and those that hold what it links to."""
    if isinstance(path, Url):
        return path.parents
    return [*resolve_parents(path).parents, *Path(os.path.realpath(path)).parents]


def make_folder(path: Path) -> None:
    """Make a folder with its parent's permissions, so that Dask workers of another user can write in it."""
    path.mkdir(exist_ok=True)
    with suppress(OSError):  # some file systems have no modes
        shutil.copymode(path.parent, path)


@contextmanager
def transaction(
    paths: Sequence[Location], force: bool = True, durable: bool = True
) -> Iterator[dict[Location, Location]]:
    """Yield a temporary place for each of `paths`. On success, what was made there replaces them together.

    Without `force`, the transaction fails if another run has taken one of the paths in the meantime. A link
    is replaced itself, as it may point into DVC's cache. `durable` outputs survive a power cut.
    """
    current = paths[0]
    try:
        with ExitStack() as cleanup:
            local: dict[Path, Path] = {}
            remote: dict[Url, Url] = {}
            for current in paths:
                if isinstance(current, Url):
                    remote[current] = cleanup.enter_context(staging_for(current))
                else:
                    local[current] = _local_staging(current, cleanup)
            current = paths[0]
            yield dict([*local.items(), *remote.items()])
            if remote:  # first, as a store is the more likely to fail
                for path in paths:
                    _check_free(path, force)
                publish({url: new for url, new in remote.items() if new.exists()})
            _commit({path: new for path, new in local.items() if new.exists()}, force, durable)
    except OSError as error:
        named = (
            Path(os.fsdecode(error.filename)).name if isinstance(error.filename, str | bytes | Path) else ""
        )
        failed = next((path for path in paths if path.name == named), current)
        raise SteelyardError(f"Cannot write {failed}: {error.strerror or error}.") from error


def _local_staging(path: Path, cleanup: ExitStack) -> Path:
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise SettingsError(f"Cannot write {path}: it is a device or a pipe, not a file.")
    target = resolve_parents(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    work = Path(tempfile.mkdtemp(prefix=".steelyard-", suffix=".partial", dir=target.parent))
    cleanup.callback(shutil.rmtree, work, ignore_errors=True)
    make_folder(work)
    return work / target.name


@contextmanager
def staging(path: Location, force: bool = True, durable: bool = True) -> Iterator[Location]:
    """A `transaction` of one output. Inside another transaction, yield `path` itself."""
    if any(fnmatchcase(folder.name, STAGING) for folder in path.parents):
        if isinstance(path, Path):
            path.parent.mkdir(parents=True, exist_ok=True)
        yield path
        return
    with transaction([path], force, durable) as staged:
        yield staged[path]


@contextmanager
def atomic_write(path: Location, force: bool = True, durable: bool = True) -> Iterator[Path]:
    """Yield a local path to write. On success, what is there replaces `path`, which may be in a store."""
    with staging(path, force, durable) as new:
        if isinstance(new, Path):
            yield new
            return
        with tempfile.TemporaryDirectory(prefix=".steelyard-", suffix=".partial") as folder:
            local = Path(folder, new.name)
            yield local
            upload(local, new)


def _commit(staged: dict[Path, Path], force: bool, durable: bool) -> None:
    """Move all old outputs away before any new one arrives, so that even a kill never leaves a mixture."""
    moves = {resolve_parents(path): new for path, new in staged.items()}
    for target, new in moves.items():
        for file in filter(Path.is_file, [*new.rglob("*"), new] if durable else ()):
            with file.open("r+b") as opened:  # Windows flushes only what is open for writing
                os.fsync(opened.fileno())
        if new.is_file() and not target.is_symlink():
            if target.is_dir():
                raise SettingsError(f"Cannot write {target}: it is a folder.")
            if target.exists():
                shutil.copymode(target, new)
    folders = sorted({target.parent for target in moves})
    with ExitStack() as locks, ExitStack() as undo:
        for folder in folders:
            locks.enter_context(_locked(folder))
        for path in staged:
            _check_free(path, force)
        if len(moves) > 1 or any(new.is_dir() for new in moves.values()):
            for target, new in moves.items():
                if os.path.lexists(target):
                    undo.callback(target.replace(new.with_name(f"{new.name}.old")).replace, target)
        for target, new in reversed(moves.items()):
            undo.callback(new.replace(target).replace, new)
        undo.pop_all()
    for folder in folders if durable else ():
        with suppress(OSError), ExitStack() as stack:  # Windows cannot open a folder, and needs no flush
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            os.fsync(descriptor)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = folder / LOCK
    deadline = time.monotonic() + LOCK_SECONDS
    while True:
        try:
            lock.mkdir()
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise SettingsError(
                    f"Another run is writing in {folder}. If none is, delete {lock}."
                ) from None
            time.sleep(0.01)
    try:
        yield
    finally:
        lock.rmdir()


def to_json(data: Any) -> str:
    """Format data as indented JSON. NaN is an error, and unknown types become text."""
    return json.dumps(data, indent=2, allow_nan=False, default=str)


def write_text(text: str, path: Location) -> None:
    """Write UTF-8 text with Unix line ends."""
    with atomic_write(path) as new:
        new.write_text(text, encoding="utf-8", newline="\n")


def write_json(data: Any, path: Location) -> None:
    """Write data as a JSON file."""
    write_text(to_json(data) + "\n", path)
