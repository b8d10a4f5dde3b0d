"""Write a table as its engine does: one file, or a folder of Parquet files."""

from pathlib import Path

from ..blocks.frames import Frames
from ..tables.files.write import write_table


def save(table: Frames, path: Path) -> None:
    if table.streams:
        from ..blocks.folders import write_folder

        write_folder(table, path)
    else:
        write_table(table.blocks(), path)
