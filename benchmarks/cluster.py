"""The dask engine with default settings: 30 columns and 10,000 minority rows, in files of 250,000 rows."""

from pathlib import Path

from steelyard.io.write import write_table

from .measuring import STEELYARD, frame, heading, line, scratch, watched

FILE_ROWS = 250_000
RUNS = [(1, None), (1, 2), (3, 2), (10, None), (10, 2), (10, 1)]  # millions of rows, workers (None: local)


def main(tables: Path | None, only: str) -> None:
    heading("Dask", "run", "time", "per million rows", "peak of all processes")
    with scratch() as name:
        for millions, workers in RUNS:
            title = f"{millions} million rows, " + (
                f"{workers} worker{'s' * (workers > 1)}" if workers else "local"
            )
            if only not in title:
                continue
            source = Path(name, f"in-{millions}")
            for number in range(0 if source.exists() else millions * 10**6 // FILE_ROWS):
                write_table(frame(FILE_ROWS, 30, 0.01 / millions, number), source / f"part-{number}.parquet")
            engine = ("--engine", "dask", "--workers", workers) if workers else ()
            with scratch() as output:
                usage = watched(
                    *STEELYARD, "balance", source, "-t", "label", "-o", f"{output}/o.parquet", *engine
                )
            line(
                title,
                f"{usage.seconds:.1f} s",
                f"{usage.seconds / millions:.1f} s",
                f"{usage.peak / 1e9:.2f} GB",
            )
