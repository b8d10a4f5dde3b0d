"""The rules and undersamplers against imbalanced-learn's, on 30 columns with 5% minority."""

from functools import partial
from pathlib import Path
from typing import Any

from imblearn import under_sampling as under

import steelyard

from .measuring import PLAIN, arrays, races, seconds

CLEAN = PLAIN | {"method": "none", "overlap": "before", "max_deleted": 1}
THIN = PLAIN | {"method": "none", "undersample": 1}
# Each with its rows: 50,000, or about the most that the peer finishes in a minute.
JOBS: dict[str, tuple[dict[str, Any], Any, int]] = {
    "renn": (CLEAN, under.RepeatedEditedNearestNeighbours(n_jobs=-1), 50_000),
    "allknn": (CLEAN, under.AllKNN(n_jobs=-1), 50_000),
    "ncr": (CLEAN, under.NeighbourhoodCleaningRule(n_jobs=-1), 50_000),
    "oss": (CLEAN, under.OneSidedSelection(n_jobs=-1, random_state=0), 50_000),
    "cnn": (CLEAN, under.CondensedNearestNeighbour(n_jobs=-1, random_state=0), 10_000),
    "near-miss": (THIN, under.NearMiss(n_jobs=-1), 50_000),
    "cluster-centroids": (THIN, under.ClusterCentroids(voting="hard", random_state=0), 50_000),
    "hardness": (THIN, under.InstanceHardnessThreshold(n_jobs=-1, random_state=0), 35_000),
}


def race(name: str) -> tuple[float, str, float]:
    settings, peer, rows = JOBS[name]
    x, y = arrays(rows, 30, 0.05)
    ours = steelyard.Balancer(**settings, **{"rule" if settings is CLEAN else "undersampler": name})
    return (
        seconds(lambda: ours.fit_resample(x, y)),
        type(peer).__name__,
        seconds(lambda: peer.fit_resample(x, y), 3),
    )


def main(tables: Path | None, only: str) -> None:
    races(
        "Rules and undersamplers",
        [(f"{name}, {job[2]:,} rows", partial(race, name)) for name, job in JOBS.items()],
        only,
    )
