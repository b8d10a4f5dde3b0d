"""Repeated cross-validation of candidates, with scaling, cleaning and oversampling inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from .. import progress, threads
from ..arrays import Positions, tally
from ..errors import DataError, SettingsError
from ..settings import Settings
from ..steps.relations import Relations
from ..steps.split import split
from ..steps.validate import Validated, schema_of, validate
from ..tables.opening import as_input
from ..tables.splitting import FEWEST, Fold
from .candidates import Candidate, to_compare
from .evaluation import Line, evaluate
from .folds import folds_of
from .metrics import NAMES
from .trial import Trial, without


@dataclass(frozen=True)
class Comparison:
    settings: Settings
    candidates: Sequence[Candidate]
    scores: pd.DataFrame  # a line per candidate, model, repeat and fold: `passed`, `error` and each metric
    whole: dict[str, Line]  # each candidate's `passed` and `error` on all the rows
    folds: int
    notes: tuple[str, ...]


def compare(table: Any, settings: Settings, candidates: Sequence[Candidate] | None = None) -> Comparison:
    """Rows that the split settings hold out take no part, so they can still score the winner."""
    if settings.run.engine != "local":
        raise SettingsError("compare fits models in memory. Use the local engine, on a sample if need be.")
    candidates = to_compare(settings) if candidates is None else candidates
    with threads.limit(settings.run.threads):
        schema = schema_of(settings)
        data = validate(as_input(table), settings, schema)
        notes, tested = list(data.notes), np.zeros(len(data.labels), bool)
        if settings.split.test_size or settings.split.test_table:
            tested = split(data, settings, schema).held_out
        if tested.any():
            data = without(data, tested)
            notes.append(f"The {tested.sum():,} test rows of the split take no part.")
        splitter = Relations(data).splitter()
        folds = _folds(data, splitter.units, settings.compare.folds, notes)
        repeats = folds_of(splitter, folds, settings.seed, settings.compare.repeats)
        masks = {(repeat, n): fold for repeat, found in enumerate(repeats) for n, fold in enumerate(found)}
        if not masks:
            raise DataError(
                f"No fold of {data.name} has two training rows of each class. It needs more rows."
            )
        if data.time is not None:
            settings = settings.changed(repeats=1)
            notes.append(
                f"Folds go forward in {data.time!r}: each is scored on rows after its training rows."
            )
        *by_fold, whole = _pooled(
            data, [*masks.values(), Fold(*np.zeros((2, len(tested)), bool))], candidates, settings
        )
    lines = [
        line | {"repeat": repeat, "fold": fold}
        for (repeat, fold), found in zip(masks, by_fold, strict=True)
        for line in found
    ]
    columns = ["candidate", "model", "repeat", "fold", "passed", "error", *NAMES]
    scores = pd.DataFrame(lines, columns=columns).astype(dict.fromkeys(NAMES, float))
    if scores[settings.compare.metric].isna().all():
        raise DataError(f"No fold of {data.name} has test rows of two classes. It needs more rows or groups.")
    return Comparison(settings, candidates, scores, {w["candidate"]: w for w in whole}, folds, tuple(notes))


def _folds(data: Validated, groups: Positions | None, wanted: int, notes: list[str]) -> int:
    """As many as asked for, or as the smallest class can fill."""
    rows = tally(data.labels, len(data.classes))
    units, word = rows, "row"
    if groups is not None:
        units, word = (
            np.array([len(np.unique(groups[data.labels == c])) for c in range(len(rows))]),
            "group" if data.named("group") else "different row",
        )
    for sizes, unit, least in ((rows, "row", FEWEST + 1), (units, word, 2)):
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


def _pooled(
    data: Validated, masks: list[Fold], candidates: Sequence[Candidate], settings: Settings
) -> list[list[Line]]:
    """Each fold's lines. A fold's candidates stay together, to share its work, unless cores would idle."""
    workers = threads.count()
    shares = threads.spans(len(candidates), ceil(len(candidates) / ceil(workers / (len(masks) - 1))))
    jobs = [delayed(_job)(data, mask, candidates[share], settings) for mask in masks for share in shares]
    done = Parallel(min(workers, len(jobs)), return_as="generator", batch_size=1, max_nbytes=None)(jobs)
    parts = list(progress.track(done, len(jobs), "Comparing"))
    return [[line for part in parts[span] for line in part] for span in threads.spans(len(jobs), len(shares))]


def _job(data: Validated, fold: Fold, candidates: Sequence[Candidate], settings: Settings) -> list[Line]:
    with threads.limit(1), progress.shown(False):
        return evaluate(Trial.of(data, fold), candidates, settings)
