"""Find the table in delimited text: its separator, its header and its rows."""

from __future__ import annotations

import csv
import re
import shutil
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from dtree_rs.cli.output import counted, tell
from dtree_rs.cli.reading.source import (
    POSITION,
    Source,
    copy_to_parquet,
    exact_path,
    literal,
    literals,
)

_SEPARATORS = ("\t", ";", ",", "|")
_HEAD_LINES = 100
_LONGEST_ROW = 2**21
_TOTALS = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


@dataclass(frozen=True)
class TextOptions:
    """What the user said about a text file. `None` leaves it to be worked out."""

    encoding: str = "utf-8"
    separator: str | None = None
    skip: int | None = None
    decimal: str | None = None
    date_format: str | None = None
    na: tuple[str, ...] = ()


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int
    """Counted from 1."""


def parse_to_parquet(
    connection: Any, name: str, text: TextIO, options: TextOptions, scratch: Path
) -> tuple[Path, Header]:
    """Write the rows below the header as trimmed text cells, with null for an empty one."""
    head = list(islice(text, (options.skip or 0) + _HEAD_LINES))
    header = _find_header(name, head, options)
    body, parsed = scratch / "body.csv", scratch / "cells.parquet"
    with body.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(head[header.line :])
        shutil.copyfileobj(text, file)

    cells = [f"c{index}" for index in range(len(header.names))]
    scan = f"""read_csv(
        {exact_path(body)}, columns = {{{", ".join(f"{cell}: 'VARCHAR'" for cell in cells)}}},
        delim = {literal(header.separator)}, quote = '"', escape = '"', new_line = '\\n',
        header = false, auto_detect = false, hive_partitioning = false,
        max_line_size = {_LONGEST_ROW}, store_rejects = true)"""
    trimmed = ", ".join(f"nullif(nfc_normalize(trim({cell})), '') AS {cell}" for cell in cells)
    kept = ", ".join(
        f"if({cell} IN ({literals(options.na)}), NULL, {cell}) AS {cell}" if options.na else cell
        for cell in cells
    )
    copy_to_parquet(connection, f"SELECT {kept} FROM (SELECT {trimmed} FROM {scan})", parsed)
    body.unlink()
    _refuse_broken_rows(connection, name, header)
    return _without_empty_rows(connection, name, parsed, cells), header


def without_totals(source: Source) -> Source:
    """Leave out a last row that begins with the only "Total" in its column."""
    last = source.count() - 1
    for row in list(source.where(f"{POSITION} = {last}").rows(source.columns)):
        column, label = source.columns[0], row[0] or ""
        alike = source.where(f"{column.sql} = {literal(label)}")
        if last > 0 and _TOTALS.fullmatch(label) and alike.count() == 1:
            tell("note", f"left out the last row of {source.name}, which begins with {label!r}")
            return source.where(f"{POSITION} < {last}")
    return source


def _without_empty_rows(connection: Any, name: str, parsed: Path, cells: list[str]) -> Path:
    """They are removed, not just passed over, so that the other rows keep their numbers."""
    rows = f"FROM read_parquet({exact_path(parsed)}, hive_partitioning = false)"
    is_empty = f"coalesce({', '.join(cells)}) IS NULL"
    [(empty,)] = connection.execute(f"SELECT count(*) {rows} WHERE {is_empty}").fetchall()
    if not empty or len(cells) == 1:  # there an empty row is how a missing value is written
        return parsed
    tell("note", f"left out {counted(empty, 'empty row')} of {name}")
    filled = parsed.with_stem("filled")
    copy_to_parquet(connection, f"{rows} WHERE NOT {is_empty}", filled)
    return filled


def _find_header(name: str, head: list[str], options: TextOptions) -> Header:
    """The header is the first row that is more than half as full as the fullest."""
    skip = options.skip or 0
    lines = [line.removeprefix("\ufeff") for line in head[skip:]]
    separator = options.separator or max(_SEPARATORS, key=lambda each: _regularity(lines, each))
    rows = _split(lines, separator)
    if not rows:
        raise ValueError(f"{name} is empty")
    filled = {line: sum(map(bool, row)) for line, row in rows.items()}
    enough = max(filled.values()) // 2 + 1 if options.skip is None else 1
    line = next(line for line in rows if filled[line] >= enough)
    if line != min(rows):
        tell("note", f"took line {line} of {name} as the header; --skip overrides that")

    names = [unicodedata.normalize("NFC", cell) for cell in rows[line]]
    while not names[-1]:
        names.pop()
    if "" in names:
        tell("note", f"left out {counted(names.count(''), 'column')} with no name in {name}")
    for title, times in Counter(filter(None, names)).items():
        if times > 1:
            raise ValueError(f"the header of {name}, line {skip + line}, repeats {title!r}")
    header = Header(names, separator, skip + line)

    # DuckDB would first collect a complaint about every row of the file.
    below = [number for number in rows if number > line]
    if below and all(len(rows[n]) < len(names) or any(rows[n][len(names) :]) for n in below):
        raise _broken_row(name, header, skip + below[0], lines[below[0] - 1])
    return header


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The rows that hold anything, by the number of the line on which each ends."""
    csv.field_size_limit(_LONGEST_ROW)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return {line: row for line, row in rows if any(row)}


def _regularity(lines: list[str], separator: str) -> tuple[int, int, bool]:
    """How many rows `separator` cuts to one width, and that width; failing that, it is a comma.

    DuckDB's sniffer is not asked: one ragged line makes it see a single column.
    """
    widths = Counter(len(row) for row in _split(lines, separator).values() if len(row) > 1)
    width, rows = widths.most_common(1)[0] if widths else (0, 0)
    return rows, width, not rows and separator == ","


def _refuse_broken_rows(connection: Any, name: str, header: Header) -> None:
    rejects = connection.execute(
        f"""SELECT line, csv_line, error_type, error_message FROM reject_errors
            WHERE regexp_matches(replace(csv_line, {literal(header.separator)}, ''), '\\S')
            ORDER BY line LIMIT 1"""
    )
    for line, text, kind, message in rejects.fetchall():
        cause = None if kind.endswith("COLUMNS") else message
        raise _broken_row(name, header, header.line + line, text, cause)


def _broken_row(
    name: str, header: Header, line: int, text: str, cause: str | None = None
) -> ValueError:
    cause = cause or (
        f"it does not have the {counted(len(header.names), 'cell')} of the header on line "
        f"{header.line}; mend it, or pass --separator or --skip"
    )
    return ValueError(f"{name}, line {line:,} ({text.strip()!r:.60}): {cause}")
