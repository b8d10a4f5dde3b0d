"""Draw random samples of classes that keep their centres, variances and shapes.

A plain sample misses its class's centre by about spread / sqrt(size), which is often more than the check
allows. So a few kept rows are swapped for dropped ones, each swap being the best of many that are tried.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, is_sparse, mask_of, safe_divide
from .._utils.random import keyed_generator
from ..checks.verdict import Verdict, evaluate_fidelity
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.rows import Rows
from ..preprocessing.scaler import Scaler
from ..settings import CheckSettings
from ..statistics.moments import Moments, class_moments

POOL = 1024  # kept rows, and dropped rows, that may be swapped
SHAPED = 64  # number columns whose quartiles are matched: those that vary most
NEAREST_CLASSES = 8  # whose distances are matched
TRIED = 16  # kept rows that are tried in each swap, each against every dropped row
CLOSE_ENOUGH = 0.25  # of the check's default tolerances, over all errors together
MOST_SWAPS = 300
MOST_MISSES = 8
FEW_ROWS = 50
MOST_REDRAWS = 400


def representative_rows(dataset: EncodedDataset, sizes: Positions, seed: int) -> Iterator[Positions]:
    """Yield the rows that each class keeps.

    A class keeps its distances to the samples drawn before it. Very small samples can get stuck, so while the
    check would fail, one of them is drawn again, and is kept if that helps.
    """
    real = class_moments(dataset)
    random = keyed_generator(seed, "undersample")
    now = list(real)
    rows = {}
    for label in np.flatnonzero(dataset.counts > sizes).tolist():
        rows[label], now[label] = _sample(dataset, label, int(sizes[label]), now, random)
    small = {label for label in rows if sizes[label] < FEW_ROWS}
    verdict = evaluate_fidelity(real, now, CheckSettings())
    for _ in range(MOST_REDRAWS):
        failing = verdict.owners[verdict.shares_used > 1].ravel().tolist()
        if not (stuck := [label for label in failing if label in small]):
            break
        label = int(random.choice(stuck))
        tried = list(now)
        again, tried[label] = _sample(dataset, label, int(sizes[label]), now, random)
        if _excess(new := evaluate_fidelity(real, tried, CheckSettings())) < _excess(verdict):
            rows[label] = again
            now = tried
            verdict = new
    yield from rows.values()


def _excess(verdict: Verdict) -> float:
    return round(float((verdict.shares_used.clip(max=1e6) ** 4).sum()), 6)


def _sample(
    dataset: EncodedDataset, label: int, size: int, now: list[Moments], random: np.random.Generator
) -> tuple[Positions, Moments]:
    shuffled = random.permutation(np.flatnonzero(dataset.labels == label))
    if not dataset.width:
        return shuffled[:size], now[label]
    settled = shuffled[: max(size - POOL, 0)]
    pool = np.sort(shuffled[max(size - POOL, 0) : size + POOL])
    inside = np.isin(pool, shuffled[len(settled) : size])
    improved = _Swapper(dataset, label, now, dataset.rows(pool), settled, size).improve(inside, random)
    return np.append(settled, pool[inside]), improved


class _State(NamedTuple):
    """A sample, as measured."""

    moments: Moments
    offsets: Floats  # from each anchor to its centre
    variance: float
    shape: Floats  # the errors in its shares below the class's quartiles


class _Swapper:
    """Improves the sample of one class.

    Its anchors are its own class's centre, and the nearest other ones.
    """

    def __init__(
        self,
        dataset: EncodedDataset,
        label: int,
        now: list[Moments],
        pool: Rows,
        settled: Positions,
        size: int,
    ) -> None:
        """`settled` are the kept rows outside the `pool`. `now` has each class as sampled so far."""
        check = CheckSettings()
        real = class_moments(dataset)
        own = real[label]
        self.pool = pool
        self.scaler = dataset.scaler
        self.size = size
        labels = np.where(mask_of(len(dataset.labels), settled), dataset.labels, -1) if len(settled) else None
        self.settled = None if labels is None else class_moments(replace(dataset, labels=labels))[label]

        distances = np.linalg.norm(
            np.nan_to_num([own.centre - other.centre for other in real]), axis=1
        ).round(12)
        others = [n for n in np.argsort(distances, kind="stable").tolist() if n != label][:NEAREST_CLASSES]
        self.anchors = np.array([now[n].centre for n in (label, *others)])
        self.distances = distances[[label, *others]]
        self.variance = max(float(own.variances.sum()), 1e-300)
        spread = np.sqrt(reduce(Moments.__add__, real).variances.sum())
        self.allowed = np.maximum(check.distance_tolerance * self.distances, check.spread_tolerance * spread)
        self.allowed[0] = np.sqrt(self.variance) * max(check.distance_tolerance, 3 / size)

        self.cells = _cells(pool, dataset.scaler, own)
        self.lengths = np.asarray((self.cells * self.cells).sum(axis=1))
        numbers: Any = pool.values[
            :, np.argsort(-own.variances[: pool.shape[1]].round(12), kind="stable")[:SHAPED]
        ]
        numbers = np.nan_to_num(numbers.toarray() if is_sparse(numbers) else numbers, nan=np.inf)
        quartiles = np.quantile(numbers, [0.25, 0.5, 0.75], axis=0, method="lower")
        below = (numbers[:, None] <= quartiles).reshape(len(pool), -1)
        tolerance = max(check.distribution_tolerance, 3 / size) * np.sqrt(below.shape[1] or 1)
        self.shapes = (below - below.mean(axis=0)) / size / tolerance

    def improve(self, inside: Mask, random: np.random.Generator) -> Moments:
        """Swap rows in and out of the mask `inside` while that helps. Return the sample's moments."""
        state, cost = self._measure(inside)
        swaps = misses = 0
        while cost > CLOSE_ENOUGH**2 and swaps < MOST_SWAPS and misses < MOST_MISSES:
            leaving = random.permutation(np.flatnonzero(inside))[: max(TRIED >> misses, 1)]
            costs = np.where(inside, np.inf, self._costs_after(state, leaving))
            out, new = np.unravel_index(costs.argmin(), costs.shape)
            pair = [leaving[out], new]
            inside[pair] = False, True
            found, lower = self._measure(inside)  # as missing values make the forecast inexact
            if lower < cost:
                state = found
                cost = lower
                swaps = swaps + 1
                misses = 0
            else:
                inside[pair] = (True, False)
                misses = misses + 1
                if len(leaving) == self.size and costs.min() >= cost:  # no swap at all can help
                    break
        return state.moments

    def _measure(self, inside: Mask) -> tuple[_State, float]:
        moments = Moments.of(self.pool.take(np.flatnonzero(inside)), self.scaler, overwrite=True)
        moments = moments + self.settled if self.settled else moments
        offsets = np.nan_to_num(moments.centre - self.anchors)
        shape = self.shapes[inside].sum(axis=0)
        state = _State(moments, offsets, float(moments.variances.sum()), shape)
        return state, float(self._cost(np.square(offsets).sum(axis=1), state.variance, shape @ shape))

    def _cost(self, squared: Floats, variance: Any, shape: Any) -> Any:
        """The sum of squared errors, each as a share of its tolerance. `squared` ends in an axis of anchors.

        It is rounded, so that the engines' rounding errors change no swap.
        """
        distances = np.square((np.sqrt(squared.clip(0)) - self.distances) / self.allowed)
        spread = np.square((variance / self.variance - 1) / CheckSettings.variance_tolerance)
        # The check is less strict about the class's own centre and its shape, so they count for under 1/2.
        unchecked = distances[..., 0] + shape
        return np.round(distances[..., 1:].sum(axis=-1) + spread + unchecked / (2 + 2 * unchecked), 8)

    def _costs_after(self, state: _State, leaving: Positions) -> Floats:
        """Forecast the cost of replacing each of the `leaving` rows by each row of the pool."""

        def gained(values: Floats) -> Floats:
            return np.asarray(values[None] - values[leaving, None])

        def apart(rows: Any, lengths: Floats) -> Floats:
            products = rows[leaving] @ rows.T
            products = products.toarray() if is_sparse(products) else products
            return np.asarray(lengths[leaving, None] + lengths - 2 * products)

        step = apart(self.cells, self.lengths) / self.size**2
        along = 2 * gained(self.cells @ state.offsets.T) / self.size
        squared = np.square(state.offsets).sum(axis=1) + along + step[..., None]
        from_centre = self.lengths - 2 * self.cells @ np.nan_to_num(state.moments.centre)
        shape = state.shape @ state.shape + 2 * gained(self.shapes @ state.shape)
        shape += apart(self.shapes, np.square(self.shapes).sum(axis=1))
        return np.asarray(self._cost(squared, state.variance + gained(from_centre) / self.size - step, shape))


def _cells(rows: Rows, scaler: Scaler, own: Moments) -> Any:
    """The rows in the space of `Moments.centre`, as they pull on a sample's centre.

    A missing number does not pull, and so the others of its column pull harder.
    """
    numbers = scaler.scaled(rows.values)
    if is_sparse(numbers):
        return numbers
    numbers = own.mean + np.nan_to_num(numbers - own.mean) * safe_divide(own.count.max(initial=0), own.count)
    if not len(scaler.levels):
        return numbers
    from scipy.sparse import csr_array, hstack

    row, column = np.nonzero(rows.codes >= 0)
    places = row, (np.cumsum(scaler.levels) - scaler.levels)[column] + rows.codes[row, column]
    indicators = csr_array((np.full(len(row), np.sqrt(0.5)), places), (len(rows), scaler.levels.sum()))
    return hstack([csr_array(numbers), indicators], format="csr")
