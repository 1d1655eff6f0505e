"""DuckDB."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dtree_rs._nanoseconds import nanoseconds
from dtree_rs.export.sql.dialects.base import Dialect, InputExpression
from dtree_rs.export.sql.dialects.times import is_zoned, needs_nanoseconds
from dtree_rs.tree import Feature

# An `IN (...)` this long becomes a join, which shuffles the rows and, by the hundred, is very
# slow. A list in brackets inside a CASE is left alone.
_JOINED_LIST = 5
_NOT_TEXT = "^(BOOLEAN|U?(TINY|SMALL|BIG|HUGE)?INT|FLOAT|DOUBLE|DECIMAL|DATE|TIME|BLOB)"
# By whether the column had a time zone in training, which may be unknown.
_MOMENT_TYPES = {True: "TIMESTAMP WITH", False: "^(DATE|TIMESTAMP(_.*)?)$", None: "DATE|TIMESTAMP"}
# The text that DuckDB's CSV reader turns into each boolean.
_SPELLINGS = {"true": ("true", "t", "yes", "y"), "false": ("false", "f", "no", "n")}


class DuckDB(Dialect):
    name = "DuckDB"
    double_type = "DOUBLE"

    def among(self, sql: str, literals: Sequence[str]) -> str:
        if len(literals) < _JOINED_LIST:
            return super().among(sql, literals)
        return f"CASE WHEN {sql} IS NOT NULL THEN {sql} IN [{', '.join(literals)}] END"

    def read_category(self, feature: Feature, source: str) -> InputExpression:
        reading = super().read_category(feature, source)
        if feature.type != "text":
            return reading
        arms = ""
        for boolean, spellings in _SPELLINGS.items():
            found = [value for value in feature.categories if value.lower() in spellings]
            if len(found) == 1 and found != [boolean]:
                is_that = f"typeof({source}) = 'BOOLEAN' AND {reading.sql} = '{boolean}'"
                arms += f"WHEN {is_that} THEN {self.literal(found[0])} "
        return reading._replace(sql=f"CASE {arms}ELSE {reading.sql} END") if arms else reading

    def read_time(self, feature: Feature, source: str, values: Sequence[Any]) -> InputExpression:
        types = {"time": "^TIME(_NS)?$", "duration": "INTERVAL"}.get(feature.type)
        mismatch = f"NOT {_has_type(source, types or _MOMENT_TYPES[is_zoned(values)])}"
        if any(map(needs_nanoseconds, values)):
            # A count suits columns of every precision, with a time zone or without.
            return InputExpression(
                f"epoch_ns({source})", lambda value: str(nanoseconds(value)), mismatch
            )
        return InputExpression(source, self.literal, mismatch)

    def is_not_text(self, source: str) -> str:
        return _has_type(source, _NOT_TEXT)

    def fail(self, message: str, source: str, reading: InputExpression) -> str:
        error = f"error({self.literal(message + ', not ')} || typeof({source}))"
        return f"CASE WHEN {source} IS NOT NULL THEN {error} END"

    def escaped_text(self, value: str) -> str:
        return f"decode({self.bytes_literal(value.encode())})"

    def bytes_literal(self, value: bytes) -> str:
        return f"unhex('{value.hex()}')"

    def time_literal(self, value: Any) -> str:
        if isinstance(value, np.datetime64):
            return self.cast(f"'{value}'", "TIMESTAMP_NS")
        return super().time_literal(value)


def _has_type(source: str, pattern: str) -> str:
    return f"regexp_matches(typeof({source}), '{pattern}')"
