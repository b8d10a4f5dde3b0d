"""Restored rows hold values that their columns could hold, under every method."""

import numpy as np
import pandas as pd
import pytest
from makers import blobs, harsh, synthetic
from scipy import sparse
from scipy.stats import ks_2samp

import steelyard
from steelyard.preprocessing.rows import Rows
from steelyard.sampling.methods import METHODS
from steelyard.statistics.normal_scores import PooledRanks, normal_cdf, normal_quantile

every_method = pytest.mark.parametrize("method", sorted(METHODS.keys() - {"duplicate"}))


def restored(method, make, sizes=(600, 60), seed=0):
    """The real and the synthetic rare rows of a table with the columns that `make` adds. It must pass."""
    table = blobs(seed, sizes, columns=1, apart=0.5)
    rare = (table["label"] == "c1").to_numpy()
    table = table.assign(**make(np.random.default_rng(seed), rare, len(table)))
    return table[rare], synthetic(steelyard.balance(table, "label", method=method, seed=seed))[0]


@every_method
def test_an_outlier_keeps_its_share_and_moves_nothing_else(method):
    def make(random, rare, n):
        usage = random.uniform(0, 0.5, n) + 0.5 * rare
        usage[rare.argmax()], usage[rare.argmin()] = 5000, 9000
        return {"usage": usage.round(4)}

    _, new = restored(method, make)
    assert (new["usage"] < 0.5).mean() < 0.01
    assert set(new["usage"][new["usage"] > 1.05]) <= {5000}
    assert (new["usage"] == 5000).mean() < 1.2 / 60


@every_method
@pytest.mark.parametrize("share", [0.9, 0.3, 0.12])
def test_a_common_value_keeps_its_share(method, share):
    real, new = restored(
        method, lambda r, rare, n: {"excess": np.where(r.random(n) < share, 400, r.integers(100, 900, n))}
    )
    assert (new["excess"] == 400).mean() == pytest.approx((real["excess"] == 400).mean(), abs=0.06)


@every_method
def test_a_mostly_zero_column_takes_no_sign_that_the_class_lacks(method):
    def make(random, rare, n):
        return {"cover": 1000 * random.integers(np.where(rare, 1, -1), 10, n) * (random.random(n) < 0.25)}

    real, new = restored(method, make)
    assert new["cover"].min() == 0
    assert (new["cover"] % 1000 == 0).all()
    assert (new["cover"] == 0).mean() == pytest.approx((real["cover"] == 0).mean(), abs=0.06)


@every_method
def test_nothing_piles_up_at_a_bound(method):
    real, new = restored(method, lambda r, rare, n: {"months": r.exponential(14, n).astype(int) + rare})
    assert new["months"].min() > 0
    assert new["months"].value_counts().max() / len(new) < real["months"].value_counts().max() / 60 + 0.05


@every_method
@pytest.mark.parametrize("sizes", [(600, 60), (60, 12)])
def test_codes_steps_and_decimals_are_the_columns_own(method, sizes):
    def make(random, rare, n):
        return {
            "ward": random.choice([10, 20, 30], n),
            "price": random.uniform(0, 500, n).round(2),
            "dose": random.integers(0, 4000, n) / 4,
            "offer": random.integers(1, 5000, n) + 0.99,
            "thirds": random.integers(0, 9, n) / 3,
        }

    _, new = restored(method, make, sizes)
    assert set(new["ward"]) <= {10, 20, 30}
    assert (new["price"].round(2) == new["price"]).all()
    assert (new["dose"] % 0.25 == 0).all()
    assert set((new["offer"] % 1).round(9)) == {0.99}
    assert set(new["thirds"]) <= set(np.arange(9) / 3)


@every_method
def test_numbers_stay_consistent_with_their_categories(method):
    def make(random, rare, n):
        service = random.choice(["none", "dsl", "fibre"], n, p=[0.15, 0.35, 0.5])
        low, high = (pd.Series(service).map(dict(zip(["none", "dsl", "fibre"], ends, strict=True)))
                     for ends in ([18, 24, 68], [26, 90, 118]))  # fmt: skip
        return {"service": service, "charge": random.uniform(low, high).round(2)}

    _, new = restored(method, make)
    assert new.query("service == 'none'")["charge"].between(18, 26).all()
    assert new.query("service == 'fibre'")["charge"].between(68, 118).all()


@every_method
@pytest.mark.parametrize("others", ["in the towns", "everywhere"])
def test_clusters_stay_clusters(method, others):
    towns = np.array([[10, 10], [20, 70], [50, 20]])

    def make(random, rare, n):
        places = towns[random.integers(3, size=n)] + random.normal(0, 0.1, (n, 2))
        if others == "everywhere":
            places[~rare] = random.uniform(0, 80, (n - rare.sum(), 2))
        return {"lat": places[:, 0].round(4), "lon": places[:, 1].round(4)}

    _, new = restored(method, make)
    assert np.linalg.norm(new[["lat", "lon"]].to_numpy()[:, None] - towns, axis=2).min(axis=1).max() < 1


@pytest.mark.parametrize("method", ["copula", "smote", "random-smote", "kernel", "normal-smote"])
def test_a_ring_keeps_its_hollow(method):
    def make(random, rare, n):
        angle, radius = random.uniform(0, 2 * np.pi, n), np.where(rare, 1, 1.5 * random.random(n) ** 0.5)
        return {"x0": radius * np.cos(angle), "x1": radius * np.sin(angle)}

    _, new = restored(method, make, (1500, 200))
    assert (np.hypot(new["x0"], new["x1"]) < 0.6).mean() < 0.01


def test_columns_that_are_tied_in_the_class_alone_stay_tied():
    def make(random, rare, n):
        a = random.normal(size=n)
        noise = {f"n{i}": random.normal(size=n) for i in range(5)}
        return {"a": a, "b": np.where(rare, a + random.normal(0, 0.1, n), random.normal(size=n)), **noise}

    _, new = restored("copula", make, (2000, 200))
    assert new["a"].corr(new["b"]) > 0.98


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("method", ["copula", "smote", "random-smote", "normal-smote", "kernel"])
def test_each_column_keeps_its_distribution_without_copying_rows(method, seed):
    def make(random, rare, n):
        return {
            "skewed": random.lognormal(size=n),
            "count": random.poisson(1.5, n),
            "gappy": np.where(random.random(n) < 0.4, np.nan, random.normal(size=n)),
        }

    real, new = restored(method, make, (1500, 150), seed)
    for name in ("x0", "skewed", "count", "gappy"):
        assert ks_2samp(real[name], new[name], nan_policy="omit", method="asymp").statistic < 0.09
        assert new[name].std() == pytest.approx(real[name].std(), rel=0.15)
    assert len(new.merge(real)) < 0.01 * len(new)


def test_many_chunks_keep_the_moments():
    table = blobs(0, (60_000, 300), columns=40)
    table["x0"] = np.exp(table["x0"])
    result = steelyard.balance(table, "label", overlap="off")
    before, after = (t.query("label == 'c1'").drop(columns="label") for t in (table, result.table))
    assert ((after.mean() - before.mean()).abs() < 0.06 * before.std()).all()
    assert ((after.std() / before.std() - 1).abs() < 0.08).all()


def test_a_column_that_is_constant_in_the_class_stays_so():
    table = blobs(0)
    table.loc[table["label"] == "c1", "x1"] = 0.1
    for method in ("copula", "kernel", "normal-smote", "random-smote"):
        assert set(synthetic(steelyard.balance(table, "label", method=method))[0]["x1"]) == {0.1}


def test_fewer_rows_are_deleted_where_the_check_would_fail():
    table = blobs(0, (300, 280), columns=2, apart=1)
    settings = {"method": "duplicate", "rule": "enn", "max_deleted": 1, "enforce": False}
    all_of_them = steelyard.balance(table, "label", restore=False, **settings).report
    fewer = steelyard.balance(table, "label", **settings).report
    assert (all_of_them["verdict"], fewer["verdict"]) == ("fail", "pass")
    assert 0 < fewer["rows"]["deleted"] < all_of_them["rows"]["deleted"]
    assert any("more would fail the check" in note for note in fewer["notes"])


def test_a_method_that_favours_the_border_is_evened_out_until_it_passes():
    table, settings = blobs(0, (900, 150), apart=1.2), {"method": "borderline-smote", "enforce": False}
    assert not steelyard.balance(table, "label", restore=False, **settings).report["passed"]
    report = steelyard.balance(table, "label", **settings).report
    assert report["passed"]
    assert any("used more evenly" in note for note in report["notes"])


def test_the_default_passes_on_harsh_tables():
    results = (steelyard.balance(harsh(seed), "label", seed=seed, enforce=False) for seed in range(100))
    assert sum(not result._run.fidelity.verdict.passed for result in results) <= 2


def test_rounding_has_no_bias():
    table = blobs(0, (20_000, 50))
    table["stars"] = np.random.default_rng(0).integers(1, 4, len(table))
    result = steelyard.balance(
        table, "label", method="random-smote", restore=False, enforce=False, overlap="off"
    )
    means = [t.query("label == 'c1'")["stars"].mean() for t in (table, result.table)]
    assert means[1] == pytest.approx(means[0], abs=0.015)


@pytest.mark.parametrize("method", ["copula", "smote"])
def test_whole_numbers_named_as_numeric_get_fractions(method):
    table = blobs().assign(stars=[1, 2, 3] * 50)
    assert (steelyard.balance(table, "label", method=method, numeric="stars").table["stars"] % 1).any()
    assert not (steelyard.balance(table, "label", method=method).table["stars"] % 1).any()


@pytest.mark.parametrize("method", ["copula", "smote", "random-smote"])
def test_sparse_rows_keep_their_zeros_and_their_columns_values(method):
    random = np.random.default_rng(0)
    dense, y = random.integers(1, 50, (400, 30)) / 2 * (random.random((400, 30)) < 0.3), np.arange(400) < 40
    balancer = steelyard.Balancer(method, overlap="off")
    new = balancer.fit_resample(sparse.csr_array(dense), y)[0].toarray()[400:]
    base = dense[balancer.source_rows_[400:]]
    assert ((new == 0) == (base == 0)).all()
    assert (np.sort(new, axis=0) == np.sort(base, axis=0)).all()
    assert (new != base).any(axis=1).mean() > 0.5


def test_normal_scores_follow_their_definition():
    from scipy.stats import norm, rankdata

    shares = np.linspace(0.001, 0.999, 500)
    assert normal_quantile(shares) == pytest.approx(norm.ppf(shares), abs=2e-3)
    assert normal_cdf(norm.ppf(shares)) == pytest.approx(shares, abs=1e-6)
    values = np.random.default_rng(0).poisson(3, (200, 2)).astype(float)
    values[::7, 1] = np.nan
    rows = Rows(values, np.empty((200, 0), np.int32))
    pool = PooledRanks.of(rows.take(np.arange(30)), rows.take(np.arange(30, 200)))
    for column, cells in enumerate(values.T):
        present = ~np.isnan(cells)
        expected = norm.ppf((rankdata(cells[present]) - 0.5) / present.sum())
        assert pool.scores[column, present] == pytest.approx(expected, abs=2e-3)
        assert (pool.values_at(column, pool.scores[column, present]) == cells[present]).all()
