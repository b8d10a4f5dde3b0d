"""Stage normalize."""

from pathlib import Path

from ..steps import normalize as step
from .store import Store, save_transform


def normalize(store: Store, folder: Path) -> str:
    transform = step.normalize(store.data, store.split)
    save_transform(transform, folder)
    return f"Features: {len(transform.features):,}"
