"""`method: auto`: choose the best candidate that passes the check, on the training rows alone."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from .._utils import progress, threads
from .._utils.arrays import mask_of
from .._utils.random import keyed_generator, sample_each_class
from ..blocks.frames import collect
from ..blocks.table import Table
from ..errors import SettingsError
from ..modeling.folds import FoldData, folds_of
from ..preprocessing.relations import Relations
from ..preprocessing.splitting import Fold
from ..sampling.counts import scale_counts
from ..settings import SECTION_OF, Settings, TrainSettings, setting_named
from ..steps.oversample import check_size
from ..steps.run import Run
from ..validation.validated import Validated
from .candidates import DEFAULT_METHODS, Candidate, grid_candidates, name_candidates
from .evaluation import ScoreRow, evaluate

MOST_ROWS = 4000  # the sample has at most this many rows once it is balanced
LEAST_PER_CLASS = 200
TREES = 20
FOLDS, REPEATS = 5, 2
ROUNDS = ((2, 6), (5, 3), (10, 1))  # folds scored by the end of a round, and the candidates that go on
AKN_SETTINGS = ((4, 10), (16, 3), (16, 10), (64, 3))  # cluster counts, each with its k
SEARCHED: list[dict[str, Any]] = [
    *({"method": method} for method in DEFAULT_METHODS if method not in ("normal-smote", "duplicate")),
    *({"method": "akn-random-smote", "clusters": n, "k": k} for n, k in AKN_SETTINGS),
    *({"method": "normal-smote", "sigma": sigma} for sigma in (1, 0.667, 0.333)),
    {"method": "duplicate"},
]


def choose(run: Run) -> dict[str, Any]:
    """Return the chosen settings, with every candidate's score. If none passes, the best scored is chosen."""
    check_size(run.data, run.dataset, run.settings)  # refuses what no method could do
    settings, data = (
        replace(run.settings, train=TrainSettings(trees=TREES)),
        run.data.without(run.split.held_out),
    )
    candidates, sample = _candidates(settings), _sample(data, settings.seed)
    scaled = scale_counts(settings, data.classes, data.counts, sample.counts)
    lines = _successive_halving(sample, candidates, scaled)
    ranked = _rank(candidates, lines, settings)

    whole = FoldData(data)
    verdicts: dict[str, bool] = {}
    for candidate in ranked:
        verdicts[candidate.name] = evaluate(whole, [candidate], settings)[0]["passed"]
        if verdicts[candidate.name]:
            break
    best = candidate if verdicts[candidate.name] else ranked[0]
    return {
        "settings": asdict(settings.changed(**best.changes).oversample),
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
    """The grid's candidates without its cleaning settings, if it lists methods; otherwise the usual ones."""
    grid = {setting_named(name): values for name, values in (settings.compare.grid or {}).items()}
    if "method" not in grid:
        return name_candidates(SEARCHED, settings)
    own = {name: values for name, values in grid.items() if SECTION_OF.get(name) != "clean"}
    found = [one for one in grid_candidates(own, settings) if one.changes["method"] != "auto"]
    if not found:
        raise SettingsError("compare.grid leaves method auto nothing to choose from. List other methods.")
    return found


def _sample(data: Validated, seed: int) -> Validated:
    """Sample a smaller table, in which large classes shrink by one factor and small ones stay whole."""
    counts = data.counts
    sizes = np.maximum(counts * (MOST_ROWS // len(counts)) // counts.max(), LEAST_PER_CLASS)
    picked = mask_of(
        len(data.labels), sample_each_class(data.labels, sizes, partial(keyed_generator, seed, "auto"))
    )
    return replace(data, table=Table.of(collect(data.table, picked)), labels=data.labels[picked], ranges={})


def _successive_halving(
    data: Validated, candidates: list[Candidate], settings: Settings
) -> dict[str, list[list[ScoreRow]]]:
    """Score all candidates on a few folds, and ever fewer on more. Returns each one's scores by fold."""
    all_folds = list(chain(*folds_of(Relations(data).splitter(), FOLDS, settings.seed, REPEATS)))
    lines: dict[str, list[list[ScoreRow]]] = {one.name: [] for one in candidates}
    done = 0
    for folds, survivors in progress.track(iter(ROUNDS), len(ROUNDS), "Choosing a method"):
        for found in threads.each(partial(_fold, data, candidates, settings), all_folds[done:folds]):
            for one in candidates:
                lines[one.name].append([line for line in found if line["candidate"] == one.name])
        candidates, done = _rank(candidates, lines, settings)[:survivors], folds
    return lines


def _fold(data: Validated, candidates: Sequence[Candidate], settings: Settings, fold: Fold) -> list[ScoreRow]:
    return evaluate(FoldData(data, fold), candidates, settings)


def _rank(
    candidates: Sequence[Candidate], lines: dict[str, list[list[ScoreRow]]], settings: Settings
) -> list[Candidate]:
    """Sort candidates: those that passed every fold first, then those scored on most folds, then by score.

    Recall breaks ties, as one missed class makes a G-mean 0.
    """

    def merit(candidate: Candidate) -> tuple[bool, int, float, float]:
        own = lines[candidate.name]
        return _passed(own), len(own), _score(own, settings.compare.metric) or 0, _score(own, "recall") or 0

    return sorted(candidates, key=merit, reverse=True)


def _passed(folds: list[list[ScoreRow]]) -> bool:
    return all(line["passed"] for lines in folds for line in lines)


def _score(folds: list[list[ScoreRow]], metric: str) -> float | None:
    scores = [line.get(metric) for lines in folds for line in lines]
    known = [score for score in scores if score is not None]
    return round(float(np.mean(known)), 6) if known else None
