"""`steelyard.diff` against Evidently: false alarms, planted faults, and time."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import steelyard

from .measuring import heading, line, races, seconds


def ours(old: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    return steelyard.diff(old, new, "label").drifted


def evidently(old: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """The columns that fail in Evidently's drift preset, with its own choice of tests and thresholds."""
    from evidently import Report
    from evidently.presets import DataDriftPreset

    tests = Report([DataDriftPreset()], include_tests=True).run(new, old).dict()["tests"]
    named = ((test["metric_config"]["params"].get("column"), test["status"].value) for test in tests)
    return [column for column, status in named if column and status == "FAIL"]


def halves(table: pd.DataFrame, random: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    table = table.sample(frac=1, random_state=random).reset_index(drop=True)
    return table[: len(table) // 2], table[len(table) // 2 :]


def faults(
    old: pd.DataFrame, new: pd.DataFrame, random: np.random.Generator
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Each kind of fault in a random column that can have it: the kind, the column and both tables."""
    features = old.drop(columns="label")
    varied = [name for name in features if features[name].value_counts(normalize=True).max() < 0.9]
    numbers = [
        name for name in features.select_dtypes("number") if name in varied and old[name].nunique() > 2
    ]
    words = list(features.select_dtypes(exclude=["number", "bool"]))

    def pick(names: list[str]) -> str:
        return names[random.integers(len(names))]

    name = pick(list(features))
    yield "a third missing", name, old, new.assign(**{name: new[name].mask(random.random(len(new)) < 1 / 3)})
    if varied:
        name = pick(varied)
        yield "one value", name, old, new.assign(**{name: old[name].mode()[0]})
    if numbers:
        name = pick(numbers)
        yield "unit", name, old, new.assign(**{name: new[name] * random.choice([1 / 24, 2.54, 100])})
    if words:
        name = pick(words)
        changed = new[name].mask(random.random(len(new)) < 0.1, "something new")
        yield "new category", name, old, new.assign(**{name: changed})
    if len(numbers) > 1:  # a total whose distribution stays, but which no longer belongs to its row
        parts = list(random.choice(numbers, 2, replace=False))
        total = random.permutation(new[parts].sum(axis=1, skipna=False))
        yield (
            "broken rule",
            "sum",
            old.assign(sum=old[parts].sum(axis=1, skipna=False)),
            new.assign(sum=total),
        )
    counts = old["label"].value_counts()
    rare = new["label"] == counts.idxmin()
    wanted = min(3 * counts.min() / len(old), 0.9)
    drawn = [
        new[part].sample(round(share * len(new)), replace=True, random_state=random)
        for part, share in ((rare, wanted), (~rare, 1 - wanted))
        if part.any()
    ]
    yield "class rate tripled", "label", old, pd.concat(drawn, ignore_index=True)


def accuracy(tables: Path, only: str) -> None:
    """`--only ours` leaves Evidently out, and repeats each trial ten times instead."""
    tools = {"Steelyard": ours} if only == "ours" else {"Steelyard": ours, "Evidently": evidently}
    repeats, found = 10 if only == "ours" else 1, defaultdict(list)
    for path in sorted(tables.rglob("*.csv")):
        table = pd.read_csv(path)
        for seed in range(repeats):
            random = np.random.default_rng([seed, len(table)])
            old, new = halves(table, random)
            for tool, run in tools.items():
                found["false alarm on random halves", tool].append(bool(run(old, new)))
            for kind, column, *pair in faults(old, new, random):
                for tool, run in tools.items():
                    hit = column in run(*pair)
                    found[f"caught: {kind}", tool].append(hit)
                    found["caught: all", tool].append(hit)
    heading("Drift: hits and false alarms", "trial", "trials", *tools)
    for trial in sorted({trial for trial, _ in found}, reverse=True):
        line(trial, len(found[trial, "Steelyard"]), *(f"{np.mean(found[trial, tool]):.1%}" for tool in tools))


def mixed_table(rows: int, seed: int) -> pd.DataFrame:
    """Twelve log-normal columns, three counts, four text columns and a label."""
    random = np.random.default_rng(seed)
    columns = {f"amount{n}": random.lognormal(size=rows).round(2) for n in range(12)}
    columns |= {f"count{n}": random.poisson(3 + n, rows) for n in range(3)}
    columns |= {f"kind{n}": random.choice(list("abcdefghijkl"[: 3 * n + 3]), rows) for n in range(4)}
    return pd.DataFrame(columns).assign(label=(random.random(rows) < 0.05).astype(int))


def race(rows: int) -> tuple[float, str, float]:
    pair = mixed_table(rows, 0), mixed_table(rows, 1)
    return seconds(lambda: ours(*pair)), "Evidently", seconds(lambda: evidently(*pair))


def main(tables: Path, only: str) -> None:
    if only in ("", "ours", "accuracy"):
        accuracy(tables, only)
    jobs = [(f"diff, {rows:,} x 20", lambda rows=rows: race(rows)) for rows in (10_000, 1_000_000)]
    races("Drift: time", jobs, only)
