"""Turn any error inside a schema into one that says where it is."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...errors import SettingsError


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
