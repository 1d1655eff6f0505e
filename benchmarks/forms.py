"""The forms in which a user may hold a table. Conversion is off the clock."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.tables import Table

Form = Callable[[Table], Table]


def as_numbers(X: pd.DataFrame, dtype: type = np.float32) -> np.ndarray:
    """A row-major matrix with each category as its code, and -1 for a missing one."""
    matrix = np.empty(X.shape, dtype)
    for position, (_, column) in enumerate(X.items()):
        matrix[:, position] = column.cat.codes if column.dtype == "category" else column
    return matrix


def as_arrow_text(X: pd.DataFrame) -> pa.Table:
    return pa.table({name: pa.array(column).cast(pa.string()) for name, column in X.items()})


def _as_polars_text(X: pd.DataFrame) -> Any:
    import polars as pl  # only after the fork, which its threads do not survive

    return pl.from_arrow(as_arrow_text(X))


def _as_object_text(X: pd.DataFrame) -> pd.DataFrame:
    return X.astype(object)


def _features(convert: Callable[[pd.DataFrame], Any]) -> Form:
    return lambda table: replace(table, X=convert(table.X), X_test=convert(table.X_test))


def _labels(convert: Callable[[np.ndarray], np.ndarray]) -> Form:
    return lambda table: replace(table, y=convert(table.y), y_test=convert(table.y_test))


def _first_tenth(table: Table) -> Table:
    rows = len(table.y) // 10
    return replace(table, X=table.X[:rows], y=table.y[:rows])


FORMS: dict[str, Form] = {
    "frame": lambda table: table,
    "first-tenth": _first_tenth,
    "pandas": _features(lambda X: as_arrow_text(X).to_pandas(use_threads=False)),
    "pandas-object": _features(_as_object_text),
    "polars": _features(_as_polars_text),
    "arrow": _features(as_arrow_text),
    "numpy-c": _features(lambda X: as_numbers(X, np.float64)),
    "numpy-fortran": _features(lambda X: np.asfortranarray(as_numbers(X, np.float64))),
    "numpy-codes": _features(lambda X: as_numbers(X, np.int64)),
    "lists": _features(lambda X: as_numbers(X, np.float64).tolist()),
    "text-labels": _labels(lambda y: np.array(["no", "yes"], dtype=object)[y]),
    "two-classes": _labels(lambda y: y % 2),
}
