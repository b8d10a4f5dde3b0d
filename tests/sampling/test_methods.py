"""Each method against its definition, read from the output and its lineage."""

from types import SimpleNamespace

import definitions
import numpy as np
import pandas as pd
import pytest
from makers import blobs, synthetic
from sklearn.svm import SVC

import steelyard

SEEDS = range(3)


def drawn(method, table, **settings):
    result = steelyard.balance(
        table, "label", method=method, overlap="off", restore=False, enforce=False, **settings
    )
    lines = result.lineage.query("status == 'synthetic'")
    points, own = definitions.embedded(table), (table["label"] == "c1").to_numpy()
    seeds, first, second = (lines[f"parent_{n}"].fillna(-1).to_numpy(int) for n in (1, 2, 3))
    return SimpleNamespace(
        new=definitions.embedded(result.table, table)[len(table) :],
        x=points[seeds],
        uses=np.bincount(seeds, minlength=len(table)),
        notes=" ".join(result.report["notes"]),
        **{"points": points, "own": own, "seeds": seeds, "first": first, "second": second},
    )


def steps(new, start, end):
    """u such that new = start + u (end - start), which must hold in every column."""
    u = ((new - start) * (end - start)).sum(axis=1) / ((end - start) ** 2).sum(axis=1)
    np.testing.assert_allclose(new, start + u[:, None] * (end - start), atol=1e-12)
    return u


def assert_uniform(u):
    assert np.abs(np.sort(u) - np.linspace(0, 1, len(u))).max() < 2 / np.sqrt(len(u))
    assert 0 <= u.min() <= u.max() <= 1


def assert_even(uses, seeds):
    assert (uses[~seeds] == 0).all()
    assert np.ptp(uses[seeds]) <= 1


def assert_proportional(uses, weights):
    assert np.abs(uses - weights / weights.sum() * uses.sum()).max() < 1


def test_copula_moves_by_differences_between_neighbours_to_values_that_the_table_has():
    random = np.random.default_rng(0)
    along = random.uniform(0, 10, 900)
    table = pd.DataFrame(
        {"a": along, "b": np.exp(along), "c": -along, "label": np.where(along % 1 < 0.1, "c1", "c0")}
    )
    result = steelyard.balance(table, "label", method="copula", overlap="off", restore=False, enforce=False)
    new, seeds = synthetic(result)
    # Neighbours differ only along the curve, and so must the new rows, whatever the columns' scales.
    assert len(new.merge(table, on=["a", "b", "c"])) == len(new)
    assert 0.01 < (new["a"] - along[seeds]).abs().median() < 0.2
    assert_even(np.bincount(seeds, minlength=len(table)), (table["label"] == "c1").to_numpy())


def assert_smote_step(got, table, k=5):
    near = definitions.neighbours(table, k, got.own)
    assert (near[got.seeds] == got.first[:, None]).any(axis=1).all()
    assert set((near[got.seeds] == got.first[:, None]).argmax(axis=1)) == set(range(k))
    assert_uniform(steps(got.new, got.x, got.points[got.first]))


def assert_triangle_step(got):
    assert got.own[[got.first, got.second]].all()
    assert ((got.seeds != got.first) & (got.seeds != got.second) & (got.first != got.second)).all()
    sides = np.stack([got.points[got.first] - got.x, got.points[got.second] - got.x], axis=2)
    weights = np.linalg.pinv(sides) @ (got.new - got.x)[..., None]
    np.testing.assert_allclose((sides @ weights)[..., 0], got.new - got.x, atol=1e-10)
    u2 = weights.sum(axis=(1, 2))
    assert_uniform(u2)
    assert_uniform(weights[:, 1, 0] / u2)


def alien_share(table, k):
    labels = table["label"].to_numpy()
    return (labels[definitions.neighbours(table, k)] != labels[:, None]).mean(axis=1)


@pytest.fixture(params=SEEDS)
def table(request):
    return blobs(request.param, (700, 60), columns=4)


@pytest.mark.parametrize("k", [1, 5])
def test_smote(table, k):
    got = drawn("smote", table, k=k)
    assert_even(got.uses, got.own)
    assert_smote_step(got, table, k)


def test_smote_counts_categories_in_the_distance(table):
    table["kind"] = np.random.default_rng(0).choice(list("abcdefghijklmnop"), len(table))
    got = drawn("smote", table)
    assert (definitions.neighbours(table, 5, got.own)[got.seeds] == got.first[:, None]).any(axis=1).all()


def test_random_smote(table):
    got = drawn("random-smote", table)
    assert_even(got.uses, got.own)
    assert_triangle_step(got)
    assert set(got.first) == set(np.flatnonzero(got.own))


def test_akn_seeds_are_nearest_to_the_one_cluster_centre(table):
    got = drawn("akn-random-smote", table, clusters=1, k=7)
    away = np.where(got.own, ((got.points - got.points[~got.own].mean(axis=0)) ** 2).sum(axis=1), np.inf)
    assert_even(got.uses, away <= np.sort(away)[6])
    assert_triangle_step(got)


def test_akn_with_a_cluster_for_every_row_is_alien_k_neighbours():
    table = blobs(0, (80, 40), columns=2, apart=2)
    got = drawn("akn-random-smote", table, clusters=80, k=2, ratio=3)
    boundary = np.isin(np.arange(len(table)), definitions.neighbours(table, 2, got.own)[~got.own])
    assert boundary.sum() < 30
    assert_even(got.uses, boundary)


@pytest.mark.parametrize("sigma", [1, 1 / 3])
def test_normal_smote(table, sigma):
    got = drawn("normal-smote", table, sigma=sigma, ratio=8)
    rows = got.points[got.own]
    f = (got.new - got.x) / (rows.mean(axis=0) - got.x)
    assert_even(got.uses, got.own)
    np.testing.assert_allclose(f.mean(axis=0), 1, atol=0.01)
    np.testing.assert_allclose(f.std(axis=0), sigma * rows.std(axis=0, ddof=1), rtol=0.04)
    assert np.abs(np.corrcoef(f.T) - np.eye(4)).max() < 0.06


@pytest.mark.parametrize("h", [0.3, 0.8])
def test_kernel(table, h):
    table["x1"] += 10 * table["x0"]
    table.loc[table.index[table["label"] == "c0"][:2], ["x0", "x1", "x2", "x3"]] = [[-1e5] * 4, [1e5] * 4]
    got = drawn("kernel", table, bandwidth=h, ratio=12)
    rows = got.points[got.own]
    centre, deviation = rows.mean(axis=0), rows.std(axis=0)
    e = (got.new - centre - np.sqrt(1 - h * h) * (got.x - centre)) / h / deviation
    np.testing.assert_allclose(e.mean(axis=0), 0, atol=0.05)
    np.testing.assert_allclose(np.cov(e.T), np.corrcoef(rows.T), atol=0.06)


def test_duplicate_makes_exact_copies_even_when_restoring(table):
    result = steelyard.balance(table, "label", method="duplicate")
    lines = result.lineage.query("status == 'synthetic'")
    assert (
        result.table.iloc[lines["output_row"]].to_numpy() == table.iloc[lines["parent_1"]].to_numpy()
    ).all()
    assert result.report["classes"][1]["copies"] == 1


def test_borderline_smote(table):
    got, share = drawn("borderline-smote", table), alien_share(table, 10)
    assert_even(got.uses, got.own & (share >= 0.5) & (share < 1))
    assert_smote_step(got, table)


def test_adasyn(table):
    got = drawn("adasyn", table)
    assert_proportional(got.uses, got.own * alien_share(table, 5))
    assert_smote_step(got, table)


@pytest.mark.parametrize("method", ["borderline-smote", "adasyn"])
def test_without_a_border_all_rows_are_seeds(method):
    got = drawn(method, blobs(0, apart=50))
    assert_even(got.uses, got.own)
    assert "so all rows are" in got.notes


def test_svm_smote_seeds_are_the_support_vectors_of_the_whole_table():
    table = blobs(0, (2600, 150), apart=1.6)
    got, share = drawn("svm-smote", table), alien_share(table, 10)
    margins = SVC(tol=1e-6).fit(got.points, got.own).decision_function(got.points)
    assert (got.uses[got.own & (margins < 0.99) & (share < 1)] > 0).all()
    assert not got.uses[~got.own | (margins > 1.01) | (share == 1)].any()
    inside = ((got.new > 0) & (got.new < 1)).all(axis=1)
    u, safe = (
        steps(got.new[inside], got.x[inside], got.points[got.first][inside]),
        share[got.seeds][inside] < 0.5,
    )
    assert_uniform(u[~safe])
    assert_uniform(u[safe] / -0.5)


def test_kmeans_smote_stays_inside_clusters_and_favours_the_sparse():
    random = np.random.default_rng(0)
    spots = [(0, 0, 1, 300, "c0"), (0, 0, 1, 6, "c1"), (60, 0, 1, 20, "c1"), (0, 60, 2, 20, "c1")]
    parts = [pd.DataFrame(random.normal((a, b), s, (n, 2))).assign(label=c) for a, b, s, n, c in spots]
    table = pd.concat(parts, ignore_index=True).rename(columns=str)
    spot = np.repeat(np.arange(4), [n for *_, n, _ in spots])
    got = drawn("kmeans-smote", table, clusters=3)
    distance = np.sqrt(definitions.squared_distances(table))
    sparsity = [(distance[spot == s][:, spot == s].sum() / (20 * 19)) ** 2 / 20 for s in (2, 3)]
    assert_proportional(got.uses, np.array([0, 0, *sparsity])[spot])
    assert (spot[got.seeds] == spot[got.first]).all()
    assert_uniform(steps(got.new, got.x, got.points[got.first]))


def test_polynomial_fit_star(table):
    got = drawn("polynomial-fit-smote", table)
    assert_even(got.uses, got.own)
    assert_uniform(steps(got.new, got.x, got.points[got.own].mean(axis=0)))


@pytest.mark.parametrize("seed", SEEDS)
def test_prowsyn(seed):
    table = blobs(seed, (400, 150), columns=2, apart=3.5)
    got = drawn("prowsyn", table, ratio=4)
    level, rest = np.full(len(table), 4), got.own.copy()
    for number in range(4):
        reached = np.unique(definitions.neighbours(table, 5, rest)[~got.own])
        level[reached], rest[reached] = number, False
    assert set(level[got.own]) == set(range(5))
    assert_proportional(got.uses, got.own * np.exp(-level))
    assert (level[got.seeds] == level[got.first]).all()
    assert_uniform(steps(got.new, got.x, got.points[got.first]))
