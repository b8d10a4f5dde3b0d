"""List the files in a folder and its subfolders."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from ..errors import DataError
from .locations import Location, Url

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
