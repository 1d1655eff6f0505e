"""PostgreSQL."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Sequence
from typing import Any

from dtree_rs._input.times import nanoseconds
from dtree_rs.export.sql.dialects.base import Dialect, Reading
from dtree_rs.export.sql.dialects.times import clock_text, needs_nanoseconds
from dtree_rs.tree import Feature

_NAME_BYTES = 63
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\r": "\\r"})


class PostgreSQL(Dialect):
    name = "PostgreSQL"
    max_columns = 1664
    fence = "OFFSET 0"
    advice = "/* SET jit = off first: compiling this can take far longer than running it. */\n"
    double_type = "float8"

    def name_key(self, name: str) -> str:
        return self.shorten(name)

    def shorten(self, name: str, spare: int = 0) -> str:
        return name.encode()[: _NAME_BYTES - spare].decode(errors="ignore")

    def read_time(self, feature: Feature, source: str, values: Sequence[Any]) -> Reading:
        def literal(value: Any) -> str:
            if feature.kind != "numeric" or not needs_nanoseconds(value):
                return self.literal(value)
            # The column holds whole microseconds, so a cut rounded down to one divides it alike.
            microseconds = nanoseconds(value) // 1000
            if feature.type == "duration":
                return self.literal(dt.timedelta(microseconds=microseconds))
            # With no type, it takes the column's, which heeds the offset only if it has a zone.
            return f"'{clock_text(microseconds * 1000, with_date=feature.type != 'time')}+00'"

        return Reading(source, literal)

    def float_literal(self, value: float) -> str:
        return super().float_literal(value) if math.isinf(value) else f"{value!r}::float8"

    def text_literal(self, value: str) -> str:
        # What a backslash means in a plain string depends on a setting of the server.
        return self.escaped_text(value) if "\\" in value else super().text_literal(value)

    def escaped_text(self, value: str) -> str:
        if "\0" in value:
            raise self.cannot_hold(value)
        return f"E'{value.translate(_ESCAPES)}'"

    def bytes_literal(self, value: bytes) -> str:
        return f"decode('{value.hex()}', 'hex')"
