"""Stage oversample."""

from pathlib import Path

from ..steps import oversample as step
from ..steps.validate import schema_of
from .store import Store, save_balanced


def oversample(store: Store, folder: Path) -> str:
    step.refuse_oversize(store.training, store.settings)
    schema = None if store.json("validate")["interpolation_safe"] else schema_of(store.settings)
    balanced = step.oversample(store.training, store.deletions("clean"), store.settings, schema, whole=False)
    save_balanced(balanced, folder)
    return f"Synthetic rows: {len(balanced.labels):,}"
