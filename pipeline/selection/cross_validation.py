"""Cross-validate candidates, with scaling, cleaning and oversampling inside each fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._utils import threads
from .._utils.arrays import Positions
from ..blocks.frames import to_memory
from ..checks.leakage import leak_notes
from ..errors import DataError, SettingsError
from ..modeling.boosters import declared_categories
from ..modeling.folds import FoldData, folds_of, given_folds
from ..modeling.metric_names import METRICS
from ..modeling.models import ModelSpec
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import MIN_TRAINING_ROWS, Fold
from ..settings import Settings
from ..steps.run import Run
from ..steps.split import split
from ..validation.roles import NUMBERS
from ..validation.validated import Validated
from .candidates import Candidate, all_candidates, check_samplers
from .tournament import Tournament


@dataclass(frozen=True)
class CrossValidation:
    """Every candidate's scores in every fold."""

    tournament: Tournament
    candidates: Sequence[Candidate]
    scores: pd.DataFrame  # a line per candidate, model, repeat and fold: `passed`, `error` and each score
    notes: tuple[str, ...]


def cross_validate(run: Run, cv: Any = None, samplers: Mapping[str, Any] = {}) -> CrossValidation:
    """Score every candidate on a run's table. Test rows take no part, so they can still score the winner.

    `cv` is a scikit-learn splitter to use instead of our folds, and `samplers` are further candidates.
    """
    settings = run.settings
    if settings.run.engine != "local":
        raise SettingsError("compare fits models in memory. Use the local engine, on a sample if need be.")
    models = [ModelSpec.of(model) for model in settings.compare.models]  # refused before the table is read
    check_samplers(samplers)
    with threads.limit(settings.run.threads):
        run = _with_declared_categories(run, models)
        notes = list(run.data.notes)
        data = _without_test_rows(run, notes)
        if data.time is None:
            relations = Relations(data)
            data = relations.settled()
            notes += relations.notes if cv is None else []
        repeats = _our_folds(data, settings, notes) if cv is None else [_given_folds(cv, data, notes)]
        if not any(repeats):
            raise DataError(
                f"No fold of {data.name} has two training rows of each class. It needs more rows."
            )
        whole = FoldData(data).run
        notes += leak_notes(whole.dataset, whole.transform)
        candidates = all_candidates(settings, data.counts, samplers)
        tournament = Tournament(data, repeats, settings)
        tournament.play(candidates, in_processes=True, checking_whole=True)
        known = pd.DataFrame([row for candidate in candidates for row in tournament.scores(candidate)])
    if "tuned" not in known or known[tournament.scorer.objective.name].isna().all():
        raise DataError(f"No fold of {data.name} has test rows of two classes. It needs more rows or groups.")
    names = [name for name in (*METRICS, "tuned") if name in known]
    scores = known[["candidate", "model", "repeat", "fold", "passed", "error", *names]]
    return CrossValidation(tournament, candidates, scores.astype(dict.fromkeys(names, float)), tuple(notes))


def _with_declared_categories(run: Run, models: Sequence[ModelSpec]) -> Run:
    """Read the table again if a model names as categories some columns that were taken for numbers."""
    features = run.data.named(*NUMBERS, "categorical")
    declared = {name for model in models for name in declared_categories(model.prototype, features)}
    numbers = [name for name in run.data.named(*NUMBERS) if name in declared]
    if not numbers:
        return run
    settings = run.settings.changed(categorical=[*run.settings.validate.categorical, *numbers])
    return Run(settings, run.source, run.schema, run.test_table)


def _without_test_rows(run: Run, notes: list[str]) -> Validated:
    """The table without the split's test rows, and without the gap before them."""
    asked = run.settings.split
    if not asked.test_size and asked.test_from is None:
        return run.data
    made = split(run.data, run.settings.changed(validation_size=0), run.schema, run.test_table)
    if made.held_out.any():
        notes.append(f"The {made.held_out.sum():,} test rows of the split take no part.")
    return run.data.without(made.taken)


def _our_folds(data: Validated, settings: Settings, notes: list[str]) -> list[list[Fold]]:
    splitter = Relations(data).splitter()
    if data.time is not None:
        notes.append(f"Folds go forward in {data.time!r}: each is scored on rows after its training rows.")
    count = _fold_count(data, splitter.units, settings.compare.folds, notes)
    return folds_of(splitter, count, settings.seed, settings.compare.repeats)


def _given_folds(cv: Any, data: Validated, notes: list[str]) -> list[Fold]:
    relations = Relations(data)
    groups = relations.entity_units if relations.groups is None else relations.groups
    folds = given_folds(cv, to_memory(data.table).drop(columns=[data.target]), data, groups)
    units = relations.units if data.time is None else None
    if units is None:
        return folds
    for fold in folds:
        trained = (data.labels >= 0) & ~fold.test & ~fold.unused
        if shared := np.isin(units[fold.test], units[trained]).sum():
            notes.append(
                f"In a fold of cv, {shared:,} test rows have a group, an entity or a copy among the training "
                "rows, which can flatter the scores. Without cv, such rows stay together."
            )
            break
    return folds


def _fold_count(data: Validated, groups: Positions | None, wanted: int, notes: list[str]) -> int:
    """The number of folds that was asked for, or fewer if the smallest class cannot fill them."""
    rows = data.counts
    units = rows
    word = "row"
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
