"""Parse the rows of delimited text into a Parquet file of text cells."""

from __future__ import annotations

import shutil
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from dtree_rs.cli.output import counted, log
from dtree_rs.cli.reading.file_table import (
    copy_to_parquet,
    exact_path,
    literal,
    literals,
)
from dtree_rs.cli.reading.header import (
    MAX_ROW_BYTES,
    Header,
    TextOptions,
    broken_row_error,
    find_header,
)

_HEAD_LINES = 100


def parse_to_parquet(
    connection: Any, name: str, text: TextIO, options: TextOptions, scratch: Path
) -> tuple[Path, Header]:
    """Write the rows below the header as trimmed text cells, with null for an empty one."""
    head = list(islice(text, (options.skip or 0) + _HEAD_LINES))
    header = find_header(name, head, options)
    body, parsed = scratch / "body.csv", scratch / "cells.parquet"
    with body.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(head[header.line :])
        shutil.copyfileobj(text, file)

    cells = [f"c{index}" for index in range(len(header.names))]
    scan = f"""read_csv(
        {exact_path(body)}, columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}},
        delim = {literal(header.separator)}, quote = '"', escape = '"', new_line = '\\n',
        header = false, auto_detect = false, hive_partitioning = false,
        max_line_size = {MAX_ROW_BYTES}, store_rejects = true)"""
    trimmed = ", ".join(f"nullif(nfc_normalize(trim({cell})), '') AS {cell}" for cell in cells)
    kept = ", ".join(
        f"if({cell} IN ({literals(options.na)}), NULL, {cell}) AS {cell}" if options.na else cell
        for cell in cells
    )
    copy_to_parquet(connection, f"SELECT {kept} FROM (SELECT {trimmed} FROM {scan})", parsed)
    body.unlink()
    _refuse_broken_rows(connection, name, header)
    return _without_empty_rows(connection, name, parsed, cells), header


def _without_empty_rows(connection: Any, name: str, parsed: Path, cells: list[str]) -> Path:
    """Rewrite the file without its empty rows, so that the rest are numbered consecutively."""
    rows = f"FROM read_parquet({exact_path(parsed)}, hive_partitioning = false)"
    is_empty = f"coalesce({', '.join(cells)}) IS NULL"
    [(empty,)] = connection.execute(f"SELECT count(*) {rows} WHERE {is_empty}").fetchall()
    # In a table of one column, an empty row is how a missing value is written.
    if not empty or len(cells) == 1:
        return parsed
    log("note", f"left out {counted(empty, 'empty row')} of {name}")
    filled = parsed.with_stem("filled")
    copy_to_parquet(connection, f"{rows} WHERE NOT {is_empty}", filled)
    return filled


def _refuse_broken_rows(connection: Any, name: str, header: Header) -> None:
    rejects = connection.execute(
        f"""SELECT line, csv_line, error_type, error_message FROM reject_errors
            WHERE regexp_matches(replace(csv_line, {literal(header.separator)}, ''), '\\S')
            ORDER BY line LIMIT 1"""
    )
    for line, text, kind, message in rejects.fetchall():
        cause = None if kind.endswith("COLUMNS") else message
        raise broken_row_error(name, header, header.line + line, text, cause)
