"""Every other engine, through sqlglot.

The body of the query is standard SQL, so only names, values and casts are translated. Passing
the whole text through sqlglot would take many times as long as writing it.
"""

from __future__ import annotations

import datetime as dt
import math

from dtree_rs._extras import require
from dtree_rs.export.sql.dialects.base import Dialect

# These engines ignore case, and spaces at the end of text, unless told otherwise.
_EXACT_TEXT = {
    "mysql": "CAST(CONVERT({} USING utf8mb4) AS BINARY)",
    "tsql": "CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2",
}


class OtherDialect(Dialect):
    double_type = "DOUBLE"

    def __init__(self, name: str) -> None:
        sqlglot = require("sqlglot", "sql")
        if not name or sqlglot.Dialect.get(name) is None:
            known = ", ".join(sorted(filter(None, (each.value for each in sqlglot.Dialects))))
            raise ValueError(f"dialect must be one of {known}, not {name!r}")
        self.name = name
        self._exp = sqlglot.exp
        self._generator = sqlglot.Dialect.get_or_raise(name).generator()

    def _write(self, expression: object) -> str:
        return str(self._generator.generate(expression, copy=False))

    def quote(self, name: str) -> str:
        return self._write(self._exp.to_identifier(name, quoted=True))

    def name_key(self, name: str) -> str:
        return name.casefold()

    def cast(self, sql: str, type_name: str) -> str:
        if type_name.startswith("TIME"):
            type_name += "(6)"  # some engines drop fractions of a second by default
        target = self._exp.DataType.build(type_name, dialect="duckdb")
        return self._write(self._exp.Cast(this=self._exp.Var(this=sql), to=target))

    def exact_text(self, source: str) -> str:
        return _EXACT_TEXT.get(self.name, "{}").format(source)

    def is_number(self, double: str) -> str:
        # False of NaN alone, whether the engine leaves it unordered or sorts it last.
        return f"1 / (ABS({double}) + 1) <= 1"

    def without_nan(self, double: str) -> str:
        return f"CASE WHEN {self.is_number(double)} THEN {double} END"

    def float_literal(self, value: float) -> str:
        if math.isinf(value):
            raise self.cannot_hold(value)
        return super().float_literal(value)

    def text_literal(self, value: str) -> str:
        if "\0" in value:
            raise self.cannot_hold(value)
        prefix = "N" if self.name == "tsql" else ""
        return prefix + self._write(self._exp.Literal.string(value))

    def boolean_literal(self, value: bool) -> str:
        return str(int(value)) if self.name == "tsql" else super().boolean_literal(value)

    def bytes_literal(self, value: bytes) -> str:
        return self._write(self._exp.Unhex(this=self._exp.Literal.string(value.hex())))

    def interval_literal(self, value: dt.timedelta) -> str:
        raise self.cannot_hold(value)
