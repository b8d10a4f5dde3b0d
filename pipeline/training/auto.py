"""`method: auto`: the best candidate that passes the check, chosen on the training rows alone."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from .. import progress, threads
from ..arrays import tally
from ..blocks.frames import collect
from ..blocks.table import Table
from ..errors import SettingsError
from ..sampling.counts import to_add
from ..sampling.streams import generator
from ..settings import SECTION_OF, Oversample, Settings, Train, setting_named
from ..steps.oversample import Training
from ..steps.relations import Relations
from ..steps.validate import Validated
from ..tables.splitting import Fold
from .candidates import USUAL, Candidate, named, of_grid
from .evaluation import Line, evaluate
from .folds import folds_of, for_part
from .trial import Trial, without

MOST_ROWS = 4000  # that the sample would have at ratio 1
LEAST_PER_CLASS = 200
TREES = 20
FOLDS, REPEATS = 5, 2
ROUNDS = ((2, 6), (5, 3), (10, 1))  # folds scored by the end of a round, and the candidates that go on
SEARCHED: list[dict[str, Any]] = [
    *({"method": method} for method in USUAL if method not in ("normal-smote", "duplicate")),
    *(
        {"method": "akn-random-smote", "clusters": n, "k": k}
        for n, k in ((4, 10), (16, 3), (16, 10), (64, 3))
    ),
    *({"method": "normal-smote", "sigma": sigma} for sigma in (1, 0.667, 0.333)),
    {"method": "duplicate"},
]


def choose(training: Training, settings: Settings) -> tuple[Oversample, dict[str, Any]]:
    """The chosen section, and a record of every candidate. If none passes, the best scored is chosen."""
    source = training.source
    to_add(source.counts, source.classes, settings.oversample)  # refuses what no method could do
    settings, data = replace(settings, train=Train(trees=TREES)), without(training.data, source.labels < 0)
    candidates, sample = _candidates(settings), _sample(data, settings.seed)
    scaled = for_part(settings, data.classes, source.counts, tally(sample.labels, len(data.classes)))
    lines = _raced(sample, candidates, scaled)
    ranked = _ranked(candidates, lines, settings)

    whole = Trial(data, np.zeros(len(data.labels), bool))
    verdicts: dict[str, bool] = {}
    for candidate in ranked:
        verdicts[candidate.name] = evaluate(whole, [candidate], settings)[0]["passed"]
        if verdicts[candidate.name]:
            break
    best = candidate if verdicts[candidate.name] else ranked[0]
    chosen = settings.changed(**best.changes).oversample
    return chosen, {
        "settings": asdict(chosen),
        "name": best.name,
        "metric": settings.compare.metric,
        "models": list(settings.compare.models),
        "rows": len(sample.labels),
        "candidates": [
            {
                "name": one.name,
                "score": _score(lines[one.name], settings.compare.metric),
                "folds": len(lines[one.name]),
                "passed_in_folds": _passed(lines[one.name]),
                "passed_on_whole": verdicts.get(one.name),
            }
            for one in ranked
        ],
    }


def _candidates(settings: Settings) -> list[Candidate]:
    """The grid's, as far as they differ in the oversample section, if the grid names methods."""
    grid = {setting_named(name): values for name, values in (settings.compare.grid or {}).items()}
    if "method" not in grid:
        return named(SEARCHED, settings)
    own = {name: values for name, values in grid.items() if SECTION_OF.get(name) != "clean"}
    found = [one for one in of_grid(own, settings) if one.changes["method"] != "auto"]
    if not found:
        raise SettingsError("compare.grid leaves method auto nothing to choose from. List other methods.")
    return found


def _sample(data: Validated, seed: int) -> Validated:
    """A table of its own, in which large classes shrink alike and small ones stay whole."""
    counts = tally(data.labels, len(data.classes))
    largest = MOST_ROWS // len(counts)
    sizes = np.minimum(counts, np.maximum(counts * largest // counts.max(), LEAST_PER_CLASS))
    picked = np.zeros(len(data.labels), bool)
    for label, size in enumerate(sizes):
        rows = np.flatnonzero(data.labels == label)
        picked[generator(seed, "auto", label).choice(rows, size, replace=False)] = True
    return replace(data, table=Table.of(collect(data.table, picked)), labels=data.labels[picked], ranges={})


def _raced(data: Validated, candidates: list[Candidate], settings: Settings) -> dict[str, list[list[Line]]]:
    """Successive halving: each candidate's lines for each fold that it reached."""
    masks = [
        fold
        for folds in folds_of(Relations(data).splitter(), FOLDS, settings.seed, REPEATS)
        for fold in folds
    ]
    lines: dict[str, list[list[Line]]] = {one.name: [] for one in candidates}
    done = 0
    for folds, survivors in progress.track(iter(ROUNDS), len(ROUNDS), "Choosing a method"):
        for found in threads.each(partial(_fold, data, candidates, settings), masks[done:folds]):
            for one in candidates:
                lines[one.name].append([line for line in found if line["candidate"] == one.name])
        candidates, done = _ranked(candidates, lines, settings)[:survivors], folds
    return lines


def _fold(data: Validated, candidates: Sequence[Candidate], settings: Settings, fold: Fold) -> list[Line]:
    return evaluate(Trial.of(data, fold), candidates, settings)


def _ranked(
    candidates: Sequence[Candidate], lines: dict[str, list[list[Line]]], settings: Settings
) -> list[Candidate]:
    """Those that passed in every fold come first; then those that went furthest; then the best scored.

    Recall settles ties, as one missed class makes a G-mean 0.
    """

    def merit(candidate: Candidate) -> tuple[bool, int, float, float]:
        own = lines[candidate.name]
        return _passed(own), len(own), _score(own, settings.compare.metric) or 0, _score(own, "recall") or 0

    return sorted(candidates, key=merit, reverse=True)


def _passed(folds: list[list[Line]]) -> bool:
    return all(line["passed"] for lines in folds for line in lines)


def _score(folds: list[list[Line]], metric: str) -> float | None:
    scores = [line.get(metric) for lines in folds for line in lines]
    known = [score for score in scores if score is not None]
    return round(float(np.mean(known)), 6) if known else None
