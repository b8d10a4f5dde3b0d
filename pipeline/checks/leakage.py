"""Find columns that give the label away on their own, as one that is filled in after the outcome does."""

import numpy as np

from .._utils.arrays import Floats, Positions, is_sparse
from ..preprocessing.dataset import EncodedDataset
from ..preprocessing.sample import sample_of, sample_positions
from ..preprocessing.transform import Transform

ACCURACY = 0.98  # the mean recall of the classes from which a single column is suspect
FEWEST_ROWS, MOST_ROWS = 10, 500  # of each class
MOST_NAMED = 5


def leak_notes(dataset: EncodedDataset, transform: Transform) -> list[str]:
    """A note for each column from which alone nearly every row's class can be told."""
    sample = sample_of(dataset)
    labels = np.where(dataset.counts[sample.labels] >= FEWEST_ROWS, sample.labels, -1)
    if is_sparse(sample.rows.values) or len(np.unique(labels[labels >= 0])) < 2:
        return []
    picked = sample_positions(labels, MOST_ROWS)
    rows, labels = sample.rows.take(picked), np.unique(labels[picked], return_inverse=True)[1]
    scores = [_accuracy(rows.column(n), labels, n < rows.shape[1]) for n in range(dataset.width)]
    return [
        f"Column {transform.measured[column].name!r} alone gives the label away: its balanced accuracy is "
        f"{scores[column]:.0%}. If it is only known after the outcome, name it as carried."
        for column in np.argsort(scores, stable=True)[::-1][:MOST_NAMED]
        if scores[column] >= ACCURACY
    ]


def _accuracy(values: Floats, labels: Positions, ordered: bool) -> float:
    """The leave-one-out balanced accuracy of predicting a row's class from the other rows with its value.

    A number that no other row has takes the class of the next lower one. Missing is a value too.
    """
    level, sizes = np.unique(values, return_inverse=True)[1], np.bincount(labels)
    counts = np.bincount(level * len(sizes) + labels, minlength=(level.max() + 1) * len(sizes)).reshape(
        -1, len(sizes)
    )
    votes = counts[level] - (labels[:, None] == np.arange(len(sizes)))
    if ordered:
        alone = ~votes.any(axis=1)
        votes[alone] = counts[np.where(level > 0, level - 1, min(1, level.max()))[alone]]
    right = votes.any(axis=1) & ((votes / sizes).argmax(axis=1) == labels)
    return float((np.bincount(labels, right) / sizes).mean())
