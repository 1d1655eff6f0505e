"""One column, from NumPy, pandas, Arrow or plain Python."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Callable, Iterable, Mapping, Set
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtree_rs import _core
from dtree_rs._input.times import is_time, time_column, time_column_of_objects, zone_name

_FLAGS = _core.Levels(_core.read_rows([(False,), (True,)], 1, [0])[0])
# By the identity of a pandas index of categories, which cannot change.
_known_levels: dict[int, _core.Levels] = {}


def is_from(value: object, library: str, *types: str) -> bool:
    """Whether `value` is of a type in `library`, which is never imported to find out."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in types))


def named(name: str, read: Callable[..., _core.Column], *arguments: Any) -> _core.Column:
    """`read(*arguments)`, with the column's name in any complaint."""
    try:
        return read(*arguments)
    except TypeError as error:
        raise TypeError(f"cannot use {name}: {error}") from None
    except (ValueError, OverflowError) as error:
        raise ValueError(f"cannot use {name}: {error}") from None


def read_column(values: Any) -> _core.Column:
    if isinstance(values, np.ndarray):
        return _read_numpy(values)
    if is_from(values, "pandas", "Categorical"):
        return _read_categorical(values)
    if is_from(values, "pandas", "Series", "Index"):
        return read_column(values.array)
    if is_from(values, "pandas.api.extensions", "ExtensionArray"):
        return _read_pandas(values)
    if is_from(values, "polars", "Series"):
        return _read_stream(readable_polars(values.to_frame()))
    if is_from(values, "pyarrow", "Array", "ChunkedArray"):
        return _read_stream(sys.modules["pyarrow"].table({"values": values}))
    if hasattr(values, "__array__"):
        return _read_numpy(np.asarray(values))
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise TypeError(f"expected a sequence of values, not {type(values).__name__}")
    return read_objects(np.fromiter(values, dtype=object))


def readable_polars(frame: Any) -> Any:
    """`frame` without the types that polars alone understands."""
    polars = sys.modules["polars"]
    for name, dtype in frame.schema.items():
        if dtype == polars.Object or str(dtype) in ("Int128", "UInt128"):
            raise TypeError(f"column {name!r} has type {dtype}, which a tree cannot split on")
    return frame


def _read_stream(table: Any) -> _core.Column:
    return _core.ArrowStream(table.__arrow_c_stream__()).read([0], None, None)[0][0]


def _read_numpy(values: NDArray[Any], missing: NDArray[np.bool_] | None = None) -> _core.Column:
    if values.ndim != 1:
        raise ValueError(f"expected one value a row, not an array of shape {values.shape}")
    if isinstance(values, np.ma.MaskedArray):
        return _read_numpy(values.data, np.ma.getmaskarray(values))
    kind = values.dtype.kind
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    if kind in "iuf":
        if kind == "f" and values.itemsize not in (4, 8):
            values = values.astype(np.float64)
        return _core.Column.of_numbers(values, missing)
    if kind == "b":
        codes = np.ascontiguousarray(values).view(np.int8)
        return _core.Column.of_codes(
            codes if missing is None else codes | -missing.view(np.int8), _FLAGS, False
        )
    if kind in "mM":
        return time_column(
            values if missing is None else np.where(missing, values.dtype.type("NaT"), values)
        )
    if kind == "c":
        raise ValueError("Complex data not supported")
    objects = values.astype(object, copy=missing is not None)
    if missing is not None:
        objects[missing] = None
    return read_objects(objects)


def _read_categorical(values: Any) -> _core.Column:
    dtype = values.dtype
    key = id(categories := dtype.categories)
    if (levels := _known_levels.get(key)) is None:
        levels = _known_levels[key] = _core.Levels(read_column(categories))
        weakref.finalize(categories, _known_levels.pop, key, None)
    return _core.Column.of_codes(np.ascontiguousarray(values.codes), levels, bool(dtype.ordered))


def _read_pandas(values: Any) -> _core.Column:
    dtype = values.dtype
    if is_from(values, "pandas.arrays", "ArrowExtensionArray"):
        return read_column(values.__arrow_array__())
    if is_from(values, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
        return _read_numpy(values.to_numpy(dtype.numpy_dtype, na_value=0), values.isna())
    if zone := getattr(dtype, "tz", None):
        return time_column(values.to_numpy(f"datetime64[{dtype.unit}]"), zone_name(zone))
    if is_from(values, "pandas.arrays", "IntervalArray"):  # the categories of pandas.cut
        return _read_numpy(
            np.array([str(interval) for interval in values], dtype=object), values.isna()
        )
    return _read_numpy(np.asarray(values))


def read_objects(values: NDArray[np.object_]) -> _core.Column:
    column = _core.read_objects(values[:, None], [0])[0]
    return read_unusual(values) if column is None else column


def read_unusual(values: Iterable[Any]) -> _core.Column:
    """Objects that are not all of Python's plain types."""
    plain = [_plain(value) for value in values]
    if any(map(is_time, plain)):
        return time_column_of_objects(plain)
    column = _core.read_objects(np.fromiter(plain, dtype=object)[:, None], [0])[0]
    assert column is not None, "every value is plain by now"
    return column


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        value.encode()  # refuses lone surrogates
        return value
    if value is None or isinstance(value, float | bytes):
        return value
    if isinstance(value, int):
        if not -(2**63) <= value < 2**64:
            raise ValueError(f"the integer {value} needs more than 64 bits")
        return value
    if is_time(value):
        return value if value == value else None
    if isinstance(value, Decimal | Fraction | np.floating):
        return float(value)
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if value is np.ma.masked or type(value).__name__ == "NAType":
        return None
    raise TypeError(
        "each argument must be a string, bytes, a boolean, a date, a time or a real number, "
        f"not {type(value).__name__}"
    )
