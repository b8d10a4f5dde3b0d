"""List the files in a folder, and hash files and folders."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from ..errors import DataError
from .locations import Location, Url, each_file, fetched, relative_name

Place = TypeVar("Place", Path, Url, Location)


def walk(folder: Place, hidden: str = ".", above: tuple[Location, ...] = ()) -> Iterator[Place]:
    """Yield every file, following links, and skipping names that start with a character in `hidden`."""
    if folder.resolve() in above:
        raise DataError(f"{folder} links to a folder that holds it. Remove the link.")
    for path in folder.iterdir():
        if path.name[0] in hidden:
            continue
        if path.is_dir():
            yield from walk(path, hidden, (*above, folder.resolve()))
        elif path.is_file():
            yield path
        elif not path.exists():
            raise DataError(f"{path} is a link to nothing. Restore what it points to, or remove it.")


def files_in(folder: Place) -> dict[str, Place]:
    """A folder's files by their relative paths, sorted.

    Hidden files belong to other tools, and are left out.
    """
    return dict(sorted((relative_name(file, folder), file) for file in walk(folder)))


def digest(*paths: Location) -> str:
    """The hash of one file; for a folder or several paths, a hash of the files' hashes."""
    if len(paths) > 1:
        return text_digest(" ".join(map(digest, paths)))
    if paths[0].is_dir():
        files = files_in(paths[0])
        hashes = zip(each_file(digest, list(files.values())), files, strict=True)
        return text_digest("".join(f"{sha256}  {name}\n" for sha256, name in hashes))
    with fetched(paths[0]) as local, local.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_digest(text: str) -> str:
    """The hash of a text's UTF-8 bytes."""
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
