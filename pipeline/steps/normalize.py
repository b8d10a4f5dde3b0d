"""Normalize: fit min-max scaling on the training rows, and present them as arrays."""

from ..space.source import Source
from ..space.transform import Transform, fit
from .split import Split
from .validate import Validated


def normalize(data: Validated, split: Split) -> Transform:
    return fit(
        data.table, data.roles, split.training_labels(data) >= 0, {} if split.held_out.any() else data.ranges
    )


def training_rows(data: Validated, split: Split, transform: Transform) -> Source:
    return Source(
        data.table.view(transform.encode), transform.scale, split.training_labels(data), data.classes
    )
