"""Find columns that give the label away on their own, as one that is filled in after the outcome does."""

from typing import NamedTuple

import numpy as np

from .._utils.arrays import Floats, Mask, Positions, is_sparse
from ..preprocessing.dataset import EncodedDataset, sample_of, sample_positions
from ..preprocessing.transform import Transform

MIN_CLASS_ROWS = 10  # a smaller class can be told by chance
ROWS_PER_CLASS = 500  # that are examined for their order
ACCURACY = 0.98  # the mean recall from which a column is suspect, even if no single value marks a class
MOST_LEVELS = 50  # of a category that is judged by its accuracy
COMMON_VALUES = 10  # that may each mark a class; all rarer values count as one, such as "any refund"
PURITY = 0.98  # share of a value's rows that are of the class that it marks
MOST_OF_A_CLASS = 0.5
MOST_ON_A_SCALE = 0.75  # the top of an honest scale, such as a tumour's grade, may hold half of a class
ONE_VALUE = 0.95  # a number is no scale if the other classes have one value, such as 0, this often
MOST_NAMED = 5


class _Finding(NamedTuple):
    strength: float
    evidence: str


def leak_notes(dataset: EncodedDataset, transform: Transform) -> list[str]:
    """A note for each column that alone tells the classes apart, or marks most rows of a rare one."""
    sample = sample_of(dataset)
    judged = dataset.counts[sample.labels] >= MIN_CLASS_ROWS
    present, labels = np.unique(sample.labels[judged], return_inverse=True)
    if is_sparse(sample.rows.values) or len(present) < 2:
        return []
    rows = sample.rows.take(np.flatnonzero(judged))
    few = sample_positions(labels.astype(np.int32), ROWS_PER_CLASS)
    names = [repr(dataset.classes[label]) for label in present]
    found = {}
    for column in range(dataset.width):
        values = rows.column(column)
        ordered = column < rows.shape[1]
        # So many levels are patients or cards, which tell the label only of those that were seen.
        is_entity = not ordered and len(np.unique(values[few])) > MOST_LEVELS
        finding = None if is_entity else _separation(values[few], labels[few], ordered, names)
        finding = finding or _marks(values, labels, ordered, dataset.counts[present], names)
        if finding:
            found[transform.measured[column].name] = finding
    strongest = sorted(found, key=lambda name: found[name].strength)[::-1]
    return [
        f"Column {name!r} alone gives the label away: {found[name].evidence}. If it is only known after the "
        "outcome, name it as carried."
        for name in strongest[:MOST_NAMED]
    ]


def _separation(values: Floats, labels: Positions, ordered: bool, names: list[str]) -> _Finding | None:
    """Whether nearly every row's class can be told, or whether one class can from all the others."""
    predicted = _predict(values, labels, ordered)
    recalls = np.bincount(labels, predicted == labels) / np.bincount(labels)
    if recalls.mean() >= ACCURACY:
        return _Finding(recalls.mean(), f"its balanced accuracy is {recalls.mean():.0%}")
    if len(names) == 2:
        return None
    for label, recall in enumerate(recalls):
        accuracy = (recall + _spared(predicted == label, labels, label)) / 2
        if accuracy >= ACCURACY:
            evidence = (
                f"it tells class {names[label]} from the others with a balanced accuracy of {accuracy:.0%}"
            )
            return _Finding(accuracy, evidence)
    return None


def _spared(flagged: Mask, labels: Positions, label: int) -> float:
    """The share of rows that are not flagged, in that other class where it is lowest."""
    shares = np.bincount(labels, ~flagged) / np.bincount(labels)
    return float(np.delete(shares, label).min())


def _predict(values: Floats, labels: Positions, ordered: bool) -> Positions:
    """Predict each row's class from the other rows with its value, or give -1 if there are none.

    A number that no other row has takes the class of the next lower one. Missing is a value too.
    """
    level = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(labels)
    counts = _cross_table(level, labels)
    votes = counts[level] - (labels[:, None] == np.arange(len(sizes)))
    if ordered:
        alone = ~votes.any(axis=1)
        neighbour = np.where(level > 0, level - 1, min(1, level.max()))
        votes[alone] = counts[neighbour[alone]]
    return np.where(votes.any(axis=1), (votes / sizes).argmax(axis=1), -1)


def _marks(
    values: Floats, labels: Positions, ordered: bool, class_sizes: Positions, names: list[str]
) -> _Finding | None:
    """Whether most rows of a class have values that the other classes hardly ever have.

    The largest class is not asked, as many a harmless value occurs in it alone.
    """
    _, level, frequencies = np.unique(values, return_inverse=True, return_counts=True)
    common = np.argsort(-frequencies, kind="stable")[:COMMON_VALUES]
    common = common[frequencies[common] >= MIN_CLASS_ROWS]
    pooled = np.full(len(frequencies), len(common))
    pooled[common] = np.arange(len(common))
    counts = _cross_table(pooled[level], labels)
    shares = counts / counts.sum(axis=0)
    in_table = shares * class_sizes
    marking = (in_table >= PURITY * in_table.sum(axis=1, keepdims=True)) & (counts >= MIN_CLASS_ROWS / 2)
    marked = (shares * marking).sum(axis=0)
    marked[class_sizes.argmax()] = 0
    label = marked.argmax()
    graded = ordered and np.delete(shares, label, axis=1).max(axis=0).min() < ONE_VALUE
    if marked[label] <= (MOST_ON_A_SCALE if graded else MOST_OF_A_CLASS):
        return None
    evidence = f"{marked[label]:.0%} of class {names[label]} has values that other rows hardly ever have"
    return _Finding(marked[label], evidence)


def _cross_table(levels: Positions, labels: Positions) -> Positions:
    """Count the rows of each level and class. Shape (n_levels, n_classes)."""
    classes = labels.max() + 1
    cells = np.bincount(levels * classes + labels, minlength=(levels.max() + 1) * classes)
    return cells.reshape(-1, classes)
