"""ClickHouse."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Sequence
from typing import Any

from dtree_rs._nanoseconds import nanoseconds
from dtree_rs.export.sql.dialects.base import NUMBER_TYPES, InputExpression
from dtree_rs.export.sql.dialects.other import OtherDialect
from dtree_rs.export.sql.dialects.times import clock_text, is_zoned, needs_nanoseconds
from dtree_rs.tree import Feature

# The defaults of `max_query_size` and `max_ast_elements`.
_QUERY_BYTES = 262_144
_ELEMENTS = 50_000
# Date32 and DateTime64 clamp other years, in all but the latest versions.
_YEARS = range(1900, 2300)


class ClickHouse(OtherDialect):
    def name_key(self, name: str) -> str:
        return name

    def quote(self, name: str) -> str:
        escaped = name.replace("\\", "\\\\").replace('"', '""')
        return '"' + escaped.replace("\n", "\\n").replace("\r", "\\r") + '"'

    def read_number(self, feature: Feature, source: str, cuts: Sequence[Any]) -> InputExpression:
        return super().read_number(feature, _checked(feature, source), cuts)

    def read_category(self, feature: Feature, source: str) -> InputExpression:
        return super().read_category(feature, _checked(feature, source))

    def read_time(self, feature: Feature, source: str, values: Sequence[Any]) -> InputExpression:
        """Compare times as text of one width, which has no limit of range and no zone to assume."""
        with_date = feature.type != "time"
        zeros = "0000-00-00 " * with_date + "00:00:00.000000000"

        def literal(value: Any) -> str:
            # Nanoseconds come in NumPy's types, which do not say whether the column had a zone.
            if feature.type == "duration" or needs_nanoseconds(value):
                raise self.cannot_hold(value)
            text = clock_text(nanoseconds(value), with_date=with_date)
            return f"'{text}{zeros[len(text) :]}'"

        text = f"toString({source}, 'UTC')" if is_zoned(values) else f"toString({source})"
        mismatch = _lacks_type(source, "Date" if with_date else "(^|[(])Time") if values else ""
        return InputExpression(
            f"concat({text}, substring('{zeros}', length({text}) + 1))", literal, mismatch
        )

    def exact_text(self, source: str) -> str:
        return f"toString({source})"  # an enum cannot be compared with text that it lacks

    def is_not_text(self, source: str) -> str:
        return _lacks_type(source, "String|Enum|UUID")

    def fail(self, message: str, source: str, reading: InputExpression) -> str:
        # The condition is repeated, since ClickHouse may evaluate an arm that no row takes.
        error = f"throwIf(ifNull({reading.mismatch}, 0), {self.literal(message)})"
        return f"CASE WHEN {error} THEN {reading.sql} END"

    def is_number(self, double: str) -> str:
        return f"NOT isNaN({double})"

    def float_literal(self, value: float) -> str:
        return f"toFloat64('{value}')" if math.isinf(value) else super().float_literal(value)

    def integer_literal(self, value: int) -> str:
        # A large literal is unsigned, and would have no type in common with a negative one.
        return f"toInt64({value})" if 2**32 <= value < 2**63 else str(value)

    def time_literal(self, value: Any) -> str:
        if isinstance(value, dt.date) and value.year not in _YEARS:
            raise self.cannot_hold(value)
        return super().time_literal(value)

    def typed_time(self, text: str, type_name: str) -> str:
        moment = "DateTime64(6, 'UTC')"
        target = {"DATE": "Date32", "TIME": "Time64(6)"}.get(type_name, moment)
        return f"CAST('{text.removesuffix('+00:00')}' AS {target})"

    def fit_to_limits(self, sql: str) -> str:
        """Raise the limits that a long query would pass. A read-only user can run the rest."""
        # A word or a call makes at most two elements of the syntax tree.
        elements = 2 * (len(sql.split()) + sql.count("("))
        if elements > _ELEMENTS:
            sql += (
                f"\nSETTINGS max_ast_elements = {elements}, "
                f"max_expanded_ast_elements = {100 * elements}"
            )
        if len(sql.encode()) >= _QUERY_BYTES:
            sql = re.sub("\n +", "\n", sql)  # names and text have their line breaks escaped
        # The limit on the text applies before the query's own settings are read.
        size = len(sql.encode())
        return sql if size < _QUERY_BYTES else f"SET max_query_size = {2 * size};\n{sql}"


def _checked(feature: Feature, source: str) -> str:
    """Multiply a column of numbers by one, which fails for the dates and text that a cast takes."""
    return f"({source} * 1)" if feature.type in NUMBER_TYPES else source


def _lacks_type(source: str, pattern: str) -> str:
    return f"NOT match(toTypeName({source}), '{pattern}') AND {source} IS NOT NULL"
