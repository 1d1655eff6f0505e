"""Read pandas, polars, Arrow, NumPy, dicts and lists into plain lists, importing none of them."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, NamedTuple


class RawColumn(NamedTuple):
    values: list[Any]
    """Plain Python values, with `None` for every kind of missing value."""
    declared_categorical: bool = False
    declared_order: list[Any] | None = None
    duration_unit: str | None = None


def read_frame(table: Any) -> dict[str, RawColumn] | None:
    """Read a table whose columns have names. Return `None` for any other."""
    if isinstance(table, list) and table and isinstance(table[0], Mapping):
        keys = dict.fromkeys(key for row in table for key in row)
        table = {key: [row.get(key) for row in table] for key in keys}
    if isinstance(table, Mapping):
        names = list(table)
    elif hasattr(table, "column_names"):
        names = table.column_names
    elif hasattr(table, "columns"):
        names = table.columns
    else:
        return None
    return {str(name): _read_column(table[name]) for name in names}


def read_rows(table: Any) -> list[RawColumn]:
    """Read a two-dimensional array or a list of rows."""
    rows = [read_values(row) for row in table]
    if len({len(row) for row in rows}) > 1:
        raise ValueError("the rows of X differ in length")
    return [RawColumn(list(values)) for values in zip(*rows, strict=True)]


def read_values(sequence: Any) -> list[Any]:
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(sequence, method):
            return [_plain(value) for value in getattr(sequence, method)()]
    return [_plain(value) for value in sequence]


def category_key(value: Any) -> tuple[int, Any]:
    """Order booleans, then numbers, text and bytes. It also keeps `True` apart from 1."""
    kinds: tuple[Any, ...] = (bool, (int, float), str, bytes, object)
    return next(rank for rank, kind in enumerate(kinds) if isinstance(value, kind)), value


def _read_column(column: Any) -> RawColumn:
    values = read_values(column)
    dtype: Any = getattr(column, "dtype", getattr(column, "type", None))
    kind, unit = type(dtype).__name__, _duration_unit(dtype)
    if kind == "Enum" or (kind == "CategoricalDtype" and dtype.ordered):
        return RawColumn(values, True, read_values(dtype.categories), unit)
    if kind == "DictionaryType" and dtype.ordered:
        whole = column.combine_chunks() if hasattr(column, "chunks") else column
        return RawColumn(values, True, read_values(whole.dictionary), unit)
    return RawColumn(values, kind in ("CategoricalDtype", "DictionaryType"), None, unit)


def _duration_unit(dtype: Any) -> str | None:
    """The unit in the name of a type of durations, as NumPy, Arrow or polars spells it."""
    name = str(getattr(getattr(dtype, "categories", None), "dtype", dtype))
    found = re.search(r"(?:timedelta64\[|duration\[|Duration\(time_unit=')(\w+)", name)
    if found is None:
        return None
    return found[1] if found[1] in ("ms", "us", "ns") else "s"


def _plain(value: Any) -> Any:
    if type(value).__module__ == "numpy":
        value = value.item()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC)  # Python subtracts times in one zone by the wall clock.
    return value
