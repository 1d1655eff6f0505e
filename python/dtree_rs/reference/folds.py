"""Which rows each fold of a cross-validation trains and tests on."""

from collections.abc import Iterator, Sequence
from math import floor, sqrt
from typing import Any

from dtree_rs.reference.observations import UNLIKELY, Observations
from dtree_rs.reference.rows import Row, splitmix64

MIN_OBSERVATIONS = 20
MAX_SAMPLED_ROWS = 256

Fold = tuple[list[Row], list[Row]]
"""The training rows, and the held-out rows."""


def given_folds(cv: Any, rows: Sequence[Row], labels: Sequence[Any], groups: Any) -> Iterator[Fold]:
    """The folds of a splitter, or of a list of pairs of positions."""
    if hasattr(cv, "split"):
        arguments = list(range(len(labels))), labels
        cv = cv.split(*arguments) if groups is None else cv.split(*arguments, groups)
    for pair in cv:
        training, held_out = (
            [row for row in rows if row.number in part] for part in map(set, pair)
        )
        yield training, held_out


def random_folds(
    n_folds: int, seed: int, rows: Sequence[Row], observations: Observations
) -> Iterator[Fold]:
    """Assign whole observations to folds at random. A table that is too small has no folds."""
    if observations.count < min(2 * n_folds, MIN_OBSERVATIONS):
        return
    groups = observations.groups
    most = min(observations.count, max(len(rows), MAX_SAMPLED_ROWS))
    n_folds = min(n_folds, most if groups is None else max(groups) + 1)
    if n_folds == 1:
        raise ValueError("groups has one value, so no group can be held out to prune by")

    def fold_of(key: int) -> int:
        return splitmix64(splitmix64(seed) + key) % n_folds

    def whole(row: Row, fold: int) -> list[int]:
        return [row.frequency if at == fold else 0 for at in range(n_folds)]

    def divided(row: Row, position: int) -> list[int]:
        """Divide a frequency among the folds, with the variance of assigning each row alone."""
        sampled = min(row.frequency, MAX_SAMPLED_ROWS)
        folds = [fold_of(position + at) for at in range(sampled)]
        spread = sqrt(row.frequency / sampled)
        return [
            floor(row.frequency / n_folds + (folds.count(at) - sampled / n_folds) * spread + 0.5)
            for at in range(n_folds)
        ]

    held_out, position = [], 0
    for at, row in enumerate(rows):
        if groups is not None:
            held_out.append(whole(row, (groups[at] + fold_of(groups[at] // n_folds)) % n_folds))
        elif observations.recurrence.chances[at] < UNLIKELY:
            held_out.append(whole(row, fold_of(observations.recurrence.keys[at])))
        elif observations.divides_weights:
            held_out.append(divided(row, position))
        else:
            held_out.append(whole(row, fold_of(at)))
        position += row.frequency
    for parts in zip(*held_out, strict=True):
        left = [row.frequency - part for row, part in zip(rows, parts, strict=True)]
        yield _with_frequencies(rows, left), _with_frequencies(rows, parts)


def _with_frequencies(rows: Sequence[Row], frequency: Sequence[int]) -> list[Row]:
    return [
        row._replace(weight=row.weight * (count / row.frequency), frequency=count)
        for row, count in zip(rows, frequency, strict=True)
        if count > 0
    ]
