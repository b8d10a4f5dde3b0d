"""SHA-256 hashes of files and folders."""

import hashlib

from .folders import Place, walk
from .locations import Location, each_file, fetched, relative_name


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
