"""The errors that a user can cause. Each has the exit status that the command line gives it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class SteelyardError(ValueError):
    """A problem that the user can fix. The message names the cause and the remedy."""

    exit_status = 1

    def __str__(self) -> str:
        """Capitalise a message that opens with a table's name, such as "the table"."""
        return re.sub(r"^the ", "The ", super().__str__())


class SettingsError(SteelyardError):
    """Wrong usage: a bad setting, flag, path or schema."""

    exit_status = 2


class DataError(SteelyardError):
    """The table, or a release, is invalid or ambiguous."""

    exit_status = 3


class FidelityError(SteelyardError):
    """The balanced table differs from the real rows by more than a tolerance."""

    exit_status = 4


class DriftError(SteelyardError):
    """The table differs from its reference, in columns whose drift was not accepted."""

    exit_status = 5


def listing(items: Iterable[object], most: int = 8) -> str:
    """Format the first few items for a message.

    >>> listing("abc", most=2)
    "'a', 'b' and 1 more"
    """
    items = list(items)
    shown = ", ".join(map(repr, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def suggestion(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the choice nearest to `word`, or else lists the choices."""
    names = [str(choice) for choice in choices]
    close = get_close_matches(str(word), names, n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listing(names, 16)}."


@contextmanager
def error_context(place: str) -> Iterator[None]:
    """Re-raise any error as a SettingsError that starts with `place`.

    Nested places add up, as in "schema.yaml: column 'age': isin: ...".
    """
    try:
        yield
    except ValueError as error:
        raise SettingsError(f"{place}: {error}") from error
    except Exception as error:  # pandera and the user's modules raise many types
        raise SettingsError(f"{place}: {type(error).__name__}: {error}") from error
