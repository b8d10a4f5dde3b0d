"""List the files in a folder and its subfolders."""

from collections.abc import Iterator
from pathlib import Path

from ..errors import DataError


def walk(folder: Path, hidden: str = ".", above: tuple[Path, ...] = ()) -> Iterator[Path]:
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
