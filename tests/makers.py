"""Seeded random tables."""

import numpy as np
import pandas as pd


def blobs(seed=0, sizes=(120, 30), columns=3, apart=1.0):
    """Overlapping normal classes named c0, c1, ..., shuffled, with columns of very different size."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values = random.normal(size=(len(labels), columns)) + apart * labels[:, None]
    table = pd.DataFrame(values * 10.0 ** (np.arange(columns) % 4), columns=[f"x{n}" for n in range(columns)])
    return table.assign(label=[f"c{label}" for label in labels])


def mixed(seed=0, sizes=None):
    """Every kind of column that people have, with gaps."""
    random = np.random.default_rng(seed)
    sizes = sizes or (int(random.integers(90, 200)), *random.integers(8, 60, size=random.integers(1, 3)))
    table = blobs(seed, sizes, 2)
    n = len(table)

    def gaps(values, dtype):
        return pd.Series(values).astype(dtype).mask(random.random(n) < 0.15)

    hot = np.eye(3, dtype=np.uint8)[random.integers(3, size=n)]
    extra = {
        "customer_id": random.permutation(n) + 5000,
        "single": random.lognormal(size=n).astype(np.float32),
        "coarse": random.integers(8, size=n) / 10,
        "gappy": gaps(random.normal(size=n), float),
        "tiny": random.integers(-5, 100, n).astype(np.int8),
        "huge": random.integers(2**62, 2**62 + 2**40, n),
        "visits": gaps(random.poisson(3, n), "Int16"),
        "whole": random.integers(2, 50, n).astype(float),
        "flag": random.random(n) < 0.4,
        "hot_a": hot[:, 0],
        "hot_b": hot[:, 1],
        "hot_c": hot[:, 2],
        "colour": gaps(random.choice(["red", "green", "NA"], n), "str"),
        "grade": pd.Categorical(random.choice(["lo", "hi"], n), ["lo", "mid", "hi"], ordered=True),
        "seen": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(random.integers(10**6, size=n), "s"),
        "remark": [f"some words about case {number}" for number in range(n)],
        "sample_weight": random.random(n),
        "constant": 7.5,
        "empty": np.nan,
    }
    return table.assign(**extra)
