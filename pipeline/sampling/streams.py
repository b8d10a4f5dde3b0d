"""Random numbers keyed by purpose and position, so that no result depends on who draws them when."""

from zlib import crc32

import numpy as np


def generator(seed: int, purpose: str, *position: int) -> np.random.Generator:
    key = np.random.SeedSequence(seed, spawn_key=(crc32(purpose.encode()), *position))
    return np.random.Generator(np.random.SFC64(key))
