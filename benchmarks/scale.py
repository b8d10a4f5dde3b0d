"""`steelyard balance` with default settings, on growing tables and on other shapes: time and peak memory."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from steelyard.io.read import read_table
from steelyard.io.write import write_table

from .measuring import STEELYARD, frame, heading, line, scratch, watched


def categories(rows: int, levels: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    codes = {f"c{n}": random.zipf(1.3, rows) % levels for n in range(10)}
    return frame(rows, 5, 0.02).assign(
        **{name: "v" + pd.Series(v).astype("str") for name, v in codes.items()}
    )


def counts(rows: int) -> pd.DataFrame:
    table = frame(rows, 30, 0.02)
    return np.exp(table.drop(columns="label")).astype(np.int64).assign(label=table["label"])


def missing(rows: int) -> pd.DataFrame:
    table = frame(rows, 30, 0.02)
    return table.mask(np.random.default_rng(0).random(table.shape) < 0.2).assign(label=table["label"])


def classes(rows: int) -> pd.DataFrame:
    return frame(rows, 20, 0).assign(label=np.random.default_rng(0).geometric(0.3, rows).clip(max=20))


SHAPES: dict[str, Callable[[], pd.DataFrame]] = {
    "200,000 x 30, 2,000 minority": partial(frame, 200_000, 30, 0.01),
    "2,000,000 x 30, 2,000 minority": partial(frame, 2_000_000, 30, 0.001),
    "2,000,000 x 30, 20,000 minority": partial(frame, 2_000_000, 30, 0.01),
    "2,000,000 x 3, 10%": partial(frame, 2_000_000, 3, 0.1),
    "10,000 x 2,000, 5%": partial(frame, 10_000, 2000, 0.05),
    "200,000 x 15, 10 categories of 5,000 levels": partial(categories, 200_000, 5000),
    "200,000 x 30 skewed integers": partial(counts, 200_000),
    "200,000 x 30, a fifth missing values": partial(missing, 200_000),
    "100,000 x 20, 20 classes": partial(classes, 100_000),
}


def main(tables: Path | None, only: str) -> None:
    heading("Scale", "table (Parquet to Parquet)", "time", "peak beyond imports", "of input plus output")
    with scratch() as name:
        source = Path(name, "in.parquet")
        output = Path(name, "out.parquet")
        run = partial(watched, *STEELYARD, "balance", source, "-t", "label", "-o", output, "--force")
        write_table(frame(20_000, 2, 0.4), source)  # tiny, yet enough to load the compiled search
        imports = run().peak
        for shape, make in SHAPES.items():
            if only in shape:
                write_table(make(), source)
                usage = min(run() for _ in range(2))
                size = sum(read_table(path)[0].memory_usage(deep=True).sum() for path in (source, output))
                extra = usage.peak - imports
                line(shape, f"{usage.seconds:.2f} s", f"{extra / 1e6:,.0f} MB", f"{extra / size:.2f}x")
