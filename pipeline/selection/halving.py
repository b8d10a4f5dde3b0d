"""Successive halving: score all candidates on a few folds, and ever fewer of them on more."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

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
    tournament: Tournament,
    candidates: Sequence[Candidate],
    rounds: Sequence[tuple[int, int]],
    tuning: bool = False,
) -> dict[str, Record]:
    """Play the `rounds`, each given as the folds done by its end and the number of candidates that go on.

    With `tuning`, a candidate counts at its own best threshold if it does better there. Folds in time are
    played from the latest, which is most like the rows to come.
    """
    keys, records = list(tournament.folds)[:: 1 if tournament.data.time is None else -1], dict[str, Record]()
    for folds, survivors in rounds:
        tournament.play(candidates, keys[:folds])
        records |= {one.name: _record(tournament, one.name, tuning) for one in candidates}
        candidates = best_first(candidates, records)[:survivors]
    return records


def best_first(candidates: Sequence[Candidate], records: Mapping[str, Record]) -> list[Candidate]:
    """Sort candidates by their records."""
    return sorted(candidates, key=lambda one: records[one.name].merit, reverse=True)


def _record(tournament: Tournament, name: str, tuning: bool) -> Record:
    """Those that passed every fold come first, then those with most folds, then the best scored.

    Recall breaks ties, as one missed class makes a G-mean 0.
    """
    rows, objective = tournament.scores(name), tournament.scorer.objective.name

    def mean(key: str) -> float | None:
        known = [row[key] for row in rows if row.get(key) is not None]
        return round(float(np.mean(known)), 6) if known else None

    passed, folds, score = all(row["passed"] for row in rows), len(tournament.results[name]), mean(objective)
    scores = [found for found in (score, mean("tuned") if tuning else None) if found is not None]
    signed_score = max((found * METRICS[objective].direction for found in scores), default=-np.inf)
    return Record(passed, folds, score, (passed, folds, signed_score, mean("recall") or 0))
