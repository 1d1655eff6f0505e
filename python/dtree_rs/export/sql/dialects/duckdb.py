"""DuckDB."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtree_rs.export.sql.dialects.base import Dialect, Reading
from dtree_rs.export.sql.dialects.times import nanoseconds, needs_nanoseconds
from dtree_rs.tree import Feature


class DuckDB(Dialect):
    name = "DuckDB"
    double_type = "DOUBLE"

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
