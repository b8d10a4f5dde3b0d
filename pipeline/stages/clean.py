"""Stage clean."""

from pathlib import Path

from ..sampling.plan import cleaned
from .store import Store, save_deletions


def clean(store: Store, folder: Path) -> str:
    deletions = cleaned(store.training.source, store.settings.clean, store.settings.seed)
    save_deletions(deletions, folder)
    return f"Rows marked for deletion: {len(deletions.rows):,}"
