"""The rules and undersamplers that imbalanced-learn has too: against their definitions and its rows."""

import re
from pathlib import Path

import definitions
import numpy as np
import pandas as pd
import pytest
from imblearn import under_sampling as peers
from makers import blobs, mixed
from scipy.sparse import random_array
from sklearn.preprocessing import minmax_scale

import steelyard
from steelyard import Balancer
from steelyard.io.read import read_table

RAW = {"method": "none", "restore": False, "enforce": False, "max_deleted": 1}
THIN = {"method": "none", "overlap": "off", "undersample": 1.0}
PAGE = Path(__file__).parents[2] / "docs" / "from-imbalanced-learn.md"


def kept(table, **settings):
    return steelyard.balance(table, "label", **settings).source_index.to_numpy()


def with_categories(seed):
    table = blobs(seed, [(160, 30), (120, 50, 20)][seed % 2], columns=2, apart=1.2)
    table["kind"] = np.random.default_rng(seed).choice(list("ab"), len(table))
    labels = pd.factorize(table["label"], sort=True)[0]
    squared = definitions.squared_distances(table)
    np.fill_diagonal(squared, np.inf)
    return table, labels, squared, np.bincount(labels).argmin()


@pytest.mark.parametrize("sizes", [(400, 50), (300, 120, 40), (70, 60)])
@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({"rule": "renn"}, peers.RepeatedEditedNearestNeighbours()),
        ({"rule": "allknn"}, peers.AllKNN()),
        ({"rule": "ncr"}, peers.NeighbourhoodCleaningRule()),
        (THIN | {"undersampler": "near-miss"}, peers.NearMiss()),
    ],
)
def test_the_rows_are_imbalanced_learns(settings, peer, sizes):
    table = blobs(5, sizes)
    peer.fit_resample(minmax_scale(table.drop(columns="label")), pd.factorize(table["label"], sort=True)[0])
    assert len(peer.sample_indices_) < len(table)
    assert kept(table, **RAW | settings).tolist() == sorted(peer.sample_indices_)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("rule", "sizes"), [("renn", [3] * 100), ("allknn", [1, 2, 3])])
def test_repeated_editing(rule, sizes, seed):
    table, labels, squared, rare = with_categories(seed)
    rows = np.arange(len(table))
    for k in sizes:
        near = rows[np.argsort(squared[np.ix_(rows, rows)], axis=1, kind="stable")[:, :k]]
        rows = rows[(labels[near] == labels[rows, None]).all(axis=1) | (labels[rows] == rare)]
        if np.bincount(labels[rows], minlength=labels.max() + 1).min() < (labels == rare).sum():
            break
    assert kept(table, rule=rule, **RAW).tolist() == rows.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_the_neighbourhood_cleaning_rule(seed):
    table, labels, squared, rare = with_categories(seed)
    gone = set()
    for row, near in enumerate(np.argsort(squared, axis=1, kind="stable")[:, :3]):
        voters = [row, *near[:2]] if labels[row] == rare else near
        if np.bincount(labels[voters]).argmax() != labels[row]:
            gone |= set(near[labels[near] != rare]) if labels[row] == rare else {row}
    assert set(kept(table, rule="ncr", **RAW)) == set(range(len(table))) - gone


@pytest.mark.parametrize("seed", range(0, 8, 2))
def test_condensing_follows_its_definition_from_some_first_row(seed):
    table, labels, squared, rare = with_categories(seed)
    common, radius = np.flatnonzero(labels != rare), squared[:, labels == rare].min(axis=1)

    def hart(start):
        store = [start]
        for row in common[common != start]:
            store += [row] * bool(squared[row, store].min() >= radius[row])
        return sorted(store)

    def one_sided(start):
        rows = np.flatnonzero((labels == rare) | (squared[:, start] >= radius))
        partner = squared[np.ix_(rows, rows)].argmin(axis=1)
        linked = (partner[partner] == np.arange(len(rows))) & (labels[rows[partner]] != labels[rows])
        return rows[~linked & (labels[rows] != rare)].tolist()

    for rule, definition in (("cnn", hart), ("oss", one_sided)):
        rows = kept(table, rule=rule, seed=seed, **RAW)
        assert (labels[rows] == rare).sum() == (labels == rare).sum()
        assert any(definition(start) == rows[labels[rows] != rare].tolist() for start in common)


@pytest.mark.parametrize("seed", range(4))
def test_near_miss_and_hardness_keep_the_best_rows(seed):
    table, labels, squared, rare = with_categories(seed)
    scores = {
        "near-miss": np.sqrt(np.sort(squared[:, labels == rare], axis=1)[:, :3]).sum(axis=1),
        "hardness": (labels[np.argsort(squared, axis=1, kind="stable")[:, :5]] != labels[:, None]).sum(
            axis=1
        ),
    }
    for name, score in scores.items():
        rows, size = kept(table, **THIN, undersampler=name, enforce=False), (labels == rare).sum()
        for label in set(labels) - {rare}:
            assert np.sort(score[rows[labels[rows] == label]]) == pytest.approx(
                np.sort(score[labels == label])[:size]
            )


def test_cluster_centroids_cover_a_class_better_than_random_rows():
    table, labels, squared, rare = with_categories(0)
    np.fill_diagonal(squared, 0)
    rows, random = (
        kept(table, **THIN, undersampler="cluster-centroids", enforce=False),
        np.random.default_rng(0),
    )
    common = np.flatnonzero(labels != rare)

    def inertia(centres):
        return squared[np.ix_(common, centres)].min(axis=1).sum()

    assert np.bincount(labels[rows]).tolist() == [30, 30]
    assert inertia(rows[labels[rows] != rare]) < min(inertia(random.choice(common, 30)) for _ in range(20))


@pytest.mark.parametrize("name", ["random", "near-miss", "cluster-centroids", "hardness"])
def test_undersamplers_give_exact_counts_on_sparse_and_repeated_rows(name):
    y = np.arange(300) < 40
    for X in (
        random_array((300, 50), density=0.1, rng=0).tocsr(),
        np.arange(300)[:, None] % 3,
        np.ones((300, 1)),
    ):
        assert Balancer(**THIN, undersampler=name, enforce=False).fit_resample(X, y)[1].mean() == 0.5


@pytest.mark.parametrize("seed", range(10))
def test_random_undersampling_passes_the_check_and_stays_random(seed):
    table = mixed(seed, (900, 40))
    first, second = (kept(table, **THIN, seed=n) for n in (1, 2))
    assert len(set(first) & set(second)) < 40 + 20


def test_random_undersampling_passes_on_every_public_table(tables):
    paths = [*tables.rglob("*.csv"), *tables.glob("*.parquet")]
    results = {path.name: steelyard.balance(path, "label", **THIN, enforce=False) for path in paths}
    assert results
    assert [name for name, result in results.items() if not result._run.fidelity.verdict.passed] == []


@pytest.mark.parametrize("call", re.findall(r"\| `(Balancer\(.*\))` \|", PAGE.read_text(encoding="utf-8")))
def test_the_manuals_rows_run_on_the_smaller_public_tables(tables, call):
    paths = [path for path in tables.rglob("*.csv") if path.stat().st_size < 30_000]
    for table in (read_table(path)[0] for path in paths):
        X, y = eval(call).fit_resample(table.drop(columns="label"), table["label"])
        assert (len(X), set(y)) == (len(y), set(table["label"]))
    assert paths
