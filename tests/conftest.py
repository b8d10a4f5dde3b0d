import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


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
