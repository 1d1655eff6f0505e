"""The columns that a fit learns from, with their names and the target."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from dtree_rs import _core
from dtree_rs._input.columns import distinct_values, named, read_column
from dtree_rs._input.numerals import refuse_numbers_as_text, sample_text
from dtree_rs._input.tables import Source
from dtree_rs._input.target import as_vector

MAX_ROWS = 2**31 - 1
_STORED_INDEX = re.compile(r"__index_level_\d+__")


class TrainingTable(NamedTuple):
    inputs: list[tuple[str, _core.Column, bool]]
    """Each column's name, its values, and whether numbers in it are categories."""
    rows: int
    y: Any
    """The target as it was given; `None` if it was a column of a stream."""
    target: _core.Column
    target_name: str | None
    naming: str
    """Where the names came from: `"text"` labels, other `"labels"`, or `"position"`."""


def position_of(name: str, names: Sequence[str], problem: str) -> int:
    if name in names:
        return names.index(name)
    close = get_close_matches(name, names, 1)
    raise ValueError(problem + (f"; did you mean {close[0]!r}?" if close else ""))


def target_position(y: str, source: Source) -> int:
    return position_of(y, source.names(), f"y is {y!r}, which is not a column of X")


def refuse_repeats(names: Sequence[str]) -> None:
    if len(set(names)) < len(names):
        raise ValueError(
            f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}"
        )


def read_training(
    source: Source,
    y: Any,
    feature_names: Any = None,
    categorical: Any = "from_dtype",
    *,
    is_partition: bool = False,
) -> TrainingTable:
    """The caller checks a partition for numbers as text, together with the other partitions."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if feature_names is not None:
        _give_names(source, feature_names)
    names = source.names()
    refuse_repeats(names)
    target_at = [target_position(y, source)] if isinstance(y, str) else []
    features = [
        index
        for index, name in enumerate(names)
        if index not in target_at and not is_stored_index(name)
    ]
    _check_shape(getattr(source.data, "shape", (0,))[0], len(features))
    names = [names[index] for index in features]
    if not target_at:
        y = as_vector(y)
    # A column with the name of `y` may be the target itself, which only its values can show.
    namesake = None if target_at else _namesake(y, names, source)
    flags = _categorical_flags(categorical, names) if namesake is None else None

    columns, rows = source.read(features + target_at)
    if rows == 0:
        raise ValueError("X has no rows")
    if target_at:
        target_name, y, target = y, source.given(*target_at), columns.pop()
    else:
        target_name, target = getattr(y, "name", None), read_target(y, rows)
    if namesake is not None and _have_same_values(columns[namesake], target):
        target_name = names.pop(namesake)
        del columns[namesake]
        _check_shape(rows, len(names))
    if not (isinstance(target_name, str) and target_name):
        target_name = None
    inputs = list(zip(names, columns, flags or _categorical_flags(categorical, names), strict=True))
    if not is_partition:
        refuse_numbers_as_text([sample_text(inputs)])
    return TrainingTable(inputs, rows, y, target, target_name, _naming(source))


def is_stored_index(name: str) -> bool:
    """Whether pandas made this column to keep an unnamed index in Arrow or Parquet."""
    return _STORED_INDEX.fullmatch(name) is not None


def _namesake(y: Any, names: list[str], source: Source) -> int | None:
    """The position among `names` of the name that `y` carries, if the table has names."""
    # A column taken from a pyarrow table keeps its name in `_name`.
    name = getattr(y, "name", getattr(y, "_name", None))
    if name is None or source.labels is None or str(name) not in names:
        return None
    return names.index(str(name))


def _have_same_values(one: _core.Column, other: _core.Column) -> bool:
    values, ids = distinct_values(one)
    other_values, other_ids = distinct_values(other)
    return values == other_values and np.array_equal(ids, other_ids)


def read_target(y: Any, rows: int) -> _core.Column:
    target = named("y", read_column, y)
    if len(target) != rows:
        raise ValueError(f"X has {rows} rows, but y has {len(target)}")
    return target


def _check_shape(rows: int, features: int) -> None:
    """Refuse before anything is read. `rows` is 0 for a table that cannot tell yet."""
    if features == 0:
        raise ValueError(f"X has 0 feature(s) (shape={rows, 0}) while a minimum of 1 is required.")
    if rows > MAX_ROWS:
        raise ValueError(f"X has {rows} rows, and the limit is {MAX_ROWS}")


def _naming(source: Source) -> str:
    if source.labels is None:
        return "position"
    return "text" if all(isinstance(label, str) for label in source.labels) else "labels"


def _give_names(source: Source, feature_names: Any) -> None:
    is_unordered = isinstance(feature_names, set | frozenset)
    if is_unordered or isinstance(feature_names, str) or not isinstance(feature_names, Collection):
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
                f"categorical_features is a mask of {len(entries)} flags, "
                f"but X has {len(names)} columns"
            )
        return list(map(bool, entries))
    flags = [False] * len(names)
    positions = {name: position for position, name in enumerate(names)}
    for entry in entries:
        problem = f"categorical_features has {entry!r}, which is not a column of X"
        if isinstance(entry, str):
            flags[positions.get(entry) or position_of(entry, names, problem)] = True
        elif isinstance(entry, int | np.integer) and -len(names) <= entry < len(names):
            flags[entry] = True
        else:
            raise ValueError(problem)
    return flags
