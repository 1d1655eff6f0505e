"""Oracle Database."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

from dtree_rs.export.sql.dialects.folding import UpperCaseDialect
from dtree_rs.export.sql.syntax import any_of, spliced_text

_LONGEST_LIST = 1000


class Oracle(UpperCaseDialect):
    max_name_bytes = 128
    # DOUBLE PRECISION is a decimal type here.
    double_type = "BINARY_DOUBLE"

    def quote(self, name: str) -> str:
        if '"' in name:
            raise ValueError(f"{name!r} cannot be a name in {self.name}")
        return super().quote(name)

    def valid_name(self, wanted: str) -> str:
        return super().valid_name(wanted).replace('"', "_")

    def among(self, sql: str, literals: Sequence[str]) -> str:
        if len(literals) <= _LONGEST_LIST:
            return super().among(sql, literals)
        starts = range(0, len(literals), _LONGEST_LIST)
        return f"({any_of([self.among(sql, literals[i : i + _LONGEST_LIST]) for i in starts])})"

    def cast(self, sql: str, type_name: str) -> str:
        return f"CAST({sql} AS {type_name})"

    def float_literal(self, value: float) -> str:
        if value and not 1e-130 <= abs(value) < 1e126:  # the range of a NUMBER literal
            raise self.cannot_hold(value)
        return super().float_literal(value)

    def text_literal(self, value: str) -> str:
        # SQL*Plus and SQL Developer take `&name` for a variable, even inside quotes.
        return spliced_text(value, "&\r", super().text_literal, "CHR", "||")

    def boolean_literal(self, value: bool) -> str:
        return str(int(value))

    def bytes_literal(self, value: bytes) -> str:
        return f"HEXTORAW('{value.hex()}')"

    def time_literal(self, value: Any) -> str:
        if isinstance(value, dt.time):
            raise self.cannot_hold(value)
        return super().time_literal(value)

    def typed_time(self, text: str, type_name: str) -> str:
        # A cast would read the text in the session's format. These literals have a fixed one.
        text = re.sub(r"(?=\+)", " ", text)
        return f"{type_name.removesuffix('TZ')} '{text}'"
