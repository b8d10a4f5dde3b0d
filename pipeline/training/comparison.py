"""Repeated cross-validation of candidates, with scaling, cleaning and oversampling inside each fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from .. import progress, threads
from ..arrays import Mask, Positions, tally
from ..errors import DataError, SettingsError
from ..settings import Settings
from ..steps.split import groups_of, split
from ..steps.validate import Validated, schema_of, validate
from ..tables.opening import Input
from ..tables.splitting import FEWEST
from .candidates import Candidate, to_compare
from .evaluation import Line, evaluate
from .folds import held_out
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


def compare(table: Input, settings: Settings, candidates: Sequence[Candidate] | None = None) -> Comparison:
    """Rows that the split settings hold out take no part, so they can still score the winner."""
    if settings.run.engine != "local":
        raise SettingsError("compare fits models in memory. Use the local engine, on a sample if need be.")
    candidates = to_compare(settings) if candidates is None else candidates
    with threads.limit(settings.run.threads):
        schema = schema_of(settings)
        data = validate(table, settings, schema)
        notes, tested = list(data.notes), split(data, settings, schema).held_out
        if tested.any():
            data = without(data, tested)
            notes.append(f"The {tested.sum():,} test rows of the split take no part.")
        groups = groups_of(data)
        folds = _folds(data, groups, settings.compare.folds, notes)
        masks = {
            (repeat, fold): mask
            for repeat in range(settings.compare.repeats)
            for fold, mask in enumerate(held_out(data.labels, groups, folds, settings.seed, repeat))
        }
        *by_fold, whole = _pooled(data, [*masks.values(), np.zeros_like(tested)], candidates, settings)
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
        units, word = np.array([len(np.unique(groups[data.labels == c])) for c in range(len(rows))]), "group"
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
    data: Validated, masks: list[Mask], candidates: Sequence[Candidate], settings: Settings
) -> list[list[Line]]:
    """Each fold's lines. A fold's candidates stay together, to share its work, unless cores would idle."""
    workers = threads.count()
    shares = threads.spans(len(candidates), ceil(len(candidates) / ceil(workers / (len(masks) - 1))))
    jobs = [delayed(_job)(data, mask, candidates[share], settings) for mask in masks for share in shares]
    done = Parallel(min(workers, len(jobs)), return_as="generator", batch_size=1, max_nbytes=None)(jobs)
    parts = list(progress.track(done, len(jobs), "Comparing"))
    return [[line for part in parts[span] for line in part] for span in threads.spans(len(jobs), len(shares))]


def _job(data: Validated, held: Mask, candidates: Sequence[Candidate], settings: Settings) -> list[Line]:
    with threads.limit(1), progress.shown(False):
        return evaluate(Trial(data, held), candidates, settings)
