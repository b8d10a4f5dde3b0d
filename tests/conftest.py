import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from steelyard.io.kinds import TEXT

ROOT = Path(__file__).parent.parent

if pd.__version__ < "3":
    # pandas 2 gives the frames that tests expect `object` text, where Steelyard reads `str` as pandas 3 does.
    def _as_on_pandas_3(frame):
        objects = frame.loc[:, frame.dtypes == np.dtype(object)].items()
        text = [name for name, values in objects if all(isinstance(cell, str) for cell in values.dropna())]
        frame = frame.astype(dict.fromkeys(text, TEXT))
        return frame.set_axis(frame.columns.astype(object), axis=1)

    _assert_frame_equal = pd.testing.assert_frame_equal
    pd.testing.assert_frame_equal = lambda *frames, **options: _assert_frame_equal(
        *map(_as_on_pandas_3, frames), **options
    )


@pytest.fixture(scope="session")
def tables():
    """The folder of public tables named by STEELYARD_TABLES. Tests that need it skip without it."""
    folder = os.environ.get("STEELYARD_TABLES")
    if not folder:
        pytest.skip("set STEELYARD_TABLES to a folder of public tables")
    return Path(folder)


@pytest.fixture(scope="session")
def hypothyroid():
    return ROOT / "data" / "hypothyroid.csv"


@pytest.fixture
def snapshot():
    """Compare text with tests/snapshots/NAME.txt. UPDATE_SNAPSHOTS=1 rewrites the file."""

    def compare(name, text):
        path = ROOT / "tests" / "snapshots" / f"{name}.txt"
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        assert text == path.read_text(encoding="utf-8")

    return compare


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
    """A table with an ID, a date, a category, whole numbers and missing values."""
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
