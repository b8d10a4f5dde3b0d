"""Cross-validate candidates, with scaling, cleaning and oversampling inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from .._utils import threads
from .._utils.arrays import Positions
from ..checks.leakage import leak_notes
from ..errors import DataError, SettingsError
from ..modeling.folds import FoldData
from ..modeling.metric_names import METRICS
from ..modeling.models import ModelSpec
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import MIN_TRAINING_ROWS
from ..steps.run import Run
from ..validation.validated import Validated
from .candidates import BASELINES, Candidate, all_candidates
from .halving import best_first, successive_halving
from .tournament import Tournament

ENOUGH_ROWS = 500  # of the smallest class, or all that it has, are scored before any candidate is dropped
FINALISTS = 3


@dataclass(frozen=True)
class CrossValidation:
    """Every candidate's scores in the folds that it ran."""

    tournament: Tournament
    candidates: Sequence[Candidate]
    scores: pd.DataFrame  # a line per candidate, model, repeat and fold: `passed`, `error` and each score
    folds: int
    notes: tuple[str, ...]


def cross_validate(run: Run) -> CrossValidation:
    """Score every candidate on a run's table. Test rows take no part, so they can still score the winner."""
    settings = run.settings
    if settings.run.engine != "local":
        raise SettingsError("compare fits models in memory. Use the local engine, on a sample if need be.")
    for model in settings.compare.models:  # so that a wrong one is refused before the table is read
        ModelSpec.of(model)
    with threads.limit(settings.run.threads):
        data, notes = run.data, list(run.data.notes)
        if settings.split.test_size and (tested := run.split.held_out).any():
            data = data.without(tested)
            notes.append(f"The {tested.sum():,} test rows of the split take no part.")
        if data.time is not None:
            settings = settings.changed(repeats=1)
            notes.append(
                f"Folds go forward in {data.time!r}: each is scored on rows after its training rows."
            )
        folds = _fold_count(data, Relations(data).splitter().units, settings.compare.folds, notes)
        tournament = Tournament(data, folds, settings, True)
        candidates = all_candidates(settings, data.counts)
        if not tournament.folds:
            raise DataError(
                f"No fold of {data.name} has two training rows of each class. It needs more rows."
            )
        whole = FoldData(data).run
        notes += leak_notes(whole.dataset, whole.transform)
        if settings.compare.grid:
            tournament.play(candidates, [*tournament.folds, None])
        else:
            _drop_early(tournament, [one for one in candidates if one.kind == "sampled"])
        if any(len(tournament.results[one.name]) < len(tournament.folds) for one in candidates):
            notes.append(
                "Candidates that trailed were dropped after fewer folds, so their figures are rougher. "
                "Those in a grid run every fold."
            )
        known = pd.DataFrame([row for candidate in candidates for row in tournament.scores(candidate.name)])
    if "tuned" not in known or known[tournament.scorer.objective.name].isna().all():
        raise DataError(f"No fold of {data.name} has test rows of two classes. It needs more rows or groups.")
    names = [name for name in (*METRICS, "tuned") if name in known]
    scores = known[["candidate", "model", "repeat", "fold", "passed", "error", *names]]
    return CrossValidation(
        tournament, candidates, scores.astype(dict.fromkeys(names, float)), folds, tuple(notes)
    )


def _drop_early(tournament: Tournament, candidates: Sequence[Candidate]) -> None:
    """Run every fold only for the baselines, and for the leader of a successive halving.

    If the leader then fails the check, the next one that has passed so far takes its place.
    """
    everything, repeat = [*tournament.folds, None], sum(key[0] == 0 for key in tournament.folds)
    first = min(max(ceil(ENOUGH_ROWS * repeat / tournament.data.counts.min()), 2), repeat)
    tournament.play(BASELINES, everything)
    rounds = [(first, FINALISTS), (first * 5 // 2, 1)]
    records = successive_halving(tournament, candidates, rounds, tuning=True)
    for leader in (one for one in best_first(candidates, records) if records[one.name].passed):
        tournament.play([leader], everything)
        if all(result.passed for result in tournament.results[leader.name].values()):
            return


def _fold_count(data: Validated, groups: Positions | None, wanted: int, notes: list[str]) -> int:
    """The number of folds that was asked for, or fewer if the smallest class cannot fill them."""
    rows = data.counts
    units, word = rows, "row"
    if groups is not None:
        units = np.array([len(np.unique(groups[data.labels == c])) for c in range(len(rows))])
        word = "group" if data.named("group") else "different row"
    for sizes, unit, least in ((rows, "row", MIN_TRAINING_ROWS + 1), (units, word, 2)):
        if (size := int(sizes.min())) < least:
            raise DataError(
                f"In {data.name}, class {data.classes[sizes.argmin()]!r} has {size} "
                f"{unit}{'s' * (size != 1)}, and cross-validation needs {least}. "
                "Add rows of it, merge it with another class, or remove it."
            )
    # Two folds of three rows would leave one row to oversample.
    folds = max(min(wanted, int(units.min())), 3 if rows.min() == 3 and groups is None else 2)
    if folds != wanted:
        name = data.classes[units.argmin()]
        notes.append(
            f"Class {name!r} has {units.min()} {word}s, so there are {folds} folds and not {wanted}."
        )
    return folds
