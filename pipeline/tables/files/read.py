"""Read a table from a file."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ...errors import SettingsError
from ..cells import Kind, conform


def read_table(
    path: Path, kinds: Mapping[str, Kind] = {}, required: Sequence[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    if not path.is_file():
        raise SettingsError(f"There is no file {path}.")
    if path.suffix == ".parquet":
        return conform(pd.read_parquet(path), kinds)
    return conform(pd.read_csv(path, float_precision="round_trip"), kinds)
