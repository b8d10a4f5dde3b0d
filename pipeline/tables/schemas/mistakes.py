"""Turn whatever goes wrong inside a schema into an error that says where."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...errors import SettingsError


@contextmanager
def within(place: str) -> Iterator[None]:
    """Nested places add up, as in "schema.yaml: column 'age': isin: ..."."""
    try:
        yield
    except ValueError as error:
        raise SettingsError(f"{place}: {error}") from error
    except Exception as error:  # pandera and the user's modules raise many types
        raise SettingsError(f"{place}: {type(error).__name__}: {error}") from error
