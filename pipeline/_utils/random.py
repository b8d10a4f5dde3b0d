"""Reproducible random numbers that do not depend on threads, workers or the order of the work."""

from collections.abc import Callable, Sequence
from zlib import crc32

import numpy as np

from .arrays import Codes, Positions, rows_by_class


def keyed_generator(seed: int, purpose: str, *position: int) -> np.random.Generator:
    """A generator that is determined by the seed, a purpose, and a position such as a class and a chunk."""
    key = np.random.SeedSequence(seed, spawn_key=(crc32(purpose.encode()), *position))
    return np.random.Generator(np.random.SFC64(key))


def sample_each_class(
    labels: Codes, sizes: Sequence[int] | Positions, random: Callable[[int], np.random.Generator]
) -> Positions:
    """The positions, in ascending order, of up to `sizes[c]` random rows of each class c.

    `random(c)` gives the generator that draws class c. Rows labelled -1 are never drawn.
    """
    picked = [np.empty(0, np.int64)]
    for label, (rows, size) in enumerate(zip(rows_by_class(labels, len(sizes)), sizes, strict=True)):
        picked.append(rows if len(rows) <= size else random(label).choice(rows, size, replace=False))
    return np.sort(np.concatenate(picked))
