"""SQLite, which keeps dates and times as ISO text and booleans as 0 and 1."""

from __future__ import annotations

import datetime as dt
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from dtree_rs._input.times import nanoseconds
from dtree_rs.export.sql.dialects.base import Dialect, Reading
from dtree_rs.export.sql.dialects.times import clock_text
from dtree_rs.export.sql.syntax import fold
from dtree_rs.tree import Feature

_LARGEST_SHIFT = 62


class SQLite(Dialect):
    name = "SQLite"
    max_columns = 2000
    reserved_names = ("true", "false")  # a subquery renames columns that are called so
    fence = "LIMIT -1 OFFSET 0"
    double_type = "REAL"
    greatest_function = "max"

    def read_number(self, feature: Feature, source: str, cuts: Sequence[Any]) -> Reading:
        if feature.type == "integer":
            return Reading(self.cast(source, "NUMERIC"), self.literal)
        return super().read_number(feature, source, cuts)

    def read_category(self, feature: Feature, source: str) -> Reading:
        if feature.type == "mixed":
            return Reading(f"{source} COLLATE BINARY", self.literal)
        return super().read_category(feature, source)

    def read_time(self, feature: Feature, source: str, values: Sequence[Any]) -> Reading:
        if feature.type == "date":
            return Reading(f"date({source})", self.literal)
        if feature.type == "duration":
            return Reading(f"{source} /* in nanoseconds */", self.literal)
        # Rewrite the text as `clock_text` would. The date functions apply the offset from UTC, but
        # round to milliseconds, so the fraction of a second goes around them.
        with_date = feature.type == "datetime"
        width = len(clock_text(0, with_date=with_date))
        tail = f"substr({source}, {width + 1})"
        offset = f"ltrim({tail}, '.0123456789')"
        fraction = f"rtrim(substr({tail}, 1, length({tail}) - length({offset})), '.0')"
        return Reading(
            f"({feature.type}(substr({source}, 1, {width}) || {offset}) || {fraction})",
            lambda value: f"'{clock_text(nanoseconds(value), with_date=with_date)}'",
        )

    def exact_text(self, source: str) -> str:
        return f"{self.cast(source, 'TEXT')} COLLATE BINARY"

    def without_nan(self, double: str) -> str:
        return double  # NaN is stored as NULL

    def check_one_type(self, values: Sequence[Any], what: str) -> None:
        """Any column holds values of any type, but a boolean is only a number."""
        if len(set(map(type, values))) > 1 and len(set(map(self.literal, values))) < len(values):
            raise ValueError(f"{what} include two that SQLite stores alike, such as True and 1")

    def float_literal(self, value: float) -> str:
        if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        for digits in (repr(value), f"{value:.17g}", f"{value:.18g}"):
            if _parses_exactly(digits, value):
                return digits
        return _binary_fraction(value)

    def escaped_text(self, value: str) -> str:
        pieces = [
            f"char({ord(piece)})" if piece in ("\0", "\r") else self.text_literal(piece)
            for piece in re.findall("[\0\r]|[^\0\r]+", value)
        ]
        return f"({fold(pieces, ' || '.join)})"

    def boolean_literal(self, value: bool) -> str:
        return str(int(value))

    def integer_literal(self, value: int) -> str:
        if not -(2**63) <= value < 2**63:
            raise self.cannot_hold(value)
        return str(value)

    def time_literal(self, value: Any) -> str:
        if isinstance(value, dt.timedelta | np.timedelta64):
            return self.integer_literal(nanoseconds(value))
        return "'" + str(value).replace("T", " ") + "'"


def _parses_exactly(digits: str, value: float) -> bool:
    """Whether SQLite is sure to read `digits` as `value`.

    It divides the digits by a power of ten: in floats on some machines, and on others in a wider
    type, whose result it rounds a second time. That goes wrong only half-way between two floats.
    """
    mantissa, _, exponent = digits.partition("e")
    whole, _, fraction = mantissa.partition(".")
    places = len(fraction) - int(exponent or 0)
    if not 0 < places <= 22:  # beyond that, a power of ten is not a float
        return False
    count, scale = int(whole + fraction), int(10**places)
    numerator, denominator = value.as_integer_ratio()
    error = abs(count * denominator - numerator * scale) / (scale * denominator)
    gap = math.ulp(math.nextafter(value, 0))
    return float(count) / scale == value and error <= 0.49 * gap


def _binary_fraction(value: float) -> str:
    """`value` as a whole number scaled by powers of two, each step of which is exact."""
    mantissa, exponent = math.frexp(value)
    exponent -= 53
    shifts, rest = divmod(abs(exponent), _LARGEST_SHIFT)
    steps = [f"{int(mantissa * 2**53)}.0", *[str(2**_LARGEST_SHIFT)] * shifts, str(2**rest)]
    return "(" + (" / " if exponent < 0 else " * ").join(steps) + ")"
