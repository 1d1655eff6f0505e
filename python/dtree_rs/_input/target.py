"""The target and the weights."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtree_rs import _core
from dtree_rs._input.columns import distinct_values, read_column, read_named
from dtree_rs._input.libraries import is_from

MAX_CLASSES = _core.MAX_CLASSES
# Fourth powers of such values, times weights, stay within a float.
MAX_RESPONSE = 1e60
WEIGHT_RANGE = (1e-30, 1e30)

Floats = NDArray[np.float64]


class RowError(ValueError):
    """An error about one row, whose number takes the place of `{row}` in `message`."""

    def __init__(self, message: str, row: int | np.integer[Any]) -> None:
        super().__init__(message, int(row))

    def __str__(self) -> str:
        message, row = self.args
        return str(message.replace("{row}", str(row)))

    def after(self, rows: int) -> RowError:
        """The same error, in a table that has `rows` more rows at its start."""
        message, row = self.args
        return RowError(message, rows + row)


class Classes(NamedTuple):
    labels: NDArray[Any]
    """The distinct labels in order, in the user's own type."""
    ids: NDArray[np.uint32]


def as_vector(y: Any) -> Any:
    """`y` with one value a row, even if it came as a table of one column."""
    if isinstance(y, list | tuple) and y and isinstance(y[0], list | tuple | np.ndarray):
        y = np.array(y, dtype=object)
    elif hasattr(y, "__array__") and not hasattr(y, "__len__"):
        y = np.asarray(y)
    shape = getattr(y, "shape", ())
    if len(shape) < 2:
        return y
    if shape[1:] != (1,) or is_from(y, "scipy.sparse", "sparray", "spmatrix"):
        raise ValueError(f"y should be a 1d array of one target a row, but it has shape {shape}")
    from sklearn.exceptions import DataConversionWarning

    message = "A column-vector y was passed when a 1d array was expected; its one column is used"
    warnings.warn(message, DataConversionWarning, stacklevel=4)
    if is_from(y, "pandas", "DataFrame"):
        return y.iloc[:, 0]
    return y.to_series() if is_from(y, "polars", "DataFrame") else np.asarray(y)[:, 0]


def read_labels(
    column: _core.Column, name: str = "y", n_jobs: int | None = 1
) -> tuple[list[Any], NDArray[np.uint32]]:
    """The distinct labels as plain values, and each row's index among them."""
    values, ids = distinct_values(column, n_jobs)
    if len(ids) and ids.max() >= len(values):
        raise RowError(f"{name} has a missing label (None or NaN) at row {{row}}", ids.argmax())
    return values, ids


def read_classes(y: Any, column: _core.Column, n_jobs: int | None = 1) -> Classes:
    """The labels of `y` and each row's class id. `column` is `y` as the core reads it."""
    if len(column) > 20 * MAX_CLASSES and hasattr(y, "__array__"):
        # Sorting millions of distinct values takes seconds, and the first few show the fault.
        _class_labels(read_column(y[: 2 * MAX_CLASSES]), n_jobs)
    values, ids = _class_labels(column, n_jobs)
    return Classes(_in_own_type(values, ids, y), ids)


def check_class_count(count: int) -> None:
    if count > MAX_CLASSES:
        raise ValueError(f"y has at least {count} classes, and the limit is {MAX_CLASSES}")


def _class_labels(column: _core.Column, n_jobs: int | None) -> tuple[list[Any], NDArray[np.uint32]]:
    values, ids = read_labels(column, n_jobs=n_jobs)
    fraction = next((v for v in values if isinstance(v, float) and not v.is_integer()), None)
    if fraction is not None:
        raise ValueError(
            f"Unknown label type: continuous. y holds {fraction}, so it looks like a quantity: "
            "use CARTRegressor, or give the labels as text"
        )
    check_class_count(len(values))
    return values, ids


def _in_own_type(values: list[Any], ids: NDArray[np.uint32], y: Any) -> NDArray[Any]:
    """The plain `values` as the labels that `y` holds: its dtype, or its very objects."""
    if is_from(y, "pandas", "Series", "Index"):
        y = y.array  # which goes by position, whatever the index
    dtype = np.asarray(y[:1]).dtype if hasattr(y, "__array__") else np.dtype(object)
    if dtype.kind in "biuf" and dtype.itemsize <= 8:
        return np.array(values, dtype=dtype)
    is_array = isinstance(y, np.ndarray) or is_from(y, "pandas.api.extensions", "ExtensionArray")
    if (is_array or isinstance(y, Sequence)) and not (
        type(y[0]) is str and all(isinstance(value, str) for value in values)
    ):
        rows = np.empty(len(values), dtype=np.intp)
        rows[ids] = np.arange(len(ids))
        if dtype.kind in "USmM":
            return np.asarray(y[rows])
        if dtype.kind == "O":
            values = [y[row] for row in rows]
    kind, *others = set(map(type, values))
    if not others and (kind in (bool, int, float) or issubclass(kind, np.number | np.bool_)):
        numbers = np.array(values)
        if numbers.tolist() == values:  # NumPy makes floats of some wide integers
            return numbers
    return np.fromiter(values, dtype=object)


def _floats(name: str, column: _core.Column, n_jobs: int | None) -> Floats:
    try:
        return column.to_floats(n_jobs)
    except ValueError as error:
        raise ValueError(f"{name} must hold numbers, but {error}") from None


def read_responses(column: _core.Column, n_jobs: int | None = 1) -> Floats:
    responses = _floats("y", column, n_jobs)
    if not max(-responses.min(initial=0), responses.max(initial=0)) <= MAX_RESPONSE:
        row = np.argmin(np.abs(responses) <= MAX_RESPONSE)
        if np.isnan(responses[row]):
            raise RowError("y has a missing value (None or NaN) at row {row}", row)
        raise RowError(
            f"y holds {responses[row]} at row {{row}}; "
            f"infinity and sizes above {MAX_RESPONSE} cannot be averaged",
            row,
        )
    return responses


def read_any_weights(sample_weight: Any, rows: int, n_jobs: int | None = 1) -> Floats:
    """Each row's weight, without the checks that only a whole table can fail."""
    if isinstance(sample_weight, int | float | np.number):
        sample_weight = np.full(rows, sample_weight)
    if not isinstance(sample_weight, _core.Column):
        sample_weight = read_named("sample_weight", read_column, sample_weight)
    weights = _floats("sample_weight", sample_weight, n_jobs)
    if len(weights) != rows:
        raise ValueError(f"sample_weight has {len(weights)} values, but X has {rows} rows")
    if not (weights.min() >= 0 and weights.max() < np.inf):
        row = np.argmin((weights >= 0) & np.isfinite(weights))
        raise RowError(
            f"sample_weight must be finite and not negative, but row {{row}} has {weights[row]}",
            row,
        )
    return weights


def check_largest_weight(largest: float) -> None:
    if largest == 0:
        raise ValueError(
            "sample_weight is zero for every row; at least one weight must be non-zero"
        )
    if not WEIGHT_RANGE[0] <= largest <= WEIGHT_RANGE[1]:
        raise ValueError(
            f"the largest sample_weight is {largest}, outside the range {WEIGHT_RANGE}"
        )


def read_weights(sample_weight: Any, rows: int, n_jobs: int | None = 1) -> Floats | None:
    """Each row's weight; `None` if all are 1."""
    if sample_weight is None:
        return None
    weights = read_any_weights(sample_weight, rows, n_jobs)
    largest = weights.max()
    check_largest_weight(largest)
    return None if largest == 1 == weights.min() else weights


def read_class_weights(class_weight: Any, classes: Classes, weights: Floats | None) -> list[float]:
    count = len(classes.labels)
    if class_weight is None:
        return [1.0] * count
    totals = np.bincount(classes.ids, weights, count)
    if class_weight == "balanced":
        even_share = totals.sum() / np.count_nonzero(totals)
        return [float(even_share / total) if total else 1.0 for total in totals]
    labels = list(classes.labels)
    unknown = [label for label in class_weight if label not in labels]
    # A fold may lack a class; a name that matches nothing while a class has no weight is a mistake.
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {unknown[0]!r}, which is not a label in y")
    factors = [float(class_weight.get(label, 1.0)) for label in labels]
    if not totals @ factors > 0:
        raise ValueError("class_weight is zero for every row; at least one weight must be non-zero")
    return factors
