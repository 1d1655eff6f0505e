"""Open a CSV, TSV, gzip or Parquet file, or a pipe, as a `FileTable`."""

from __future__ import annotations

import gzip
import io
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from dtree_rs._extras import require
from dtree_rs._input.training import is_stored_index
from dtree_rs._sql_names import identifier
from dtree_rs.cli.output import STANDARD_STREAM
from dtree_rs.cli.reading.delimited import parse_to_parquet
from dtree_rs.cli.reading.file_table import POSITION, FileColumn, FileTable, exact_path
from dtree_rs.cli.reading.header import TextOptions
from dtree_rs.cli.reading.totals import without_totals
from dtree_rs.cli.signals import interruptible

_PARQUET_MAGIC = b"PAR1"
_GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = b"PK\x03\x04"
_MIN_WIDE_COLUMNS = 200
_MAX_CELLS_IN_MEMORY = 10_000_000


def local_file(name: str, scratch: Path) -> Path:
    """A path that can be read more than once: a pipe is copied into `scratch`."""
    path = Path(name)
    if name != STANDARD_STREAM and path.is_file():
        return path
    with sys.stdin.buffer if name == STANDARD_STREAM else path.open("rb") as pipe:
        copy = scratch / f"pipe-{pipe.fileno()}"
        with copy.open("wb") as file:
            shutil.copyfileobj(pipe, file)
    return copy


@contextmanager
def open_source(name: str, options: TextOptions, scratch: Path) -> Iterator[FileTable]:
    """Open the file `name`. Text is parsed once, into Parquet in `scratch`, for quick scans."""
    duckdb = require("duckdb", "cli")
    path = local_file(name, scratch)
    name = "standard input" if name == STANDARD_STREAM else name
    with path.open("rb") as file:
        magic = file.read(4)
    if magic == _ZIP_MAGIC:
        raise ValueError(f"{name} is a workbook or a zip archive; save the table as CSV")
    with _connect(duckdb, scratch) as connection, interruptible(connection):
        try:
            if magic == _PARQUET_MAGIC:
                source = _parquet(connection, name, path)
            else:
                source = _text(connection, name, path, magic, options, scratch)
        except UnicodeError as error:
            raise ValueError(
                f"{name} is not {options.encoding} text; name its encoding, "
                "as in --encoding cp1252 or --encoding utf-16"
            ) from error
        except (duckdb.Error, EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"cannot read {name}: {error}") from error
        yield source


def _connect(duckdb: Any, scratch: Path) -> Any:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "temp_directory": str(scratch / "spill"),
        }
    )
    connection.execute(
        "SET enable_progress_bar = false; SET enable_external_file_cache = false;"
        "SET parquet_metadata_cache = true; SET TimeZone = 'UTC'"
    )
    return connection


def _parquet(connection: Any, name: str, path: Path) -> FileTable:
    scan = f"read_parquet({exact_path(path)}, hive_partitioning = false)"
    schema = connection.execute(f"DESCRIBE FROM {scan}").fetchall()
    columns = tuple(
        FileColumn(title, identifier(title), type)
        for title, type, *_ in schema
        if not is_stored_index(title)
    )
    return FileTable(connection, scan, name, columns, separator=None)


def _text(
    connection: Any, name: str, path: Path, magic: bytes, options: TextOptions, scratch: Path
) -> FileTable:
    binary = gzip.GzipFile(path) if magic.startswith(_GZIP_MAGIC) else path.open("rb")
    with io.TextIOWrapper(binary, options.encoding) as text:
        parsed, header = parse_to_parquet(connection, name, text, options, scratch)
    cells = _parquet(connection, name, parsed)
    columns = tuple(
        replace(column, name=title)
        for title, column in zip(header.names, cells.columns, strict=True)
        if title
    )
    source = replace(cells, columns=columns, separator=header.separator)
    if _MIN_WIDE_COLUMNS <= len(columns) <= _MAX_CELLS_IN_MEMORY / max(source.count(), 1):
        # Typing takes a few queries a column, and each opens every column of a Parquet file.
        connection.execute(f"CREATE TABLE cells AS SELECT *, {POSITION} FROM {source.scan}")
        source = replace(source, scan="cells")
    return without_totals(source)
