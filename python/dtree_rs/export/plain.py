"""The user's rows and labels as the plain Python values that a tree holds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from dtree_rs.tree import Feature


def read_row(row: Any, features: Sequence[Feature]) -> tuple[Any, list[Any]]:
    """Return one row as a table that a model takes, and its values in the order of `features`."""
    if hasattr(row, "columns"):
        if len(row) != 1:
            raise ValueError(f"row must be a single row, but the frame has {len(row)}")
        names = getattr(row, "column_names", row.columns)
        table, cells = row, {str(name): plain_values(row[name])[0] for name in names}
    elif hasattr(row, "items"):
        table = {name: [value] for name, value in row.items()}
        cells = {str(name): plain_value(value) for name, value in row.items()}
    elif isinstance(row, Iterable) and not isinstance(row, str | bytes):
        return _read_sequence(row)
    else:
        raise TypeError(f"row must be a dict, a sequence, a Series or a frame, not {row!r}")
    if all(feature.name in cells for feature in features):
        return table, [cells[feature.name] for feature in features]
    return table, list(cells.values())


def plain_values(column: Any) -> list[Any]:
    """Read any one-dimensional array-like. Every kind of missing value becomes `None`."""
    values = column.to_pylist() if hasattr(column, "to_pylist") else column
    return [plain_value(value) for value in values]


def plain_value(value: Any) -> Any:
    if isinstance(value, np.datetime64 | np.timedelta64) and isinstance(value.item(), int):
        # Python's own times stop at microseconds.
        coarse = value.astype(f"{value.dtype.kind}8[us]")
        return coarse.item() if coarse == value else value
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    return float(value) if isinstance(value, Decimal) else value


def _read_sequence(row: Any) -> tuple[Any, list[Any]]:
    cells = list(row)
    if cells and isinstance(cells[0], list | tuple | np.ndarray):
        if len(cells) != 1:
            raise ValueError(f"row must be a single row, but it holds {len(cells)}")
        cells = list(cells[0])
    return [cells], plain_values(cells)
