"""A table of any kind, whose columns are read only when they are wanted."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dtree_rs import _core
from dtree_rs._input.columns import is_from, named, read_column, read_unusual, readable_polars

MAX_COLUMNS = 1_000_000
MAX_SPARSE_CELLS = 2**29

Columns = tuple[list[_core.Column], int]


class Source:
    """`labels` are the table's own column labels, if it has any."""

    def __init__(self, data: Any, labels: Sequence[Any] | None, width: int) -> None:
        if width > MAX_COLUMNS:
            raise ValueError(f"X has {width} columns, and the limit is {MAX_COLUMNS}")
        self.data = data
        self.labels = labels
        self.width = width
        self.n_jobs: int | None = None
        self.report: Callable[[int], None] | None = None

    def names(self) -> list[str]:
        if self.labels is None:
            return [f"x{index}" for index in range(self.width)]
        names = list(map(str, self.labels))
        if len(set(names)) < len(names):
            raise ValueError(
                f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}"
            )
        return names

    def read(self, wanted: list[int]) -> Columns:
        """The columns at the `wanted` positions, and the number of rows."""
        raise NotImplementedError

    def _named(self, index: int, read: Callable[[Any], _core.Column], values: Any) -> _core.Column:
        name = f"x{index}" if self.labels is None else str(self.labels[index])
        return named(f"column {name!r}", read, values)

    def _read_stream(self, stream: _core.ArrowStream, wanted: Iterable[int]) -> Columns:
        return stream.read(list(wanted), self.n_jobs, self.report)


class _Array(Source):
    def read(self, wanted: list[int]) -> Columns:
        array = self.data
        if array.dtype != object or isinstance(array, np.ma.MaskedArray):
            return [self._named(index, read_column, array[:, index]) for index in wanted], len(
                array
            )
        read = zip(wanted, _core.read_objects(array, wanted), strict=True)
        return [
            self._named(index, read_unusual, array[:, index]) if column is None else column
            for index, column in read
        ], len(array)


class _Rows(Source):
    def read(self, wanted: list[int]) -> Columns:
        read = zip(wanted, _core.read_rows(self.data, self.width, wanted), strict=True)
        return [
            self._named(index, read_unusual, (row[index] for row in self.data))
            if column is None
            else column
            for index, column in read
        ], len(self.data)


class _Sparse(Source):
    def read(self, wanted: list[int]) -> Columns:
        rows = self.data.shape[0]
        if rows * len(wanted) > MAX_SPARSE_CELLS:
            raise ValueError(
                f"X is a sparse matrix of {rows} x {len(wanted)} cells, which would be made dense, "
                f"and the limit is {MAX_SPARSE_CELLS}"
            )
        dense = self.data.tocsc()[:, wanted].toarray(order="F")
        return [
            self._named(index, read_column, column)
            for index, column in zip(wanted, dense.T, strict=True)
        ], rows


class _ColumnList(Source):
    def read(self, wanted: list[int]) -> Columns:
        # A model may test no column, and its answer still needs a length.
        columns = [self._named(index, read_column, self.data[index]) for index in wanted or [0]]
        return columns[: len(wanted)], len(columns[0])


class _Pandas(Source):
    def read(self, wanted: list[int]) -> Columns:
        # Going through a Series would cost more than the rest of a small prediction.
        arrays = {index: self.data._get_column_array(index) for index in wanted}
        in_arrow = [index for index, array in arrays.items() if hasattr(array, "_pa_array")]
        columns: dict[int, _core.Column] = {}
        if in_arrow:
            names = self.names()
            table = sys.modules["pyarrow"].table(
                {names[index]: arrays[index].__arrow_array__() for index in in_arrow}
            )
            stream = _core.ArrowStream(table.__arrow_c_stream__())
            columns.update(
                zip(in_arrow, self._read_stream(stream, range(len(in_arrow)))[0], strict=True)
            )
        return [
            columns[index] if index in columns else self._named(index, read_column, array)
            for index, array in arrays.items()
        ], len(self.data)


class _Polars(Source):
    def read(self, wanted: list[int]) -> Columns:
        frame = readable_polars(self.data[:, wanted])
        stream = _core.ArrowStream(frame.__arrow_c_stream__())
        return self._read_stream(stream, range(len(wanted)))[0], self.data.height


class _Stream(Source):
    def read(self, wanted: list[int]) -> Columns:
        return self._read_stream(self.data, wanted)


def open_table(X: Any) -> Source:
    if isinstance(X, np.ndarray):
        return _open_array(X)
    if is_from(X, "pandas", "DataFrame"):
        labels = X.columns.tolist()
        return _Pandas(X, labels, len(labels))
    if is_from(X, "polars", "DataFrame"):
        return _Polars(X, X.columns, X.width)
    if is_from(X, "polars", "LazyFrame"):
        X = X.collect_batches()
    elif is_from(X, "pyarrow.dataset", "Dataset"):
        X = X.scanner().to_reader()
    elif is_from(X, "pyarrow.dataset", "Scanner"):
        X = X.to_reader()
    elif is_from(X, "dask.dataframe", "DataFrame"):
        raise TypeError("X is a Dask DataFrame: use dtree_rs.dask, or compute it first")
    if is_from(X, "scipy.sparse", "sparray", "spmatrix") and X.ndim == 2:
        return _Sparse(X, None, X.shape[1])
    if isinstance(X, Mapping):
        return _ColumnList(list(X.values()), list(X), len(X))
    if _is_stream(X):
        stream = _core.ArrowStream(X.__arrow_c_stream__())
        return _Stream(stream, stream.names, len(stream.names))
    if hasattr(X, "__array__"):
        return _open_array(np.asarray(X))
    if isinstance(X, str | bytes | Set) or not isinstance(X, Iterable):
        raise TypeError(
            f"X must be a table, such as a frame, an array or a list of rows, not {type(X).__name__}"
        )
    return _open_rows(X if isinstance(X, list) else list(X))


def _is_stream(X: Any) -> bool:
    is_column = any(is_from(X, library, "Series") for library in ("pandas", "polars"))
    return hasattr(type(X), "__arrow_c_stream__") and not is_column


def _open_array(array: NDArray[Any]) -> Source:
    if (fields := array.dtype.names) and array.ndim == 1:
        return _ColumnList([array[field] for field in fields], fields, len(fields))
    if array.ndim != 2:
        raise ValueError(_not_a_table(f"has shape {array.shape}"))
    return _Array(
        np.asarray(array) if isinstance(array, np.matrix) else array, None, array.shape[1]
    )


def _open_rows(rows: list[Any]) -> Source:
    if not rows:
        raise ValueError("X has no rows")
    first = rows[0]
    if all(isinstance(row, Mapping) for row in rows):
        labels = list(dict.fromkeys(label for row in rows for label in row))
        return _Rows([[row.get(label) for label in labels] for row in rows], labels, len(labels))
    if isinstance(first, str | bytes) or not isinstance(first, Iterable):
        raise ValueError(_not_a_table("is a list of single values"))
    if not isinstance(first, list | tuple):
        rows = [list(row) for row in rows]
    return _Rows(rows, None, len(rows[0]))


def _not_a_table(problem: str) -> str:
    return f"X must have rows and columns, but it {problem}. Reshape your data: one row is [[a, b]], and one column [[a], [b]]"
