"""Cross-validate candidates, with scaling, cleaning and oversampling inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import get_args

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from .._utils import progress, threads
from .._utils.arrays import Positions
from ..errors import DataError, SettingsError
from ..modeling.folds import FoldData, folds_of
from ..modeling.metric_names import METRICS
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import MIN_TRAINING_ROWS, Fold
from ..settings import Metric, Settings
from ..steps.run import Run
from ..validation.validated import Validated
from .candidates import Candidate, all_candidates
from .evaluation import ScoreRow, evaluate


@dataclass(frozen=True)
class CrossValidation:
    """Every candidate's scores in every fold."""

    settings: Settings
    candidates: Sequence[Candidate]
    scores: pd.DataFrame  # a line per candidate, model, repeat and fold: `passed`, `error` and each metric
    whole: dict[str, ScoreRow]  # each candidate's `passed` and `error` on all the rows
    folds: int
    notes: tuple[str, ...]


def cross_validate(run: Run) -> CrossValidation:
    """Score every candidate on a run's table. Test rows take no part, so they can still score the winner."""
    settings = run.settings
    if settings.run.engine != "local":
        raise SettingsError("compare fits models in memory. Use the local engine, on a sample if need be.")
    candidates = all_candidates(settings)
    with threads.limit(settings.run.threads):
        data, notes = run.data, list(run.data.notes)
        if (settings.split.test_size or settings.split.test_table or run.test_table is not None) and (
            tested := run.split.held_out
        ).any():
            data = data.without(tested)
            notes.append(f"The {tested.sum():,} test rows of the split take no part.")
        splitter = Relations(data).splitter()
        folds = _fold_count(data, splitter.units, settings.compare.folds, notes)
        repeats = folds_of(splitter, folds, settings.seed, settings.compare.repeats)
        all_folds = {
            (repeat, n): fold for repeat, found in enumerate(repeats) for n, fold in enumerate(found)
        }
        if not all_folds:
            raise DataError(
                f"No fold of {data.name} has two training rows of each class. It needs more rows."
            )
        if data.time is not None:
            settings = settings.changed(repeats=1)
            notes.append(
                f"Folds go forward in {data.time!r}: each is scored on rows after its training rows."
            )
        *by_fold, whole = _evaluate_in_parallel(data, [*all_folds.values(), None], candidates, settings)
    lines = [
        line | {"repeat": repeat, "fold": fold}
        for (repeat, fold), found in zip(all_folds, by_fold, strict=True)
        for line in found
    ]
    known = pd.DataFrame(lines)
    names = [name for name in METRICS if name in known or name in get_args(Metric)]
    columns = ["candidate", "model", "repeat", "fold", "passed", "error", *names]
    scores = known.reindex(columns=columns).astype(dict.fromkeys(names, float))
    if scores[settings.compare.metric].isna().all():
        raise DataError(f"No fold of {data.name} has test rows of two classes. It needs more rows or groups.")
    return CrossValidation(
        settings, candidates, scores, {w["candidate"]: w for w in whole}, folds, tuple(notes)
    )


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


def _evaluate_in_parallel(
    data: Validated, all_folds: list[Fold | None], candidates: Sequence[Candidate], settings: Settings
) -> list[list[ScoreRow]]:
    """Score each fold in a process.

    A fold's candidates stay together to share work, unless cores would idle.
    """
    workers = threads.count()
    shares = threads.spans(len(candidates), ceil(len(candidates) / ceil(workers / (len(all_folds) - 1))))
    jobs = [delayed(_job)(data, fold, candidates[share], settings) for fold in all_folds for share in shares]
    done = Parallel(min(workers, len(jobs)), return_as="generator", batch_size=1, max_nbytes=None)(jobs)
    parts = list(progress.track(done, len(jobs), "Comparing"))
    return [[line for part in parts[span] for line in part] for span in threads.spans(len(jobs), len(shares))]


def _job(
    data: Validated, fold: Fold | None, candidates: Sequence[Candidate], settings: Settings
) -> list[ScoreRow]:
    with threads.limit(1), progress.shown(False):
        return evaluate(FoldData(data, fold), candidates, settings)
