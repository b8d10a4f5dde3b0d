"""`method: auto`: choose the best candidate that passes the check, on the training rows alone."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np

from .._utils.arrays import mask_of
from .._utils.random import keyed_generator, sample_each_class
from ..blocks.frames import collect
from ..blocks.table import Table
from ..errors import SettingsError
from ..modeling.folds import FoldData
from ..sampling.counts import scale_counts
from ..settings import SECTION_OF, Settings, TrainSettings, setting_named
from ..steps.oversample import check_size
from ..steps.run import Run
from ..validation.validated import Validated
from .candidates import DEFAULT_METHODS, Candidate, grid_candidates, name_candidates
from .evaluation import evaluate
from .halving import best_first, successive_halving
from .tournament import Tournament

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
    settings = replace(run.settings, train=TrainSettings(trees=TREES)).changed(repeats=REPEATS)
    data = run.data.without(run.dataset.labels < 0)
    candidates, sample = _candidates(settings), _sample(data, settings.seed)
    tournament = Tournament(
        sample, FOLDS, scale_counts(settings, data.classes, data.counts, sample.counts), False
    )
    records = successive_halving(tournament, candidates, ROUNDS)
    ranked, whole = best_first(candidates, records), FoldData(data)
    verdicts: dict[str, bool] = {}
    for candidate in ranked:
        verdicts[candidate.name] = evaluate(whole, candidate, [], settings).passed
        if verdicts[candidate.name]:
            break
    best = candidate if verdicts[candidate.name] else ranked[0]
    return {
        "settings": asdict(settings.changed(**best.changes).oversample),
        "name": best.name,
        "metric": settings.compare.metric,
        "models": list(map(str, settings.compare.models)),
        "rows": len(sample.labels),
        "candidates": [
            {
                "name": one.name,
                "score": records[one.name].score,
                "folds": records[one.name].folds,
                "passed_in_folds": records[one.name].passed,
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
