"""Successive halving: score all candidates on a few folds, and ever fewer of them on more."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._utils import progress
from ..modeling.metric_names import METRICS
from .candidates import Candidate
from .tournament import Tournament


class Record(NamedTuple):
    """How a candidate has done so far."""

    passed: bool  # the check, in every fold
    folds: int
    score: float | None
    merit: tuple[bool, int, float, float]  # sorts the best last


def successive_halving(
    tournament: Tournament, candidates: Sequence[Candidate], rounds: Sequence[tuple[int, int]]
) -> dict[str, Record]:
    """Play the `rounds`, each given as the folds done by its end and the number of candidates that go on."""
    keys, done, records = list(tournament.folds), 0, dict[str, Record]()
    for folds, survivors in progress.track(iter(rounds), len(rounds), "Choosing a method"):
        tournament.play(candidates, keys[done:folds])
        records |= {one.name: _record(tournament, one.name) for one in candidates}
        candidates, done = (
            sorted(candidates, key=lambda one: records[one.name].merit, reverse=True)[:survivors],
            folds,
        )
    return records


def _record(tournament: Tournament, name: str) -> Record:
    """Those that passed every fold come first, then those with most folds, then the best scored.

    Recall breaks ties, as one missed class makes a G-mean 0.
    """
    rows, objective = tournament.scores(name), tournament.scorer.objective.name

    def mean(key: str) -> float | None:
        known = [row[key] for row in rows if row.get(key) is not None]
        return round(float(np.mean(known)), 6) if known else None

    passed, folds, score = all(row["passed"] for row in rows), len(tournament.results[name]), mean(objective)
    signed_score = -np.inf if score is None else score * METRICS[objective].direction
    return Record(passed, folds, score, (passed, folds, signed_score, mean("recall") or 0))
