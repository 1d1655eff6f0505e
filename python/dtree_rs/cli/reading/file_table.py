"""A table in a file, read through DuckDB a batch at a time."""

from __future__ import annotations

import difflib
import glob
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from dtree_rs._sql_names import identifier, quoted_text

POSITION = "file_row_number"
"""SQL for the number of a row, from 0."""

_BATCH_ROWS = 8192
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class FileColumn:
    """A named SQL expression over the cells of a `FileTable`."""

    name: str
    sql: str
    type: str
    """DuckDB's name for it, such as BIGINT."""

    @property
    def is_integer(self) -> bool:
        return self.type.endswith(("INT", "INTEGER"))

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.type.startswith(("FLOAT", "DOUBLE", "DECIMAL"))

    @property
    def is_present(self) -> str:
        """A condition that holds where the value is not missing."""
        if self.type in ("FLOAT", "DOUBLE"):
            return f"coalesce(NOT isnan({self.sql}), false)"
        return f"{self.sql} IS NOT NULL"

    def cast(self, type: str) -> FileColumn:
        return self if type == self.type else FileColumn(self.name, f"({self.sql})::{type}", type)


class Cell(NamedTuple):
    position: int
    value: Any

    def __str__(self) -> str:
        return f"data row {self.position + 1:,} holds {self.value!r:.60}"


@dataclass(frozen=True)
class FileTable:
    """The rows that meet `condition` in `scan`, which is a Parquet file or a table."""

    connection: Any
    scan: str
    name: str
    columns: tuple[FileColumn, ...]
    separator: str | None
    """`None` for Parquet, whose columns come with their types. Other columns are all text."""
    condition: str = "true"

    def where(self, condition: str) -> FileTable:
        return replace(self, condition=f"{self.condition} AND ({condition})")

    def column(self, name: str) -> FileColumn:
        """Find a column. Letter case and outer spaces matter only if they tell two apart."""
        matches = [column for column in self.columns if column.name == name] or [
            column for column in self.columns if folded(column.name) == folded(name)
        ]
        if len(matches) == 1:
            return matches[0]
        names = {folded(column.name): column.name for column in self.columns}
        if close := difflib.get_close_matches(folded(name), names, n=1):
            hint = f"did you mean {names[close[0]]!r}?"
        else:
            shown = ", ".join(repr(column.name) for column in self.columns[:_NAMES_SHOWN])
            hint = f"its columns are {shown}{', ...' * (len(self.columns) > _NAMES_SHOWN)}"
        raise ValueError(f"{self.name} has no column {name!r}; {hint}")

    def named(self, lists: Iterable[str]) -> list[FileColumn]:
        """Find the columns in lists such as "a,b". A name with a comma in it can stand alone."""
        known = {column.name for column in self.columns}
        names = (name for each in lists for name in ([each] if each in known else each.split(",")))
        return [self.column(name) for name in names]

    def count(self) -> int:
        return int(self._run("count(*)").fetchall()[0][0])

    def first(self, column: FileColumn, condition: str) -> Cell | None:
        """The column's cell in the first row that meets `condition`. The scan stops there."""
        rows = self.where(condition)._run(f"{POSITION}, {column.sql}", "LIMIT 1").fetchall()
        return Cell(*rows[0]) if rows else None

    def distinct(self, column: FileColumn, limit: int | None = None) -> list[Any]:
        present = self.where(column.is_present)
        result = present._run(f"DISTINCT {column.sql}", f"LIMIT {limit}" if limit else "")
        return sorted(value for (value,) in result.fetchall())

    def rows(self, columns: Sequence[FileColumn]) -> Iterator[tuple[Any, ...]]:
        """Yield Python values. No other query may run until the last has been taken."""
        result = self._run(_selection(columns))
        while batch := result.fetchmany(_BATCH_ROWS):
            yield from batch

    def array(self, column: FileColumn) -> Any:
        return self._run(_selection([column])).fetchnumpy()[column.name]

    def stream(self, columns: Sequence[FileColumn]) -> Any:
        """A table for an estimator, which reads it as an Arrow stream."""
        return self.connection.sql(self.query(columns))

    def query(self, columns: Sequence[FileColumn]) -> str:
        return self._query(_selection(columns))

    def _query(self, selection: str, ending: str = "") -> str:
        return f"SELECT {selection} FROM {self.scan} WHERE {self.condition} {ending}"

    def _run(self, selection: str, ending: str = "") -> Any:
        return self.connection.execute(self._query(selection, ending))


def copy_to_parquet(connection: Any, query: str, path: Path, parameters: Any = None) -> None:
    target = literal(str(path))
    connection.execute(f"COPY ({query}) TO {target} (FORMAT parquet)", parameters)


def folded(text: str) -> str:
    """`text` without the differences that retyping it brings."""
    return unicodedata.normalize("NFC", text).strip().casefold()


def literal(text: str) -> str:
    return quoted_text(text).replace("\0", "' || chr(0) || '")


def literals(texts: Iterable[str]) -> str:
    return ", ".join(map(literal, texts))


def exact_path(path: Path) -> str:
    """`path` as a literal that DuckDB can take for neither a URL nor a pattern."""
    return literal(glob.escape(str(path.absolute())))


def _selection(columns: Sequence[FileColumn]) -> str:
    return ", ".join(f"{column.sql} AS {identifier(column.name)}" for column in columns)
