"""The rows and labels that a view is given, read as a model reads them, into a tree's values."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtree_rs import _core
from dtree_rs._input.columns import named, read_column
from dtree_rs._input.tables import open_table
from dtree_rs._input.target import as_vector
from dtree_rs._input.times import time_reader
from dtree_rs._input.training import position_of
from dtree_rs.tree import Feature


def as_table(row: Any, features: Sequence[Feature]) -> Any:
    """Turn a row into a table. What already is a table stays as it is."""
    if hasattr(row, "columns") or getattr(row, "ndim", 1) == 2:
        return row
    if hasattr(row, "items"):
        # In training order, for a model that was given no names and so goes by position.
        order = {feature.name: feature.index for feature in features}
        cells = sorted(row.items(), key=lambda cell: order.get(str(cell[0]), len(order)))
        return {name: [value] for name, value in cells}
    if isinstance(row, str | bytes) or not isinstance(row, Iterable):
        raise TypeError(f"row must be a dict, a sequence, a Series or a frame, not {row!r}")
    return [list(row)]


def row_values(table: Any, features: Sequence[Feature]) -> list[Any]:
    """The values of a table's only row, in the order of `features`, with `None` for missing."""
    source = open_table(table)
    places = {name: place for place, name in enumerate(source.names())}
    by_name = all(feature.name in places for feature in features)
    columns, _ = source.read([places[each.name] if by_name else each.index for each in features])
    return [values[ids[0]] for values, ids in map(distinct_values, columns)]


def target_column(X: Any, y: Any) -> _core.Column:
    """Read `y`, which may be the name of a column of `X`."""
    if not isinstance(y, str):
        return named("y", read_column, as_vector(y))
    source = open_table(X)
    place = position_of(y, source.names(), f"y is {y!r}, which is not a column of X")
    return source.read([place])[0][0]


def distinct_values(column: _core.Column) -> tuple[list[Any], NDArray[np.uint32]]:
    """A column's values, once each and then `None`, and each row's position among them."""
    values, ids = column.factorize()
    _, convert = time_reader(column.time)
    return [*map(convert, values), None], np.minimum(ids, len(values))
