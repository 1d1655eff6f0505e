"""Which rows each fold of a cross-validation trains and tests on."""

from collections.abc import Iterator, Sequence
from math import floor, sqrt
from typing import Any

from dtree_rs.reference.observations import UNLIKELY, Observations
from dtree_rs.reference.rows import Row, mix

MIN_OBSERVATIONS = 20
MAX_DEALT_ROWS = 256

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


def dealt_folds(
    n_folds: int, seed: int, rows: Sequence[Row], observations: Observations
) -> Iterator[Fold]:
    """Deal whole observations. A table that is too small has no folds."""
    if observations.count < min(2 * n_folds, MIN_OBSERVATIONS):
        return
    groups = observations.groups
    n_folds = min(n_folds, observations.count if groups is None else max(groups) + 1)
    if n_folds == 1:
        raise ValueError("groups has one value, so no group can be held out to prune by")

    def fold_of(key: int) -> int:
        return mix(mix(seed) + key) % n_folds

    def whole(row: Row, fold: int) -> list[int]:
        return [row.copies if at == fold else 0 for at in range(n_folds)]

    def divided(row: Row, position: int) -> list[int]:
        """A large weight's parts stray from equal as far as those of a full deal would."""
        dealt = min(row.copies, MAX_DEALT_ROWS)
        folds = [fold_of(position + at) for at in range(dealt)]
        spread = sqrt(row.copies / dealt)
        return [
            floor(row.copies / n_folds + (folds.count(at) - dealt / n_folds) * spread + 0.5)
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
        position += row.copies
    for parts in zip(*held_out, strict=True):
        left = [row.copies - part for row, part in zip(rows, parts, strict=True)]
        yield _with_copies(rows, left), _with_copies(rows, parts)


def _with_copies(rows: Sequence[Row], copies: Sequence[int]) -> list[Row]:
    return [
        row._replace(weight=row.weight * (count / row.copies), copies=count)
        for row, count in zip(rows, copies, strict=True)
        if count > 0
    ]
