"""Each feature through Python, the command line and `dvc repro`, on a small and a large table of orders."""

import shutil
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

import steelyard
from steelyard.io.write import write_table

from .measuring import STEELYARD, command, heading, line, repro, scratch, seconds

SIZES = 2000, 200_000
BOOSTED = {"model": "lightgbm", "metric": "cost:20", "time": "day"}
TRAINED = "--train --model lightgbm --threshold cost:20 --time day -S validation_size=0.1"
RELEASE = "trained/artifacts/release"
MODEL = "trained/artifacts/train"

# Each feature's call in Python, its command, and the options of `init` that put it in a pipeline.
FEATURES: dict[str, tuple[Callable[[], object] | None, str | None, str | None]] = {
    "balance, with rules and the check": (
        lambda: steelyard.balance("old.csv", "label"),
        "balance old.csv -t label -o out.parquet --force",
        None,
    ),
    "with a split by group and the report": (
        lambda: steelyard.balance("old.csv", "label", test_size=0.25).save_report("report.html"),
        "balance old.csv -t label -o split.parquet --test-size 0.25 --report report.html --force",
        "",
    ),
    "`method: auto`": (
        lambda: steelyard.balance("old.csv", "label", method="auto"),
        "balance old.csv -t label -o out.parquet --method auto --force",
        "-S method=auto",
    ),
    "`check` of another table": (None, "check old.csv out.parquet -t label", None),
    "`compare` with LightGBM, a cost and time order": (
        lambda: steelyard.compare("old.csv", "label", **BOOSTED),
        "compare old.csv -t label " + " ".join(f"--{name} {value}" for name, value in BOOSTED.items()),
        None,
    ),
    "balance, fit LightGBM and calibrate": (lambda: classifier(), None, TRAINED),
    "`matrices`, fit and `calibrate`": (lambda: own_stage(), None, None),
    "`apply`": (
        lambda: steelyard.load_release(RELEASE).apply("new.csv"),
        f"apply {RELEASE} new.csv -o ready.parquet --force",
        None,
    ),
    "`predict`": (
        lambda: steelyard.load_model(MODEL).predict_table("new.csv"),
        f"predict {MODEL} new.csv -o said.csv --force",
        None,
    ),
    "`diff`, or a reference": (
        lambda: steelyard.diff("new.csv", "old.csv", "label"),
        "diff new.csv old.csv -t label",
        "--reference ../new.csv",
    ),
}


def orders(rows: int, seed: int) -> pd.DataFrame:
    """IDs, recurring customers, days, categories, missing values, a product and a sum. About 4% are fraud."""
    random = np.random.default_rng(seed)
    price = random.lognormal(3, 1, rows).round(2)
    units = random.geometric(0.4, rows)
    channel = random.choice(["web", "shop", "phone"], rows)
    age = random.integers(18, 90, rows)
    postage = np.where(channel == "shop", 0, random.choice([2.95, 4.95, 9.95], rows))
    risk = 1 / (1 + np.exp(4.2 - (np.log(price) - 3) - (channel == "phone") + (age - 50) / 40))
    table = {
        "order_id": [f"A{seed}-{number}" for number in range(rows)],
        "customer_id": random.integers(rows // 5, size=rows),
        "day": (np.datetime64("2024-01-01") + np.sort(random.integers(365, size=rows))).astype(str),
        "channel": channel,
        "region": np.char.add("R", (random.zipf(1.5, rows) % 40).astype(str)),
        "age": age,
        "price": price,
        "units": units,
        "postage": postage,
        "goods": (price * units).round(2),
        "total": (price * units + postage).round(2),
        "rating": np.where(random.random(rows) < 0.3, np.nan, random.integers(1, 6, rows)),
        **{f"score_{number}": random.normal(size=rows).round(3) for number in range(6)},
    }
    return pd.DataFrame(table).assign(label=(random.random(rows) < risk).astype(int))


def classifier() -> None:
    table = pd.read_csv("old.csv", dtype=dict.fromkeys(("channel", "region"), "category")).iloc[:, 3:]
    model = steelyard.BalancedClassifier(LGBMClassifier(verbose=-1), threshold="cost:20")
    model.fit(table.drop(columns="label"), table["label"])


def own_stage() -> None:
    data = steelyard.load_release(RELEASE).matrices("lightgbm")
    data.calibrate(LGBMClassifier(verbose=-1).fit(data.train.X, data.train.y), "cost:20")


def pipeline(options: str, folder: Path) -> float:
    shutil.rmtree(folder, ignore_errors=True)
    return repro(Path("old.csv"), folder, *options.split())


def main(tables: Path | None, only: str) -> None:
    found: dict[str, list[list[float | None]]] = {name: [] for name in FEATURES if only in name}
    for rows in SIZES:
        with scratch() as folder, chdir(folder):
            for seed, name in enumerate(("old.csv", "new.csv")):
                write_table(orders(rows, seed), Path(name))
            command(*STEELYARD, "balance", "old.csv", "-t", "label", "-o", "out.parquet")
            trained = pipeline(TRAINED, Path("trained"))
            for name, times in found.items():
                call, words, options = FEATURES[name]
                python = call and seconds(call, 3)
                shell = words and seconds(partial(command, *STEELYARD, *words.split()), 2)
                stages = (
                    trained
                    if options == TRAINED
                    else None
                    if options is None
                    else pipeline(options, Path("repo"))
                )
                times.append([python, shell, stages])
    heading(f"Seconds at {SIZES[0]:,} / {SIZES[1]:,} rows", "feature", "Python", "command", "`dvc repro`")
    for name, times in found.items():
        line(
            name,
            *(f"{small:.2g} / {large:.3g}" if small else "" for small, large in zip(*times, strict=True)),
        )
