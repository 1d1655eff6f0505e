"""The columns that a fit learns from, with their names and the target."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from dtree_rs import _core
from dtree_rs._input.columns import named, read_column
from dtree_rs._input.tables import Source
from dtree_rs._input.target import as_vector


class TrainingTable(NamedTuple):
    inputs: list[tuple[str, _core.Column, bool]]
    """Each column's name, its values, and whether numbers in it are categories."""
    rows: int
    y: Any
    """The target as it was given; `None` if it was a column of the table."""
    target: _core.Column
    target_name: str | None
    naming: str
    """Where the names came from: `"text"` labels, other `"labels"`, or `"position"`."""


def position_of(name: str, names: Sequence[str], problem: str) -> int:
    if name in names:
        return names.index(name)
    close = get_close_matches(name, names, 1)
    raise ValueError(problem + (f"; did you mean {close[0]!r}?" if close else ""))


def read_training(
    source: Source, y: Any, feature_names: Any = None, categorical: Any = "from_dtype"
) -> TrainingTable:
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if feature_names is not None:
        _give_names(source, feature_names)
    names = source.names()
    wanted = list(range(source.width))
    if isinstance(y, str):
        wanted.append(wanted.pop(position_of(y, names, f"y is {y!r}, which is not a column of X")))
    feature_count = len(wanted) - isinstance(y, str)
    if feature_count == 0:
        shape = getattr(source.data, "shape", (0,))[0], 0
        raise ValueError(f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    feature_names = [names[index] for index in wanted[:feature_count]]
    flags = _categorical_flags(categorical, feature_names)

    columns, rows = source.read(wanted)
    if rows == 0:
        raise ValueError("X has no rows")
    if isinstance(y, str):
        target_name, y, target = y, None, columns.pop()
    else:
        y = as_vector(y)
        name = getattr(y, "name", None)
        target_name, target = (
            name if name and isinstance(name, str) else None,
            named("y", read_column, y),
        )
    if len(target) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(target)}")
    labels = source.labels
    naming = (
        "position"
        if labels is None
        else "text"
        if all(isinstance(label, str) for label in labels)
        else "labels"
    )
    inputs = list(zip(feature_names, columns, flags, strict=True))
    return TrainingTable(inputs, rows, y, target, target_name, naming)


def _give_names(source: Source, feature_names: Any) -> None:
    if isinstance(feature_names, str) or not hasattr(feature_names, "__len__"):
        raise TypeError(f"feature_names must be a list of names, not {feature_names!r}")
    names = list(map(str, feature_names))
    if len(names) != source.width:
        raise ValueError(f"feature_names has {len(names)} names, but X has {source.width} columns")
    if source.labels is not None and source.names() != names:
        raise ValueError(
            "feature_names differs from the names that X has; rename X's columns instead"
        )
    source.labels = names


def _categorical_flags(categorical: Any, names: list[str]) -> list[bool]:
    if categorical is None or isinstance(categorical, str):
        return [categorical == "all"] * len(names)
    entries = list(categorical)
    if entries and all(isinstance(entry, bool | np.bool_) for entry in entries):
        if len(entries) != len(names):
            raise ValueError(
                f"categorical_features is a mask of {len(entries)} flags, but X has {len(names)} columns"
            )
        return list(map(bool, entries))
    flags = [False] * len(names)
    for entry in entries:
        problem = f"categorical_features has {entry!r}, which is not a column of X"
        if isinstance(entry, str):
            flags[position_of(entry, names, problem)] = True
        elif isinstance(entry, int | np.integer) and -len(names) <= entry < len(names):
            flags[entry] = True
        else:
            raise ValueError(problem)
    return flags
