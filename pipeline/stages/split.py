"""Stage split."""

from pathlib import Path

from ..releases.hashes import digest
from ..steps import split as step
from ..steps.validate import schema_of
from .store import Store, save_split


def split(store: Store, folder: Path) -> str:
    supplied = store.settings.split.test_table
    made = step.split(store.data, store.settings, schema_of(store.settings) if supplied else None)
    store.provenance["split"]["the test table"] = digest(Path(supplied)) if supplied else None
    save_split(made, folder)
    return f"Test rows: {sum(made.test_counts):,}"
