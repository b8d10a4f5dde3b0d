"""Each oversampler and cleaner against the library that has it, on 100,000 x 30 with 2% minority."""

import logging
from functools import partial
from pathlib import Path
from typing import Any

import smote_variants
from imblearn import over_sampling as over
from imblearn import under_sampling as under

import steelyard
from steelyard._utils.threads import cores

from .measuring import PLAIN, arrays, races, seconds

CLEAN = {"method": "none", "overlap": "before", "max_deleted": 1}
JOBS: dict[str, tuple[dict[str, Any], Any]] = {
    "smote": ({}, over.SMOTE()),
    "borderline-smote": ({}, over.BorderlineSMOTE()),
    "adasyn": ({}, over.ADASYN()),
    "svm-smote": ({}, over.SVMSMOTE()),
    "kmeans-smote": ({}, over.KMeansSMOTE(cluster_balance_threshold=0.02)),  # its default finds no cluster
    "prowsyn": ({}, smote_variants.ProWSyn(n_jobs=cores())),
    "random-smote": ({}, smote_variants.Random_SMOTE(n_jobs=cores())),
    "polynomial-fit-smote": ({}, smote_variants.polynom_fit_SMOTE_star()),
    "kernel": ({}, over.RandomOverSampler(shrinkage=1)),
    "duplicate": ({}, over.RandomOverSampler()),
    "tomek": ({**CLEAN, "rule": "tomek"}, under.TomekLinks(n_jobs=-1)),
    "enn": ({**CLEAN, "rule": "enn"}, under.EditedNearestNeighbours(n_jobs=-1)),
}
FEWER = {"prowsyn": 25_000}  # at 100,000 rows, smote_variants asks for 56 GB


def race(name: str) -> tuple[float, str, float]:
    x, y = arrays(FEWER.get(name, 100_000), 30, 0.02)
    settings, peer = JOBS[name]
    ours = steelyard.Balancer(**{"method": name, **PLAIN, **settings})
    theirs = peer.sample if hasattr(peer, "sample") else peer.fit_resample
    return (
        seconds(lambda: ours.fit_resample(x, y), 25),
        type(peer).__name__,
        seconds(lambda: theirs(x, y), 25),
    )


def main(tables: Path | None, only: str) -> None:
    logging.getLogger("smote_variants").setLevel(logging.ERROR)
    sizes = {name: f", {rows:,} rows" for name, rows in FEWER.items()}
    jobs = [(name + sizes.get(name, ""), partial(race, name)) for name in JOBS]
    races("Methods", jobs, only)
