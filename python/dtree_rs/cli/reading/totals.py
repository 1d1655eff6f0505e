"""Recognise the row of totals that a spreadsheet puts under a table."""

from __future__ import annotations

import re

from dtree_rs.cli.output import log
from dtree_rs.cli.reading.file_table import (
    POSITION,
    FileTable,
    literal,
)

_TOTALS = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)


def without_totals(source: FileTable) -> FileTable:
    """Leave out a last row that begins with the only "Total" in its column."""
    last = source.count() - 1
    for row in list(source.where(f"{POSITION} = {last}").rows(source.columns)):
        column, label = source.columns[0], row[0] or ""
        alike = source.where(f"{column.sql} = {literal(label)}")
        if last > 0 and _TOTALS.fullmatch(label) and alike.count() == 1:
            log("note", f"left out the last row of {source.name}, which begins with {label!r}")
            return source.where(f"{POSITION} < {last}")
    return source
