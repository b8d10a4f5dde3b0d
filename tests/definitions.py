"""The definitions, read literally and computed by brute force, for tests to hold the package against."""

from itertools import combinations

import numpy as np
import pandas as pd


def embedded(table, fitted_on=None):
    """Min-max scaled numbers, and each text category as indicators scaled by 1/sqrt(2). Gaps stay NaN."""
    fitted_on = table if fitted_on is None else fitted_on
    columns = []
    for name in table.columns.drop("label"):
        values, known = table[name], fitted_on[name]
        if pd.api.types.is_numeric_dtype(values):
            columns.append(((values - known.min()) / (known.max() - known.min())).to_numpy(float))
        else:
            for level in known.dropna().unique():
                columns.append(np.where(values.isna(), np.nan, (values == level) / np.sqrt(2)))
    return np.column_stack(columns)


def squared_distances(table):
    total = np.zeros((len(table), len(table)))
    features = table.drop(columns="label")
    for _, values in features.select_dtypes("number").items():
        scaled = ((values.fillna(values.median()) - values.min()) / (values.max() - values.min())).to_numpy()
        total += (scaled[:, None] - scaled) ** 2
    texts = [values.to_numpy() for _, values in features.select_dtypes(exclude="number").items()]
    return total + sum(text[:, None] != text for text in texts)


def neighbours(table, k, among=None):
    """Each row's k nearest other rows, ties to the earlier one."""
    squared = squared_distances(table)
    np.fill_diagonal(squared, np.inf)
    if among is not None:
        squared[:, ~among] = np.inf
    return np.argsort(squared, axis=1, kind="stable")[:, :k]


def xie(table, k=5):
    labels, near = table["label"].to_numpy(), neighbours(table, k)
    points = embedded(table)
    filled = embedded(table.fillna(table.median(numeric_only=True)), table)
    deleted = []
    for row, label in enumerate(labels):
        if (labels[near[row]] != label).all():
            away = ((filled - np.nanmean(points[labels == label], axis=0)) ** 2).sum(axis=1)
            if not (away[row] < away[near[row]] - 1e-11).any():
                deleted.append(row)
    return deleted


def tomek(table):
    labels, near = table["label"].to_numpy(), neighbours(table, 1)[:, 0]
    linked = (near[near] == np.arange(len(table))) & (labels[near] != labels)
    return np.flatnonzero(linked & (labels != table["label"].value_counts().idxmin())).tolist()


def enn(table, k=3):
    labels = table["label"].to_numpy()
    mixed = (labels[neighbours(table, k)] != labels[:, None]).any(axis=1)
    return np.flatnonzero(mixed & (labels != table["label"].value_counts().idxmin())).tolist()


def fidelity(table, original):
    """Centre distances by pair of classes, and variances by class."""
    points, labels = embedded(table, original), table["label"].to_numpy()
    classes = {name: points[labels == name] for name in sorted(set(labels))}
    centres = {name: np.nanmean(rows, axis=0) for name, rows in classes.items()}
    distances = {(a, b): np.linalg.norm(centres[a] - centres[b]) for a, b in combinations(classes, 2)}
    return distances, {
        name: np.nanvar(rows, axis=0).sum() / (table.shape[1] - 1) for name, rows in classes.items()
    }
