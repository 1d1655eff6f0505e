"""DuckDB."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtree_rs._input.times import nanoseconds
from dtree_rs.export.sql.dialects.base import Dialect, Reading
from dtree_rs.export.sql.dialects.times import needs_nanoseconds
from dtree_rs.tree import Feature

# An `IN (...)` this long becomes a join, which shuffles the rows and, by the hundred, is very
# slow. A list in brackets inside a CASE is left alone.
_JOINED_LIST = 5


class DuckDB(Dialect):
    name = "DuckDB"
    double_type = "DOUBLE"

    def among(self, sql: str, literals: Sequence[str]) -> str:
        if len(literals) < _JOINED_LIST:
            return super().among(sql, literals)
        return f"CASE WHEN {sql} IS NOT NULL THEN {sql} IN [{', '.join(literals)}] END"

    def read_time(self, feature: Feature, source: str, values: Sequence[Any]) -> Reading:
        if any(map(needs_nanoseconds, values)):
            # A count suits columns of every precision, with a time zone or without.
            return Reading(f"epoch_ns({source})", lambda value: str(nanoseconds(value)))
        return super().read_time(feature, source, values)

    def escaped_text(self, value: str) -> str:
        return f"decode({self.bytes_literal(value.encode())})"

    def bytes_literal(self, value: bytes) -> str:
        return f"unhex('{value.hex()}')"

    def time_literal(self, value: Any) -> str:
        if isinstance(value, np.datetime64):
            return self.cast(f"'{value}'", "TIMESTAMP_NS")
        return super().time_literal(value)
