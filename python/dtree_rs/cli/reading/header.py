"""Find the separator and the header of delimited text, from its first lines."""

from __future__ import annotations

import csv
import unicodedata
from collections import Counter
from dataclasses import dataclass

from dtree_rs.cli.output import counted, log

_SEPARATORS = ("\t", ";", ",", "|")
MAX_ROW_BYTES = 2**21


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


def find_header(name: str, head: list[str], options: TextOptions) -> Header:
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
        log("note", f"took line {line} of {name} as the header; --skip overrides that")

    names = [unicodedata.normalize("NFC", cell) for cell in rows[line]]
    while not names[-1]:
        names.pop()
    if "" in names:
        log("note", f"left out {counted(names.count(''), 'column')} with no name in {name}")
    for title, times in Counter(filter(None, names)).items():
        if times > 1:
            raise ValueError(f"the header of {name}, line {skip + line}, repeats {title!r}")
    header = Header(names, separator, skip + line)

    # A header that suits no row is refused here: DuckDB would first log an error for each row.
    below = [number for number in rows if number > line]
    if below and all(len(rows[n]) < len(names) or any(rows[n][len(names) :]) for n in below):
        raise broken_row_error(name, header, skip + below[0], lines[below[0] - 1])
    return header


def _split(lines: list[str], separator: str) -> dict[int, list[str]]:
    """The rows that hold anything, by the number of the line on which each ends."""
    csv.field_size_limit(MAX_ROW_BYTES)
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


def broken_row_error(
    name: str, header: Header, line: int, text: str, cause: str | None = None
) -> ValueError:
    cause = cause or (
        f"it does not have the {counted(len(header.names), 'cell')} of the header on line "
        f"{header.line}; mend it, or pass --separator or --skip"
    )
    return ValueError(f"{name}, line {line:,} ({text.strip()!r:.60}): {cause}")
