"""Where a table, a release, a model or an output is: a local path, or a URL that fsspec knows.

`as_location` turns a user's name into a `Path` or a `Url`. A `Url` has the methods of `Path` that reading
needs, so most code need not tell them apart. It never shows the credentials that its text may hold.
"""

import io
import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from ..errors import DataError, SettingsError
from . import progress
from .stores import BUCKET_EXTRAS, Store

Item = TypeVar("Item")
Value = TypeVar("Value")

# As in simplecache::s3://. A single letter is a Windows drive.
SCHEME = re.compile(r"(?:\w+::)*(?P<protocol>[A-Za-z][A-Za-z0-9+.-]+)://")
THROUGH_PATH = re.compile(rf"^({'|'.join(BUCKET_EXTRAS)}|https?):/(?!/)")  # Path() drops one of the slashes
QUERY_OR_CHAIN = re.compile(r"\?|::\w+://")
PARALLEL_REQUESTS = 8
AZURE_PROTOCOLS = ("abfs", "abfss", "az")


@dataclass(frozen=True, eq=False, repr=False)
class Url:
    """A file or a folder in a store. Its text is `scheme + login + path + ending`."""

    scheme: str  # "s3://"
    login: str  # "user:password@", or nothing
    path: str  # from the bucket or the host on
    ending: str  # a query, which may be a signature, or the "::s3://..." that holds an archive
    store: Store
    listed: dict[str, Any] | None = None  # its type and size, if a folder's listing gave them

    def __str__(self) -> str:
        holder = self.ending.removeprefix("::") if self.ending.startswith("::") else ""
        return self.scheme + self.path + (f"::{without_credentials(holder)}" if holder else "")

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Url) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __truediv__(self, name: str) -> "Url":
        return self._at(f"{self.path}/{name}" if self.path else name)

    def _at(self, path: str) -> "Url":
        return replace(self, path=path, listed=None)

    @property
    def name(self) -> str:
        """The last part of the path."""
        return PurePosixPath(self.path).name

    @property
    def suffix(self) -> str:
        """The name's last extension."""
        return PurePosixPath(self.path).suffix

    @property
    def suffixes(self) -> list[str]:
        """All of the name's extensions."""
        return PurePosixPath(self.path).suffixes

    @property
    def parent(self) -> "Url":
        """The folder that holds it. A bucket is its own parent."""
        return self._at(self.path.rpartition("/")[0] or self.path)

    @property
    def parents(self) -> list["Url"]:
        """The folders above it, from the nearest up to the bucket."""
        return [] if self.parent == self else [self.parent, *self.parent.parents]

    def with_name(self, name: str) -> "Url":
        """Another name in the same folder."""
        return self._at(self.path.removesuffix(self.name) + name)

    def absolute(self) -> "Url":
        """The URL itself, as it does not depend on the current folder."""
        return self

    def resolve(self) -> "Url":
        """The URL itself, as it is no link."""
        return self

    def as_posix(self) -> str:
        """The text without credentials."""
        return str(self)

    def ask(self, action: str, request: Callable[[Any, str], Value]) -> Value:
        """Return `request(file system, path)`. An error says that it cannot `action` this URL, and why."""
        login = "" if self.store.options else self.login
        return self.store.ask(self.scheme + login + self.path + self.ending, f"{action} {self}", request)

    def info(self) -> dict[str, Any]:
        """What the store says about it now, such as its `type` and `size`. Empty if it is not there."""

        def request(system: Any, path: str) -> dict[str, Any]:
            system.invalidate_cache()
            return dict(system.info(path))

        try:
            return self.ask("read", request)
        except FileNotFoundError:
            return {}

    def exists(self) -> bool:
        """Whether it is there."""
        return bool(self.listed or self.info())

    def is_dir(self) -> bool:
        """Whether it is a folder. In a bucket, that is the start of some objects' names."""
        return (self.listed or self.info()).get("type") == "directory"

    def is_file(self) -> bool:
        """Whether it is a file."""
        return (self.listed or self.info()).get("type") == "file"

    def iterdir(self) -> Iterator["Url"]:
        """The files and folders in this folder."""

        def request(system: Any, path: str) -> list[dict[str, Any]]:
            system.invalidate_cache()
            # Some tools mark a folder by an empty object of its own name.
            return [
                item for item in system.ls(path, detail=True) if item["name"].strip("/") != path.strip("/")
            ]

        for item in self.ask("list", request):
            yield replace(self / PurePosixPath(item["name"]).name, listed=item)

    def read_bytes(self) -> bytes:
        """The whole file."""
        return self.ask("read", lambda system, path: bytes(system.cat_file(path)))

    def read_text(self, encoding: str) -> str:
        """The whole file as text."""
        return self.read_bytes().decode(encoding)

    def open_ranges(self) -> io.RawIOBase:
        """Open a file for reading parts of it. Each read is one request.

        A file that came from a listing must still be the one that was listed.
        """
        now = self.info()
        if not now:
            raise FileNotFoundError(str(self))
        if self.listed and _version(now) != _version(self.listed):
            raise _changed(self)
        return _RangeReader(self, now["size"])


Location = Path | Url


def _version(info: dict[str, Any]) -> tuple[Any, ...]:
    """What changes when an object is replaced. Azure quotes the tag in one answer and not in another."""
    return info.get("size"), str(info.get("ETag") or info.get("etag")).strip('"')


def _changed(url: Url) -> DataError:
    return DataError(f"{url} was changed while it was being read. Run again.")


class _RangeReader(io.RawIOBase):
    def __init__(self, url: Url, size: int) -> None:
        self.url = url
        self.size = size
        self.position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self.position, os.SEEK_END: self.size}[whence]
        return self.position

    def read(self, size: int = -1) -> bytes:
        start = self.position
        end = self.size if size < 0 else min(start + size, self.size)
        if end <= start:
            return b""
        self.position = end
        return self.url.ask("read", lambda system, path: bytes(system.cat_file(path, start=start, end=end)))


def as_location(name: "str | os.PathLike[str] | Url") -> Location:
    """A `Url` if the name starts like one, and otherwise a `Path`. Nothing is opened or imported.

    >>> as_location("s3://KEY:SECRET@lake/loans.csv").with_name("test.csv")
    Url('s3://lake/test.csv')
    """
    if isinstance(name, Url):
        return name
    scheme = SCHEME.match(THROUGH_PATH.sub(r"\1://", os.fspath(name)))
    if scheme is None:
        return Path(name)
    protocol = scheme["protocol"].lower()
    rest = scheme.string[scheme.end() :]
    if scheme[0].lower() == "file://":
        from urllib.request import url2pathname

        return Path(url2pathname(rest.removeprefix("localhost")))
    login = _login(protocol, rest)
    rest = rest.removeprefix(login)
    end = found.start() if (found := QUERY_OR_CHAIN.search(rest)) else len(rest)
    ending = rest[end:]
    store = Store(protocol, login, _secrets(login, ending))
    return Url(scheme[0].lower(), login, rest[:end].rstrip("/"), ending, store)


def _login(protocol: str, rest: str) -> str:
    """The `user:password@` or `token@` before the host. People paste passwords that hold a / or an @."""
    not_a_port = "" if protocol in BUCKET_EXTRAS else r"(?!\d+[/?])"
    if with_password := re.match(rf"[^/:?\[]*:(?!:){not_a_port}[^@]*@([^/?]*@)?", rest):
        return with_password[0]
    if protocol in AZURE_PROTOCOLS:  # whose container@account is no secret
        return ""
    return token[0] if (token := re.match(r"[^/?]*@", rest)) else ""


def _secrets(login: str, ending: str) -> tuple[str, ...]:
    """The parts of a URL that a library's message must not repeat."""
    if ending.startswith("::") and isinstance(holder := as_location(ending[2:]), Url):
        others = list(holder.store.secrets)
    else:
        others = [item.partition("=")[2] or item for item in ending[1:].split("&")]
    return tuple(filter(None, (*login.removesuffix("@").split(":", 1), *others)))


def without_credentials(name: Any) -> Any:
    """A URL's text without its login and its query. Any other value is returned as it is.

    >>> without_credentials("https://me:secret@example.org/loans.csv?signature=abc")
    'https://example.org/loans.csv'
    """
    return str(as_location(name)) if isinstance(name, str) and SCHEME.match(name) else name


def full_text(location: Location) -> str:
    """The name as the user gave it, with any credentials. It is for `as_location`, and never for showing."""
    if isinstance(location, Path):
        return str(location)
    return location.scheme + location.login + location.path + location.ending


def check_no_credentials(name: str, setting: str) -> None:
    """Raise SettingsError if a setting, which DVC copies into dvc.lock and its own log, holds a secret."""
    location = as_location(name)
    if isinstance(location, Url) and location.store.secrets:
        raise SettingsError(
            f"The URL of {setting} has a login or a query, which DVC would write into dvc.lock. Name it as "
            f"{location}, and give the credentials by environment variables or the store's own configuration."
        )


def is_taken(location: Location) -> bool:
    """Whether anything has this name, even a link to nothing."""
    return os.path.lexists(location) if isinstance(location, Path) else location.exists()


def relative_name(file: Location, folder: Location) -> str:
    """The path of a file inside a folder, with forward slashes."""
    if isinstance(file, Url) and isinstance(folder, Url):
        return file.path.removeprefix(folder.path).lstrip("/")
    assert isinstance(file, Path)
    assert isinstance(folder, Path)
    return file.relative_to(folder).as_posix()


def each_file(work: Callable[[Item], Value], files: Sequence[Item]) -> list[Value]:
    """The results of `work` on each file. In a store, where most time is spent waiting, several at a time."""
    if len(files) < 2 or isinstance(files[0], Path):
        return list(map(work, files))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(PARALLEL_REQUESTS) as pool:
        return list(progress.track(pool.map(work, files), len(files), "Transferring"))


@contextmanager
def fetched(file: Location) -> Iterator[Path]:
    """Yield a local file of the same name and content: the file itself, or a copy that is then deleted."""
    if isinstance(file, Path):
        yield file
        return
    with tempfile.TemporaryDirectory(prefix="steelyard-") as folder:
        copy = Path(folder, file.name)
        with progress.waiting("Downloading"):
            download(file, copy)
        yield copy


@contextmanager
def unchanged(file: Location) -> Iterator[None]:
    """Raise DataError if an object is replaced during this block, which reads it more than once."""
    before = file.info() if isinstance(file, Url) else {}
    yield
    if isinstance(file, Url) and before.get("type") == "file" and _version(file.info()) != _version(before):
        raise _changed(file)


def download(file: Url, copy: Path) -> None:
    """Copy a file from its store to this machine."""
    try:
        file.ask("read", lambda system, path: system.get_file(path, str(copy)))
    except FileNotFoundError:
        raise SettingsError(f"There is no file {file}.") from None
