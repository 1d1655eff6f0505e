"""PostgreSQL."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Sequence
from typing import Any

from dtree_rs._nanoseconds import nanoseconds
from dtree_rs.export.sql.dialects.base import Dialect, InputExpression
from dtree_rs.export.sql.dialects.times import clock_text, is_zoned, needs_nanoseconds
from dtree_rs.tree import Feature

_NOT_TEXT = "bool, int2, int4, int8, numeric, float4, float8, date, time, timestamp, timestamptz"
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "''", "\r": "\\r"})


class PostgreSQL(Dialect):
    name = "PostgreSQL"
    max_columns = 1664
    max_name_bytes = 63
    fence = "OFFSET 0"
    advice = "/* SET jit = off first: compiling this can take far longer than running it. */\n"
    double_type = "float8"

    def name_key(self, name: str) -> str:
        return self.shorten(name)

    def read_category(self, feature: Feature, source: str) -> InputExpression:
        reading = super().read_category(feature, source)
        texts = feature.categories if feature.type == "text" else ()
        padded = [self.literal(text) for text in texts if text.endswith(" ")]
        if not padded:
            return reading
        # A cast strips the padding of char(n). `concat` keeps it, as a client receives it.
        whole = self.exact_text(f"concat({source})")
        sql = f"CASE WHEN {self.among(whole, padded)} THEN {whole} ELSE {reading.sql} END"
        return reading._replace(sql=sql)

    def read_time(self, feature: Feature, source: str, values: Sequence[Any]) -> InputExpression:
        def literal(value: Any) -> str:
            if feature.kind != "numeric" or not needs_nanoseconds(value):
                return self.literal(value)
            # The column holds whole microseconds, so a cut rounded down to one divides it alike.
            microseconds = nanoseconds(value) // 1000
            if feature.type == "duration":
                return self.literal(dt.timedelta(microseconds=microseconds))
            # With no type, it takes the column's, which heeds the offset only if it has a zone.
            return f"'{clock_text(microseconds * 1000, with_date=feature.type != 'time')}+00'"

        # These types would be converted in the session's time zone.
        others = {True: "date, timestamp", False: "timestamptz", None: ""}[is_zoned(values)]
        return InputExpression(source, literal, _has_type(source, others) if others else "")

    def is_not_text(self, source: str) -> str:
        return _has_type(source, _NOT_TEXT)

    def fail(self, message: str, source: str, reading: InputExpression) -> str:
        # A query cannot raise an error, but a failed cast does, and quotes its text.
        error = f"CAST({self.literal(message + ', not ')} || pg_typeof({source}) AS boolean)"
        return f"CASE WHEN {source} IS NULL THEN NULL WHEN {error} THEN {reading.sql} END"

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


def _has_type(source: str, types: str) -> str:
    return f"pg_typeof({source}) = ANY ('{{{types}}}'::regtype[])"
