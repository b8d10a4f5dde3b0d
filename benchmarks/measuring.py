"""Clocks, memory gauges, generated tables and Markdown output for the suites."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import psutil

STEELYARD = (sys.executable, "-m", "steelyard")
ENVIRONMENT = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
PLAIN = {"overlap": "off", "restore": False, "enforce": False}
PATIENCE = 8  # seconds spent on repeats


def seconds(work: Callable[[], object], repeats: int = 7) -> float:
    """The best of several runs. A slow job runs once."""
    times: list[float] = []
    while len(times) < repeats and sum(times) < PATIENCE:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        del result
    return min(times)


def command(*words: object, folder: Path | None = None, **variables: str) -> None:
    environment = os.environ | ENVIRONMENT | variables
    subprocess.run(list(map(str, words)), cwd=folder, env=environment, check=True, capture_output=True)


def repro(source: Path, folder: Path, *options: str, **variables: str) -> float:
    """Set up a pipeline for a table in a new repository, and time its first `dvc repro`."""
    command("git", "init", folder)
    shutil.copy(source, folder)
    command(*STEELYARD, "init", source.name, "-t", "label", *options, folder=folder, **variables)
    return seconds(lambda: command("dvc", "repro", folder=folder, **variables), 1)


class Usage(NamedTuple):
    seconds: float
    peak: int  # resident bytes of the process and its children together


def watched(*words: object) -> Usage:
    start = time.perf_counter()
    peak = 0
    with psutil.Popen(list(map(str, words)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, list(map(str, words)))
    return Usage(time.perf_counter() - start, peak)


def scratch() -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix="steelyard-bench-")


def arrays(rows: int, columns: int, minority: float, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Two overlapping normal classes, two deviations apart, shuffled. No column is redundant."""
    random = np.random.default_rng(seed)
    y = (random.permutation(rows) < round(rows * minority)).astype(np.int64)
    x = random.standard_normal((rows, columns))
    x[y == 1] += 2 / np.sqrt(columns)
    return x, y


def frame(rows: int, columns: int, minority: float, seed: int = 0) -> pd.DataFrame:
    x, y = arrays(rows, columns, minority, seed)
    return pd.DataFrame(x, columns=[f"x{n}" for n in range(columns)]).assign(label=y)


def heading(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    line(*columns)
    print("|" + "---|" * len(columns))


def line(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


Race = Callable[[], tuple[float, str, float]]  # our seconds, the peer's name, its seconds


def races(title: str, jobs: Sequence[tuple[str, Race]], only: str) -> None:
    heading(title, "job", "Steelyard", "peer", "peer's time", "ratio")
    for name, race in jobs:
        if only in name:
            ours, peer, theirs = race()
            line(name, f"{ours:.3g} s", peer, f"{theirs:.3g} s", f"{theirs / ours:.1f}x")
