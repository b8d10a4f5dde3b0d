"""The jobs that keep a person waiting, each against a yardstick that is timed in the same run."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import steelyard
from steelyard._utils.yaml import dump_yaml
from steelyard.io.write import write_table

from .measuring import STEELYARD, command, frame, heading, line, repro, scratch, seconds, watched

Timing = tuple[float, str, float]  # the job's seconds, its yardstick, and the yardstick's seconds
FILE_ROWS = 250_000


def balancing(table: pd.DataFrame, **settings: object) -> float:
    return seconds(partial(steelyard.balance, table, "label", **settings), 3)


def large_table() -> Timing:
    return balancing(frame(2_000_000, 20, 0.05)), "a tenth of the rows", balancing(frame(200_000, 20, 0.05))


def classes(count: int) -> pd.DataFrame:
    """Classes of unequal size whose centres coincide, which is the hardest case for the check."""
    random = np.random.default_rng(0)
    shares = np.linspace(1, 4, count)
    labels = random.choice(count, 40_000, p=shares / shares.sum())
    return pd.DataFrame(random.lognormal(size=(40_000, 10))).assign(label=[f"c{label}" for label in labels])


def many_classes() -> Timing:
    return balancing(classes(400), enforce=False), "40 classes", balancing(classes(40), enforce=False)


def collinear(work: Callable[[pd.DataFrame], object]) -> Timing:
    """256 columns that are mixtures of 16, against 256 independent ones."""
    independent = frame(4000, 256, 0.1)
    mixtures = independent.iloc[:, :16].to_numpy() @ np.random.default_rng(0).normal(size=(16, 256))
    mixed = pd.DataFrame(mixtures, columns=independent.columns[:-1]).assign(label=independent["label"])
    return seconds(partial(work, mixed), 3), "independent columns", seconds(partial(work, independent), 3)


def diff_halves(table: pd.DataFrame) -> object:
    return steelyard.diff(table.iloc[::2], table.iloc[1::2], "label")


def bare_stages(folder: Path) -> float:
    """The first `dvc repro` of a chain of eight stages that only import pandas."""
    stages = {}
    for number in range(8):
        script = f"import pandas; open('{number}.txt', 'w').write('{number}')"
        stages[f"s{number}"] = {"cmd": f'{sys.executable} -c "{script}"', "outs": [f"{number}.txt"]}
        if number:
            stages[f"s{number}"]["deps"] = [f"{number - 1}.txt"]
    command("git", "init", folder)
    command("dvc", "init", folder=folder)
    (folder / "dvc.yaml").write_text(dump_yaml({"stages": stages}))
    return seconds(lambda: command("dvc", "repro", folder=folder), 1)


def pipeline(source: Path) -> Timing:
    with scratch() as name:
        ours = min(repro(source, Path(name, f"ours-{turn}"), "--train") for turn in range(3))
        bare = min(bare_stages(Path(name, f"bare-{turn}")) for turn in range(3))
    return ours, "eight stages that import pandas", bare


def two_workers() -> Timing:
    with scratch() as name:
        for number in range(10_000_000 // FILE_ROWS):
            write_table(frame(FILE_ROWS, 20, 0.01, number), Path(name, "in", f"part-{number}.parquet"))
        balance = (*STEELYARD, "balance", Path(name, "in"), "-t", "label", "-o", Path(name, "out.parquet"))
        two, one = (watched(*balance, "--force", "--engine", "dask", "--workers", n).seconds for n in (2, 1))
    return two, "one worker", one


def main(tables: Path | None, only: str) -> None:
    jobs: dict[str, Callable[[], Timing]] = {
        "default, 2,000,000 x 20, 5% rare": large_table,
        "400 classes, 40,000 x 10": many_classes,
        "256 collinear columns, `balance`": partial(collinear, partial(steelyard.balance, target="label")),
        "256 collinear columns, `diff`": partial(collinear, diff_halves),
        "ten million rows on two Dask workers": two_workers,
    }
    if tables:
        telco = tables.absolute() / "business" / "telco-churn.csv"
        jobs["`dvc repro` with train, telco-churn"] = partial(pipeline, telco)
    heading("Waiting", "job", "time", "yardstick", "its time", "ratio")
    for name, job in jobs.items():
        if only in name:
            ours, yardstick, theirs = job()
            line(name, f"{ours:.3g} s", yardstick, f"{theirs:.3g} s", f"{ours / theirs:.2f}")
