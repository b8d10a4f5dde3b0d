"""Overlap deletion in large tables: the search by regions against the exact one, and the time per row."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.metrics import average_precision_score

import steelyard
from steelyard.io.write import write_table

from .interfaces import orders
from .measuring import STEELYARD, frame, heading, line, scratch, watched

ROWS = 600_000
TEST_ROWS = 200_000
FILE_ROWS = 250_000
MILLIONS = (1, 3, 10, 30)


def rings(rows: int, seed: int) -> pd.DataFrame:
    """Half of the rare rows come in tight groups of ten, as those of a fraud ring do."""
    table = frame(rows, 8, 0.05, seed)
    members = np.flatnonzero(table["label"])[: rows // 400 * 10]
    leaders = table.iloc[members[::10].repeat(10), :-1].to_numpy()
    table.iloc[members, :-1] = leaders + np.random.default_rng(seed).normal(0, 0.01, leaders.shape)
    return table


TABLES: dict[str, Callable[[int, int], pd.DataFrame]] = {
    "20 normal columns": lambda rows, seed: frame(rows, 20, 0.05, seed),
    "8 columns, with tight rare groups": rings,
    "orders": orders,
}


def outcome(train: pd.DataFrame, test: pd.DataFrame, exact: bool) -> tuple[np.ndarray, str, float]:
    """The rows that the rule deletes, the verdict, and LightGBM's average precision."""
    alone = steelyard.balance(train, "label", method="none", restore=False, enforce=False, exact=exact)
    deleted = alone.lineage.query("status == 'deleted'")["source_row"].to_numpy(int)
    result = steelyard.balance(train, "label", enforce=False, exact=exact)
    numbers = [name for name, role in result.report["roles"].items() if role in ("numeric", "integer")]
    rare = train["label"].value_counts().idxmin()
    model = LGBMClassifier(verbose=-1).fit(result.table[numbers], result.table["label"] == rare)
    precision = average_precision_score(test["label"] == rare, model.predict_proba(test[numbers])[:, 1])
    return deleted, result.report["verdict"], precision


def agreement(only: str) -> None:
    columns = "rows deleted", "of the exact search's, also deleted", "verdict", "average precision"
    heading(f"Regions / exact, at {ROWS:,} rows", "table", *columns)
    for name, make in TABLES.items():
        if only in name:
            bounded, exact = (outcome(make(ROWS, 0), make(TEST_ROWS, 1), exact) for exact in (False, True))
            line(
                name,
                f"{len(bounded[0]):,} / {len(exact[0]):,}",
                f"{np.isin(exact[0], bounded[0]).mean():.0%}",
                f"{bounded[1]} / {exact[1]}",
                f"{bounded[2]:.4f} / {exact[2]:.4f}",
            )


def growth(only: str) -> None:
    heading("The default on two Dask workers, 20 columns, 5% rare", "rows", "time", "per row", "peak memory")
    with scratch() as name:
        source = Path(name, "in")
        written = 0
        for millions in (millions for millions in MILLIONS if only in f"{millions} million"):
            while written * FILE_ROWS < millions * 10**6:
                write_table(frame(FILE_ROWS, 20, 0.05, written), source / f"part-{written}.parquet")
                written += 1
            balance = ("balance", source, "-t", "label", "-o", Path(name, "out.parquet"), "--force")
            usage = watched(*STEELYARD, *balance, "--engine", "dask", "--workers", 2)
            per_row = f"{usage.seconds / millions:.1f} µs"
            line(f"{millions} million", f"{usage.seconds:.0f} s", per_row, f"{usage.peak / 1e9:.1f} GB")


def main(tables: Path | None, only: str) -> None:
    agreement(only)
    growth(only)
