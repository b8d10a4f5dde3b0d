"""The main jobs against their fastest peers."""

import json
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE, SMOTENC
from sklearn.neighbors import NearestNeighbors

import steelyard
from steelyard.io.write import write_table
from steelyard.neighbors.search import nearest
from steelyard.preprocessing.rows import Points

from . import peer
from .measuring import PLAIN, STEELYARD, Race, arrays, command, frame, races, repro, scratch, seconds


def _faiss(x: np.ndarray) -> float:
    import faiss

    return seconds(lambda: faiss.knn(x, x, 6), 2)


def neighbours(columns: int) -> tuple[float, str, float]:
    x = arrays(50_000, columns, 0)[0]
    points = Points(x, np.empty((len(x), 0), np.int32))
    # In a process of its own: once faiss is loaded, scikit-learn's searches take twice as long.
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:
        by_faiss = apart.submit(_faiss, x.astype(np.float32)).result()
    peers = {
        "scikit-learn": seconds(lambda: NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(x).kneighbors(), 2),
        "faiss": by_faiss,
    }
    best = min(peers, key=peers.__getitem__)
    return seconds(lambda: nearest(points, points, 5, np.arange(len(x)))), best, peers[best]


def overlap(minority: float) -> tuple[float, str, float]:
    table = frame(200_000, 30, minority)
    found = []

    def on_all_pairs() -> None:
        x = table.drop(columns="label").to_numpy()
        y = table["label"].to_numpy()
        x = (x - x.min(axis=0)) / np.ptp(x, axis=0)
        near = NearestNeighbors(n_neighbors=5, n_jobs=-1).fit(x).kneighbors(return_distance=False)
        rows = np.flatnonzero((y[near] != y[:, None]).all(axis=1))
        centres = np.stack([x[y == label].mean(axis=0) for label in (0, 1)])[y[rows]]
        own = ((x[rows] - centres) ** 2).sum(axis=1)
        theirs = ((x[near[rows]] - centres[:, None]) ** 2).sum(axis=2)
        found.append(rows[~(own[:, None] < theirs).any(axis=1)].tolist())

    ours = partial(
        steelyard.balance, table, "label", method="none", restore=False, enforce=False, max_deleted=1
    )
    times = seconds(ours), "the rule on scikit-learn", seconds(on_all_pairs)
    assert found[0] == ours().lineage.query("status == 'deleted'")["source_row"].tolist()
    return times


def smote(minority: float, container: str) -> tuple[float, str, float]:
    x, y = arrays(1_000_000, 30, minority)
    if container == "array":
        ours = seconds(lambda: steelyard.Balancer(method="smote", **PLAIN).fit_resample(x, y))
        return ours, "SMOTE", seconds(lambda: SMOTE().fit_resample(x, y))
    table = frame(1_000_000, 30, minority)
    features = table.drop(columns="label")
    ours = seconds(lambda: steelyard.balance(table, "label", method="smote", **PLAIN))
    return ours, "SMOTE", seconds(lambda: SMOTE().fit_resample(features, table["label"]))


def smote_on_fars(tables: Path) -> tuple[float, str, float]:
    table = pd.read_parquet(tables / "fars.parquet")
    x = table.drop(columns="label")
    theirs = SMOTENC(list(x.select_dtypes(exclude="number")))
    ours = seconds(lambda: steelyard.balance(table, "label", method="smote", **PLAIN))
    return ours, "SMOTENC", seconds(lambda: theirs.fit_resample(x, table["label"]))


def whole_command(source: Path | None) -> tuple[float, str, float]:
    with scratch() as name:
        output = Path(name, "out.csv")
        if source is None:
            write_table(frame(200_000, 30, 0.01), source := Path(name, "in.csv"))
        ours = seconds(lambda: command(*STEELYARD, "balance", source, "-t", "label", "-o", output, "--force"))
        return (
            ours,
            "the script",
            seconds(lambda: command(sys.executable, peer.__file__, source, output, *peer.STEPS)),
        )


def pipelines() -> tuple[float, str, float]:
    with scratch() as name:
        write_table(frame(200_000, 30, 0.01), source := Path(name, "in.csv"))
        ours = [repro(source, Path(name, f"ours-{turn}"), "-S", "test_size=0") for turn in range(3)]
        folder = Path(name, "theirs")
        stages = {}
        before = "in.csv"
        command("git", "init", folder)
        shutil.copy(source, folder)
        for step in peer.STEPS:
            after = f"{step}.parquet"
            stages[step] = {
                "cmd": f"python peer.py {before} {after} {step}",
                "deps": [before],
                "outs": [after],
            }
            before = after
        shutil.copy(peer.__file__, folder)
        command("dvc", "init", folder=folder)
        (folder / "dvc.yaml").write_text(json.dumps({"stages": stages}))
        return (
            min(ours),
            "the script's steps as stages",
            seconds(lambda: command("dvc", "repro", folder=folder), 1),
        )


def main(tables: Path | None, only: str) -> None:
    jobs: list[tuple[str, Race]] = [
        *((f"5 nearest, 50,000 x {n}", partial(neighbours, n)) for n in (10, 30, 200)),
        ("overlap deletion, 200,000 x 30, 1%", partial(overlap, 0.01)),
        ("overlap deletion, 200,000 x 30, 20%", partial(overlap, 0.2)),
        *(
            (f"plain smote, 1,000,000 x 30 {container}, {share:.0%}", partial(smote, share, container))
            for share in (0.05, 0.01)
            for container in ("array", "DataFrame")
        ),
        ("`steelyard balance`, CSV, 200,000 x 30, 1%", partial(whole_command, None)),
        ("`dvc repro` to release, 200,000 x 30, 1%", pipelines),
    ]
    if tables:
        jobs.append(("plain smote, fars", partial(smote_on_fars, tables)))
        jobs.append(("`steelyard balance`, pima", partial(whole_command, tables / "pima.csv")))
    races("Main jobs", jobs, only)
