"""`method: auto`: choose the best candidate that passes the check, on the training rows alone."""

from dataclasses import asdict, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import mask_of
from .._utils.random import keyed_generator, sample_each_class
from ..blocks.frames import collect
from ..blocks.table import Table
from ..errors import SettingsError
from ..modeling.folds import FoldData, folds_of
from ..modeling.metric_names import METRICS
from ..preprocessing.relations import Relations
from ..sampling.counts import scale_counts
from ..settings import SECTION_OF, Settings, TrainSettings, setting_named
from ..steps.oversample import check_size
from ..steps.run import Run
from ..validation.validated import Validated
from .candidates import ALL_METHODS, Candidate, grid_candidates, name_candidates
from .evaluation import evaluate
from .tournament import Tournament

MOST_ROWS = 4000  # the sample has at most this many rows once it is balanced
LEAST_PER_CLASS = 200
TREES = 20
FOLDS = 5
# One method of each family: noise around a row, a point between rows, a draw towards the centre, and a copy.
USUAL: list[dict[str, Any]] = [
    {"method": method} for method in ("copula", "random-smote", "normal-smote", "duplicate")
]
AKN_SETTINGS = ((4, 10), (16, 3), (16, 10), (64, 3))  # cluster counts, each with its k
EXHAUSTIVE: list[dict[str, Any]] = [
    *({"method": method} for method in ALL_METHODS if method not in ("normal-smote", "duplicate")),
    *({"method": "akn-random-smote", "clusters": n, "k": k} for n, k in AKN_SETTINGS),
    *({"method": "normal-smote", "sigma": sigma} for sigma in (1, 0.667, 0.333)),
    {"method": "duplicate"},
]


class Record(NamedTuple):
    """How a candidate did in the folds."""

    passed: bool  # the check, in every fold
    folds: int
    score: float | None
    merit: tuple[bool, float, float]  # sorts the best last


def choose(run: Run) -> dict[str, Any]:
    """Return the chosen settings, with every candidate's score. If none passes, the best scored is chosen."""
    check_size(run.data, run.dataset, run.settings)  # refuses what no method could do
    settings = replace(run.settings, train=TrainSettings(trees=TREES))
    data = run.data.without(run.dataset.labels < 0)
    candidates = _candidates(settings)
    sample = _sample(Relations(data).settled(), settings.seed)
    repeats = folds_of(Relations(sample).splitter(), FOLDS, settings.seed)
    tournament = Tournament(sample, repeats, scale_counts(settings, data.classes, data.counts, sample.counts))
    tournament.play(candidates, in_processes=False, checking_whole=False)
    records = {one.name: _record(tournament, one) for one in candidates}
    ranked = sorted(candidates, key=lambda one: records[one.name].merit, reverse=True)
    best = ranked[0]
    whole = FoldData(data)
    verdicts: dict[str, bool] = {}
    for candidate in ranked:
        verdicts[candidate.name] = evaluate(whole, candidate, [], settings).passed
        if verdicts[candidate.name]:
            best = candidate
            break
    return {
        "settings": asdict(settings.changed(**best.changes).oversample),
        "name": best.name,
        "metric": str(settings.compare.metric),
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


def _record(tournament: Tournament, candidate: Candidate) -> Record:
    """Those that passed every fold come first. Recall breaks ties, as one missed class makes a G-mean 0."""
    rows = tournament.scores(candidate, tuning=False)
    objective = tournament.scorer.objective.name

    def mean(key: str) -> float | None:
        known = [row[key] for row in rows if row.get(key) is not None]
        return round(float(np.mean(known)), 6) if known else None

    passed = all(row["passed"] for row in rows)
    score = mean(objective)
    signed_score = -np.inf if score is None else score * METRICS[objective].direction
    return Record(
        passed, len(tournament.scored(candidate)), score, (passed, signed_score, mean("recall") or 0)
    )


def _candidates(settings: Settings) -> list[Candidate]:
    """The grid's candidates without its cleaning settings, if it lists methods; otherwise the usual ones."""
    grid = {setting_named(name): values for name, values in (settings.compare.grid or {}).items()}
    if "method" not in grid:
        return name_candidates(EXHAUSTIVE if settings.compare.exhaustive else USUAL, settings)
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
    table = Table.of(collect(data.table, picked))
    links = None if data.links is None else data.links[picked]
    return replace(data, table=table, labels=data.labels[picked], ranges={}, links=links)
