"""Write a table to a file."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ...errors import SettingsError
from .atomic import replacing


def check_format(path: Path, rows: int | None = None, columns: int | None = None) -> None:
    if path.suffix not in (".csv", ".parquet"):
        raise SettingsError(f"Cannot tell the format of {path}.")


def write_table(blocks: pd.DataFrame | Iterable[pd.DataFrame], path: Path) -> None:
    check_format(path)
    frame = blocks if isinstance(blocks, pd.DataFrame) else pd.concat(blocks)
    with replacing(path) as new:
        if path.suffix == ".parquet":
            frame.to_parquet(new, index=False)
        else:
            frame.to_csv(new, index=False)
