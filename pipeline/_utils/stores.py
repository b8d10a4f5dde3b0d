"""Send requests to a store through fsspec: wait out short failures, and explain the others."""

import errno
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from ..errors import SettingsError, SteelyardError

Value = TypeVar("Value")

# The stores of objects in buckets, with the extra that installs what each needs.
BUCKET_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gs", "gcs": "gs"} | dict.fromkeys(
    ("az", "abfs", "abfss"), "azure"
)
CREDENTIALS = {
    "s3": "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_PROFILE, or the machine's role",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS, gcloud's login, or the machine's account",
    "azure": "AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT_NAME with a key or a login",
}
PATIENCE_SECONDS = 60.0  # enough for a store to restart or to stop throttling
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 8.0
REFUSED = (401, 403)
MISSING = (404, 410)
# Each store's library has its own classes for a login that failed, and none can be imported without it.
LOGIN_ERROR = re.compile("Credential|Authentication|Token|ProfileNotFound")
LOCAL_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
SHORTEST_SECRET = 4  # a shorter value, such as the 1 of ?dl=1, would be found in any message


@dataclass
class Store:
    """What a URL shares with those that are made from it, such as the files of a folder."""

    protocol: str
    login: str
    secrets: tuple[str, ...]
    has_answered: bool = False

    def __repr__(self) -> str:
        return f"Store({self.protocol!r})"

    @property
    def extra(self) -> str | None:
        """The extra that a store of buckets needs. None for any other store."""
        return BUCKET_EXTRAS.get(self.protocol)

    @property
    def is_web(self) -> bool:
        """Whether this is plain HTTP, which can neither list nor write."""
        return self.protocol in ("http", "https")

    @property
    def options(self) -> dict[str, str]:
        """A login as arguments, for the one file system that would not look for it in the URL."""
        if self.extra != "s3" or not self.login:
            return {}
        key, _, secret = self.login.removesuffix("@").partition(":")
        return {"key": unquote(key), "secret": unquote(secret)}

    def ask(self, url: str, action: str, request: Callable[[Any, str], Value]) -> Value:
        """Return `request(file system, path)`. Raises FileNotFoundError, or a SteelyardError on `action`.

        A failure is tried again only if the store has answered before, so a wrong address fails at once.
        """
        deadline = time.monotonic() + PATIENCE_SECONDS
        pause = FIRST_PAUSE_SECONDS
        while True:
            try:
                answer = request(*self._connect(url, action))
            except SteelyardError:
                raise
            except Exception as error:  # each store's library has its own types
                failure = self._explained(error, action)
            else:
                self.has_answered = True
                return answer
            # Raised out here, so that the library's error, which may hold the whole URL, is not attached.
            if isinstance(failure, FileNotFoundError):
                self.has_answered = True
            may_pass = self.has_answered and type(failure) is SteelyardError
            if not may_pass or time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    def _connect(self, url: str, action: str) -> tuple[Any, str]:
        import fsspec

        try:
            fsspec.get_filesystem_class(self.protocol)
        except ImportError as error:
            needs = f"Install Steelyard with its [{self.extra}] extra" if self.extra else error
            raise SettingsError(f"Cannot {action}: a package is missing. {needs}.") from None
        except ValueError:
            raise SettingsError(
                f"Cannot {action}: fsspec knows no store named {self.protocol!r}. "
                "Use s3://, gs://, az:// or https://, or install the store's package."
            ) from None
        system, path = fsspec.url_to_fs(url, **self.options)
        return system, path

    def _explained(self, error: BaseException, action: str) -> Exception:
        causes = list(_causes(error))
        statuses = set(map(_status, causes))
        # Over HTTP, fsspec reports every failure as a missing file, with the true reason as its cause.
        reason = causes[-1] if isinstance(error, FileNotFoundError) else error
        said = self._scrubbed(str(reason) or type(reason).__name__).rstrip(".")
        if statuses.intersection(REFUSED) or any(map(_is_refusal, causes)):
            places = f" They come from {CREDENTIALS[self.extra]}." if self.extra else ""
            return SettingsError(
                f"Cannot {action}: access was refused ({said}). "
                f"Check the credentials and their rights.{places}"
            )
        over_http = self.is_web and len(causes) > 1
        if statuses.intersection(MISSING) or (isinstance(error, FileNotFoundError) and not over_http):
            return FileNotFoundError(errno.ENOENT, "it is not there", action.partition(" ")[2])
        if isinstance(error, ValueError | TypeError | NotImplementedError):
            return SettingsError(f"Cannot {action}: {said}.")
        if isinstance(error, OSError) and error.errno in LOCAL_DISK_FULL:
            return SettingsError(f"Cannot {action}: {said}. Set TMPDIR to a folder with room for it.")
        return SteelyardError(f"Cannot {action}: the store failed or is out of reach ({said}).")

    def _scrubbed(self, message: str) -> str:
        """A library's message without the logins and queries of the URLs in it, or this URL's secrets."""
        message = re.sub(r"(?<=://)[^\s/'\"]*@|\?[^\s'\"]+", "", message)
        for secret in sorted(self.secrets, key=len, reverse=True):
            if len(secret) >= SHORTEST_SECRET:
                for spelling in (secret, unquote(secret), quote(unquote(secret), safe="")):
                    message = message.replace(spelling, "***")
        return message


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _status(error: BaseException) -> Any:
    """The HTTP status behind an error, as aiohttp, Azure and gcsfs name it."""
    names = (name for name in ("status", "status_code", "code") if hasattr(error, name))
    return next((getattr(error, name) for name in names), None)


def _is_refusal(error: BaseException) -> bool:
    if isinstance(error, PermissionError) or LOGIN_ERROR.search(type(error).__name__):
        return True
    return str(error).startswith("Forbidden")  # which is all that gcsfs tells of status 403
