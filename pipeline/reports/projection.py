"""Project rows onto a plane that sets one class apart from the others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .._utils.arrays import Floats, Mask, safe_divide
from ..preprocessing.one_hot import commonest_one_hot
from ..preprocessing.rows import Rows
from ..preprocessing.transform import Transform
from .histograms import central_range

GRID = 1000  # coordinates are whole numbers from 0 to this
FEATURES = 60  # those that differ most between the class and the others
LEVELS = 12  # of each category column: the commonest
NOTHING = 1e-9  # a spread this small is floating-point error


def project(groups: Mapping[str, Rows], transform: Transform) -> dict[str, Any]:
    """Place each group's rows on axes that are fitted to the groups `real` and `others`, with equal weight.

    A table of one or two number columns is drawn on those columns, and `axes` then names them with their
    ranges.
    """
    rows, scaler = Rows.join(list(groups.values())), transform.scaler
    group = np.repeat(list(groups), [len(part) for part in groups.values()])
    numbers = scaler.points(rows).numbers
    if own_axes := len(transform.numbers) <= 2 and not transform.categories:
        plane = numbers
    else:
        own, others = group == "real", group == "others"
        weights = (own / own.sum() + safe_divide(1.0 * others, others.sum())) / 2
        # Indicators are not standardized, or a rare category would throw its rows to the edge.
        indicators = [commonest_one_hot(codes[:, None] + 1, LEVELS, own | others) for codes in rows.codes.T]
        features = np.hstack([_standardized(numbers, weights), *indicators])
        plane = _plane(features - weights @ features, weights, own)
    if plane.shape[1] == 1:
        plane = np.column_stack([plane, np.random.default_rng(0).random(len(plane))])
    low, high = np.array([central_range(*(axis[group == name] for name in groups)) for axis in plane.T]).T
    placed = np.where(high - low > NOTHING, safe_divide(plane - low, high - low), 0.5)
    points = np.rint(GRID * placed.clip(0, 1)).astype(int)
    axes = [
        {"column": str(item.name), "low": float(origin + a * span), "high": float(origin + b * span)}
        for item, origin, span, a, b in zip(
            transform.numbers, scaler.origin(numbers), scaler.span, low, high, strict=False
        )
        if own_axes
    ]
    return {"axes": axes, "points": {name: points[group == name].tolist() for name in groups}}


def _standardized(numbers: Floats, weights: Floats) -> Floats:
    centred = numbers - weights @ numbers
    spread = np.sqrt(weights @ centred**2)
    return safe_divide(centred, np.where(spread > NOTHING, spread, 0))


def _plane(centred: Floats, weights: Floats, own: Mask) -> Floats:
    """Project onto a shrunk Fisher's discriminant, and the first principal component of the rest."""
    step = (weights * own) @ centred
    best = np.argsort(-np.abs(step).round(9), kind="stable")[:FEATURES]
    values, step = centred[:, best], step[best]
    covariance = values.T @ (values * weights[:, None])
    shrinkage = 0.05 + len(best) / np.count_nonzero(weights)
    across = values @ np.linalg.solve(covariance + shrinkage * np.eye(len(best)), step)
    left = values - np.outer(across, safe_divide((weights * across) @ values, weights @ across**2))
    main = np.linalg.eigh(left.T @ (left * weights[:, None]))[1][:, -1]
    return np.column_stack([across, left @ main * np.sign(main[np.abs(main).round(9).argmax()])])
