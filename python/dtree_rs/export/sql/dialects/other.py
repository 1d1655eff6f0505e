"""Every other engine, through sqlglot. An engine's subclass overrides what sqlglot gets wrong.

The body of the query is standard SQL, so only names, values and casts are translated. Passing
the whole text through sqlglot would take many times as long as writing it.
"""

from __future__ import annotations

import datetime as dt
import math
import re
from typing import Any

from dtree_rs._extras import require
from dtree_rs.export.sql.dialects.base import Dialect

# sqlglot translates a zoned timestamp for these into a type that drops the offset.
_WITHOUT_ZONES = ("doris", "drill", "exasol", "fabric", "hive", "mysql", "starrocks")
# These store empty text, and empty bytes, as NULL.
_WITHOUT_EMPTY_TEXT = ("exasol", "oracle")
# sqlglot writes UNHEX wherever it knows no other function, but only these have it.
_WITH_UNHEX = (
    "clickhouse",
    "databricks",
    "doris",
    "dremio",
    "hive",
    "mysql",
    "spark",
    "spark2",
    "starrocks",
)


class OtherDialect(Dialect):
    double_type = "DOUBLE"

    def __init__(self, name: str) -> None:
        super().__init__()
        sqlglot = require("sqlglot", "sql")
        if not name or sqlglot.Dialect.get(name) is None:
            known = ", ".join(sorted(filter(None, (each.value for each in sqlglot.Dialects))))
            raise ValueError(f"dialect must be one of {known}, not {name!r}")
        self.name = name
        self._exp = sqlglot.exp
        self._generator = sqlglot.Dialect.get_or_raise(name).generator(
            unsupported_level=sqlglot.ErrorLevel.IGNORE
        )

    def _write(self, expression: object) -> str:
        sql = str(self._generator.generate(expression, copy=False))
        if losses := self._generator.unsupported_messages:
            raise ValueError(f"{sql} would not be exact: {losses[0]}")
        return sql

    def quote(self, name: str) -> str:
        return self._write(self._exp.to_identifier(name, quoted=True))

    def name_key(self, name: str) -> str:
        return name.casefold()

    def cast(self, sql: str, type_name: str) -> str:
        target = self._exp.DataType.build(type_name, dialect="duckdb")
        return self._write(self._exp.Cast(this=self._exp.Var(this=sql), to=target))

    def exact_text(self, source: str) -> str:
        return source

    def is_number(self, double: str) -> str:
        # False of NaN alone, whether the engine leaves it unordered or sorts it last.
        return f"1 / (ABS({double}) + 1) <= 1"

    def without_nan(self, double: str) -> str:
        return f"CASE WHEN {self.is_number(double)} THEN {double} END"

    def literal(self, value: Any) -> str:
        if self.name in _WITHOUT_EMPTY_TEXT and isinstance(value, str | bytes) and not value:
            raise self.cannot_hold(value)
        return super().literal(value)

    def float_literal(self, value: float) -> str:
        if math.isinf(value):
            raise self.cannot_hold(value)
        return super().float_literal(value)

    def text_literal(self, value: str) -> str:
        if "\0" in value:
            raise self.cannot_hold(value)
        return self._write(self._exp.Literal.string(value))

    def bytes_literal(self, value: bytes) -> str:
        sql = self._write(self._exp.Unhex(this=self._exp.Literal.string(value.hex())))
        if sql.startswith("UNHEX") and self.name not in _WITH_UNHEX:
            raise self.cannot_hold(value)
        return sql

    def time_literal(self, value: Any) -> str:
        if self.name in _WITHOUT_ZONES and getattr(value, "tzinfo", None):
            raise self.cannot_hold(value)
        return super().time_literal(value)

    def typed_time(self, text: str, type_name: str) -> str:
        # Some engines drop fractions of a second unless the type states its precision.
        if "." in text:
            type_name += "(3)" if re.search(r"\.\d{3}000", text) else "(6)"
        return super().typed_time(text, type_name)

    def interval_literal(self, value: dt.timedelta) -> str:
        raise self.cannot_hold(value)
