"""Take one row's plain values to its probabilities and its class.

On a single row, every call to NumPy or pandas costs as much as many trees do. So this does the work of
`Features` and `DecisionRule` in plain Python, and gives a booster an array instead of a DataFrame.
tests/modeling/test_predict_row.py holds it to their results.
"""

from collections.abc import Callable, Mapping
from math import nan
from typing import Any, NamedTuple

import numpy as np

from .._utils.arrays import Floats
from . import boosters
from .decisions import DecisionRule
from .features import MAX_FLOAT32, EncodedRows, Features, MatrixKind
from .inference import estimators_decisions, one_openmp_thread
from .protocols import outputs

PROBED_ROWS = 8  # on which a booster's quick way is compared with its usual one


class EncodedRow(NamedTuple):
    """One row as `EncodedRows` has it, but with typical values already in place of unknown ones."""

    numbers: list[float]
    codes: list[int]
    unusual: str = ""  # as `Features.unusual` gives it


class RowModel:
    """An estimator with its features and its rule, for one row at a time."""

    def __init__(self, estimator: Any, features: Features, kind: MatrixKind, rule: DecisionRule) -> None:
        self._estimator = estimator
        self._features = features
        self._kind = kind
        self._rule = rule
        transform = features.transform
        self._numbers = list(zip(transform.numbers, features.missing_numbers.tolist(), strict=True))
        self._categories = [
            (item, {level: code for code, level in enumerate(item.levels or ())})
            for item in transform.categories
        ]
        self._level_counts = [len(codes) for _, codes in self._categories]
        place = {item.name: position for position, item in enumerate(transform.measured)}
        self._table_order = [place[item.name] for item in transform.columns if item.name in place]
        self._outputs = self._quickest_way()

    def encode(self, row: Mapping[Any, Any]) -> EncodedRow:
        """Encode raw plain values, in which None is missing."""
        outside = []
        unseen = []
        gaps = []
        numbers = []
        for item, if_missing in self._numbers:
            value = row[item.name]
            if value is None:
                numbers.append(if_missing)
                if not item.missing:
                    gaps.append(f"gap: {item.name}")
                continue
            value = float(value)
            scaled = float(item.scaled_number(value))
            if not item.low <= value <= item.high:  # type: ignore[operator]
                scaled = min(max(scaled, -MAX_FLOAT32), MAX_FLOAT32)
                outside.append(f"out_of_range: {item.name}")
            numbers.append(scaled)

        codes = []
        typical = self._features.typical_codes
        for position, (item, known) in enumerate(self._categories):
            value = row[item.name]
            if value in known:
                codes.append(known[value])
            elif value is not None:
                codes.append(typical[position] if typical else len(known))
                unseen.append(f"unseen: {item.name}")
            elif item.missing:
                codes.append(-1)
            else:
                codes.append(typical[position] if typical else -1)
                gaps.append(f"gap: {item.name}")
        return EncodedRow(numbers, codes, "; ".join(outside + unseen + gaps))

    def score(self, row: EncodedRow, amount: float | None) -> tuple[list[float], int]:
        """The row's probabilities and class number. `amount` is for a cost by row, and may be missing."""
        found = self._outputs(row)
        probabilities = self._calibrated(found[0])
        rule = self._rule
        if rule.row_cost is not None:
            cost = rule.row_cost
            loss = max(cost.typical if amount is None else float(amount), 0.0)
            saved = [probability * loss for probability in probabilities]
            saved[cost.ordinary] = probabilities[cost.ordinary] * cost.alarm
            return probabilities, saved.index(max(saved)) if max(saved) > saved[
                cost.ordinary
            ] else cost.ordinary
        if rule.threshold is not None:
            is_positive = probabilities[rule.positive] >= rule.threshold
            return probabilities, rule.positive if is_positive else 1 - rule.positive
        if not rule.defers:
            return probabilities, int(rule.decisions(found)[0])
        decisions = estimators_decisions(self._estimator, found, lambda: self._matrix(row))
        return probabilities, int(decisions[0])

    def _calibrated(self, found: Floats) -> list[float]:
        """NumPy's logarithm and exponential can differ from Python's in the last digit, so they are kept."""
        calibration = self._rule.calibration
        if calibration is None:
            return list(found.tolist())
        values = found.tolist()
        if calibration.floor is not None:
            values = np.log([value + calibration.floor for value in values]).tolist()
        terms = zip(values, calibration.slopes, calibration.offsets, strict=True)
        scores = [value * slope + offset for value, slope, offset in terms]
        highest = max(scores)
        powers = np.exp([score - highest for score in scores]).tolist()
        total = sum(powers)
        return [power / total for power in powers]

    def _quickest_way(self) -> Callable[[EncodedRow], Floats]:
        """A booster's own way, if it gives the usual outputs. A subclass or a custom objective may not."""
        ways = {"lightgbm": self._lightgbm, "xgboost": self._xgboost, "catboost": self._catboost}
        library = type(self._estimator).__module__.partition(".")[0]
        if library not in ways or self._kind != boosters.KINDS[library] or not self._table_order:
            return self._through_matrix
        random = np.random.default_rng(0)
        for _ in range(PROBED_ROWS):
            codes = [int(random.integers(count)) for count in self._level_counts]
            row = EncodedRow(random.random(len(self._numbers)).tolist(), codes)
            if not np.array_equal(ways[library](row), self._through_matrix(row)):
                return self._through_matrix
        return ways[library]

    def _through_matrix(self, row: EncodedRow) -> Floats:
        with one_openmp_thread(self._estimator):
            return outputs(self._estimator, self._matrix(row))

    def _matrix(self, row: EncodedRow) -> Any:
        arrays = EncodedRows(np.array([row.numbers], np.float64), np.array([row.codes], np.int32))
        return self._features.matrix_of(arrays, self._kind)

    def _lightgbm(self, row: EncodedRow) -> Floats:
        found = self._estimator.booster_.predict(self._with_codes(row), num_threads=1)
        if found.ndim == 2:
            return np.asarray(found)
        second = found.item()
        return np.array([[1 - second, second]])

    def _xgboost(self, row: EncodedRow) -> Floats:
        with one_openmp_thread(self._estimator):
            return outputs(self._estimator, self._with_codes(row))

    def _catboost(self, row: EncodedRow) -> Floats:
        texts = [
            levels[code] for levels, code in zip(self._features.level_texts.values(), row.codes, strict=True)
        ]
        values = [*row.numbers, *texts]
        cells = np.array([[values[position] for position in self._table_order]], object)
        return np.asarray(self._estimator.predict_proba(cells, thread_count=1))

    def _with_codes(self, row: EncodedRow) -> Floats:
        """The row of a "categoricals" frame, with each category as its code and NaN where it is missing."""
        codes = zip(row.codes, self._level_counts, strict=True)
        values = [*row.numbers, *(code if 0 <= code < count else nan for code, count in codes)]
        return np.array([[values[position] for position in self._table_order]], np.float64)
