import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def events():
    """Make X and y from overlapping normal classes of the given sizes."""

    def make(sizes=(270, 30), columns=4, gap=1.0, seed=0):
        random = np.random.default_rng(seed)
        y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
        return random.normal(size=(len(y), columns)) + gap * y[:, None], y

    return make


@pytest.fixture
def loans(events):
    """A table with an ID, a date, a category, whole numbers and gaps."""
    X, y = events()
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "loan_id": random.permutation(len(y)) + 2**60,
            "income": X[:, 0].astype("float32"),
            "debt": np.where(random.random(len(y)) < 0.1, np.nan, X[:, 1]),
            "age": (40 + 5 * X[:, 2]).astype("int16"),
            "region": pd.Categorical(random.choice(["north", "south", "west"], len(y))),
            "owner": X[:, 3] > 0.5,
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(len(y)), "D"),
            "label": np.array(["good", "bad"])[y],
        }
    )
