"""SHA-256 of files and folders."""

import hashlib
from pathlib import Path

from ..walking import walk


def files_in(folder: Path) -> dict[str, Path]:
    """By their paths within it, in order. Hidden files are other tools' notes, and left out."""
    return dict(sorted((file.relative_to(folder).as_posix(), file) for file in walk(folder)))


def digest(*paths: Path) -> str:
    """One file's own hash; for a folder or several paths, a hash of the hashes."""
    if len(paths) > 1:
        return text_digest(" ".join(map(digest, paths)))
    if paths[0].is_dir():
        return text_digest("".join(f"{digest(file)}  {name}\n" for name, file in files_in(paths[0]).items()))
    with paths[0].open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()
