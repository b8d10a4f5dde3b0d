"""Seeded random tables."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

from steelyard.selection.cross_validation import cross_validate
from steelyard.steps.run import Run


def blobs(seed=0, sizes=(120, 30), columns=3, apart=1.0):
    """Overlapping normal classes named c0, c1, ..., shuffled, with columns of very different size."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    values = random.normal(size=(len(labels), columns)) + apart * labels[:, None]
    table = pd.DataFrame(values * 10.0 ** (np.arange(columns) % 4), columns=[f"x{n}" for n in range(columns)])
    return table.assign(label=[f"c{label}" for label in labels])


def mixed(seed=0, sizes=None):
    """Every kind of column that people have, with gaps."""
    random = np.random.default_rng(seed)
    sizes = sizes or (int(random.integers(90, 200)), *random.integers(8, 60, size=random.integers(1, 3)))
    table = blobs(seed, sizes, 2)
    n = len(table)

    def gaps(values, dtype):
        return pd.Series(values).astype(dtype).mask(random.random(n) < 0.15)

    hot = np.eye(3, dtype=np.uint8)[random.integers(3, size=n)]
    extra = {
        "customer_id": random.permutation(n) + 5000,
        "single": random.lognormal(size=n).astype(np.float32),
        "coarse": random.integers(8, size=n) / 10,
        "gappy": gaps(random.normal(size=n), float),
        "tiny": random.integers(-5, 100, n).astype(np.int8),
        "huge": random.integers(2**62, 2**62 + 2**40, n),
        "visits": gaps(random.poisson(3, n), "Int16"),
        "whole": random.integers(2, 50, n).astype(float),
        "flag": random.random(n) < 0.4,
        "hot_a": hot[:, 0],
        "hot_b": hot[:, 1],
        "hot_c": hot[:, 2],
        "colour": gaps(random.choice(["red", "green", "NA"], n), "str"),
        "grade": pd.Categorical(random.choice(["lo", "hi"], n), ["lo", "mid", "hi"], ordered=True),
        "seen": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(random.integers(10**6, size=n), "s"),
        "remark": [f"some words about case {number}" for number in range(n)],
        "sample_weight": random.random(n),
        "constant": 7.5,
        "empty": np.nan,
    }
    return table.assign(**extra)


def with_rules(seed=0, sizes=(600, 80)):
    """Orders and invoices: every kind of rule that is learned, beside columns that have none."""
    random = np.random.default_rng(seed)
    table = blobs(seed, sizes, 2, apart=0.5)
    n = len(table)
    years, plan = random.integers(0, 35, n), random.choice(["none", "basic", "plus"], n)
    price, quantity = random.lognormal(3, 0.5, n).round(2), random.integers(1, 30, n)
    net, shipping = (price * quantity).round(2), random.uniform(3, 200, n).round(2)
    weight, height = random.normal(75, 12, n).round(1), random.normal(1.72, 0.09, n).round(2)
    hot = np.eye(3)[random.integers(3, size=n)]
    return table.assign(
        years=years,
        years_here=random.integers(0, years + 1),
        price=price,
        quantity=quantity,
        net=net,
        shipping=shipping,
        total=(net + shipping).round(2),
        weight=weight,
        height=height,
        bmi=(weight / height**2).round(1),
        plan=plan,
        fee=np.where(plan == "none", 0, random.integers(5, 90, n)),
        **{f"hot_{name}": (column - 0.3) / 0.45 for name, column in zip("abc", hot.T, strict=True)},
    )


def harsh(seed):
    """A small table of skewed, tied and gappy columns, with 8 to 200 rows in each of two to four classes."""
    random = np.random.default_rng(seed)
    sizes = np.geomspace(8, 200, 1000)[random.integers(1000, size=random.integers(2, 5))].astype(int)
    labels = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    n, columns = len(labels), {}
    for number in range(random.integers(1, 9)):
        z = random.normal(size=n) + random.choice([0, 0.3, 1.5]) * random.normal(size=len(sizes))[labels]
        kinds = [
            z,
            np.exp(1.5 * z).round(2),
            random.poisson(np.exp(z.clip(max=4))),
            np.where(random.random(n) < 0.7, 0, np.exp(z)),
            np.where(random.random(n) < 0.3, np.nan, z),
            z + random.standard_cauchy(n),
            z > 0.8,
            np.array(list("abcde"))[np.digitize(z, [-1, 0, 0.5, 2])],
        ]
        columns[f"x{number}"] = kinds[random.integers(len(kinds))]
    return pd.DataFrame(columns).assign(label=[f"c{label}" for label in labels])


def synthetic(result):
    """The synthetic rows of a result, and the positions of their base rows in the input."""
    lines = result.lineage.query("status == 'synthetic'")
    return result.table.iloc[lines["output_row"]].reset_index(drop=True), lines["parent_1"].to_numpy(int)


def compare_with(table, settings):
    """Cross-validate the candidates of some settings on a DataFrame."""
    return cross_validate(Run(settings, table))


class NearestMean(ClassifierMixin, BaseEstimator):
    """A classifier whose pickles hold only lists, and so open under any version of scikit-learn."""

    def fit(self, X, y):
        self.labels_ = np.unique(y).tolist()
        self.means_ = [np.asarray(X)[y == label].mean(axis=0).tolist() for label in self.labels_]
        return self

    @property
    def classes_(self):
        return np.array(self.labels_)

    def predict_proba(self, X):
        nearness = np.exp(-np.linalg.norm(np.asarray(X)[:, None] - self.means_, axis=2))
        return nearness / nearness.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]
