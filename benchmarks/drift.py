"""`steelyard.diff` against Evidently: false alarms, planted faults, real tables in order, and time."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import steelyard

from . import drift_tables as tables
from .drift_faults import faults
from .drift_tables import Pair
from .measuring import heading, line, races, seconds

os.environ["DO_NOT_TRACK"] = "1"  # turns off Evidently's telemetry
os.environ["EVIDENTLY_DISABLE_TELEMETRY"] = "1"

GENERATED = 20  # pairs of each generated kind, in each round
ROUNDS = 8  # of false alarms without Evidently. With it, there is one
SEED = 2

Tool = Callable[[pd.DataFrame, pd.DataFrame, str | None], list[str]]


def ours(old: pd.DataFrame, new: pd.DataFrame, target: str | None = "label") -> list[str]:
    return steelyard.diff(old, new, target).drifted


def evidently(old: pd.DataFrame, new: pd.DataFrame, target: str | None = None) -> list[str]:
    """The columns that fail in Evidently's drift preset, with its own choice of tests and thresholds."""
    from evidently import Report
    from evidently.presets import DataDriftPreset

    tests = Report([DataDriftPreset()], include_tests=True).run(new, old).dict()["tests"]
    named = ((test["metric_config"]["params"].get("column"), test["status"].value) for test in tests)
    return [column for column, status in named if column and status == "FAIL"]


def sound_pairs(folder: Path, round_: int) -> Iterator[tuple[str, Pair, np.random.Generator]]:
    """Pairs of tables between which nothing has drifted, each with its kind."""

    def generator(*key: int) -> np.random.Generator:
        return np.random.default_rng([SEED, round_, *key])

    for number, table in enumerate(tables.public_tables(folder)):
        yield (
            "random halves of public tables",
            tables.halves(table, generator(0, number)),
            generator(1, number),
        )
        yield "public tables, appended to", tables.appended(table, generator(2, number)), generator(3, number)
    for number, (package, name, subject, target) in enumerate(tables.GROUPED):
        pair = tables.other_subjects(tables.rdataset(package, name), subject, target, generator(4, number))
        yield "public panels, other subjects", pair, generator(5, number)
    makers = {
        "generated payments, appended to": tables.generated_appended,
        "generated visits, other patients": tables.visits,
        "generated calendars, the next month": tables.calendar,
    }
    for position, (kind, make) in enumerate(makers.items(), 6):
        for number in range(GENERATED):
            yield kind, make(generator(position, number)), generator(position, number, 1)


def false_alarms(folder: Path, tools: dict[str, Tool], rounds: int) -> None:
    """Evidently is given the new rows alone, and no names of subjects or dates, as a careful user would."""
    alarms = defaultdict(list)
    for round_ in range(rounds):
        for kind, pair, _ in sound_pairs(folder, round_):
            for name, tool in tools.items():
                alarms[kind, name].append(bool(tool(*inputs(pair, pair.batch, name), pair.target)))
    show("Drift: false alarms", "sound data", alarms, tools)


def hits(folder: Path, tools: dict[str, Tool], rounds: int) -> None:
    by_fault = defaultdict(list)
    by_data = defaultdict(list)
    for round_ in range(rounds):
        for kind, pair, random in sound_pairs(folder, round_):
            for fault in faults(pair, random, not_features(pair)):
                for name, tool in tools.items():
                    hit = is_caught(tool, pair, fault.batch, fault.column, name)
                    for found, key in ((by_fault, fault.kind), (by_fault, "every fault"), (by_data, kind)):
                        found[key, name].append(hit)
    show("Drift: faults caught", "fault", dict(sorted(by_fault.items())), tools)
    show("Drift: faults caught, by kind of table", "table", by_data, tools)


def is_caught(tool: Tool, pair: Pair, batch: pd.DataFrame, column: str, name: str) -> bool:
    old, new = inputs(pair, batch, name)
    if name == "Steelyard":
        return column in tool(old, new, pair.target)
    try:  # it judges each column alone, so the others can be spared
        return column in tool(old[[column]], new[[column]], None)
    except ZeroDivisionError:  # it has left the column out
        return False
    except (ValueError, TypeError):  # it stops at an empty column or at stray text, which is an alarm too
        return True


def not_features(pair: Pair) -> list[str]:
    """The columns that name a subject or a date."""
    subjects = [subject for _, _, subject, _ in tables.GROUPED]
    return [name for name in ("date", "patient_id", "patient", "x7", *subjects) if name in pair.old]


def inputs(pair: Pair, batch: pd.DataFrame, tool: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    if tool == "Steelyard":
        return pair.with_batch(batch)
    return pair.old.drop(columns=not_features(pair)), batch.drop(columns=not_features(pair))


def show(title: str, subject: str, found: dict[tuple[str, str], list[bool]], tools: dict[str, Tool]) -> None:
    heading(title, subject, "trials", *tools)
    for key in dict.fromkeys(key for key, _ in found):
        line(key, len(found[key, "Steelyard"]), *(f"{np.mean(found[key, name]):.1%}" for name in tools))


def real_order() -> None:
    """List every alarm on real tables in order of time, and count the faults caught in their last rows."""
    heading("Drift: alarms on real tables in order of time", "table", "up to", "column", "finding")
    batches = []
    caught = defaultdict(list)
    for number, (name, end, pair) in enumerate(tables.real_order()):
        found = steelyard.diff(*pair.with_batch(pair.batch), pair.target)
        batches.append(bool(found.drifted))
        for finding in found.report["findings"]:
            line(name, f"{end:.0%}", finding["column"], finding["message"])
        left_out = [*found.drifted, *(item["column"] for item in found.report["not_judged"])]
        for fault in faults(pair, np.random.default_rng(number), left_out) if end == 1 else ():
            hit = fault.column in ours(*pair.with_batch(fault.batch), pair.target)
            caught[fault.kind, "Steelyard"].append(hit)
            caught["every fault", "Steelyard"].append(hit)
    print(f"\n{sum(batches)} of {len(batches)} batches have an alarm.")
    show(
        "Drift: faults caught in each table's last batch",
        "fault",
        dict(sorted(caught.items())),
        {"Steelyard": ours},
    )


def mixed_table(rows: int, seed: int) -> pd.DataFrame:
    """Twelve log-normal columns, three counts, four text columns and a label."""
    random = np.random.default_rng(seed)
    columns = {f"amount{n}": random.lognormal(size=rows).round(2) for n in range(12)}
    columns |= {f"count{n}": random.poisson(3 + n, rows) for n in range(3)}
    columns |= {f"kind{n}": random.choice(list("abcdefghijkl"[: 3 * n + 3]), rows) for n in range(4)}
    return pd.DataFrame(columns).assign(label=(random.random(rows) < 0.05).astype(int))


def race(rows: int, appended: bool) -> tuple[float, str, float]:
    old = mixed_table(rows, 0)
    new = (
        pd.concat([old, mixed_table(rows // 20, 1)], ignore_index=True) if appended else mixed_table(rows, 1)
    )
    return seconds(lambda: ours(old, new)), "Evidently", seconds(lambda: evidently(old, new))


def main(folder: Path, only: str) -> None:
    """Choose `ours` (false alarms), `peer` (faults too, beside Evidently), `order`, or a job to time."""
    if only in ("", "ours"):
        false_alarms(folder, {"Steelyard": ours}, ROUNDS)
    if only in ("", "peer"):
        tools: dict[str, Tool] = {"Steelyard": ours, "Evidently": evidently}
        false_alarms(folder, tools, 1)
        hits(folder, tools, 1)
    if only in ("", "order"):
        real_order()
    jobs = [
        (f"diff, {rows:,} x 20, {what}", lambda rows=rows, appended=appended: race(rows, appended))
        for rows in (10_000, 1_000_000)
        for what, appended in (("all rows new", False), ("5% appended", True))
    ]
    if only not in ("ours", "peer", "order"):
        races("Drift: time", jobs, only)
