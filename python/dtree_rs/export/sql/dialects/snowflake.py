"""Snowflake."""

from __future__ import annotations

from dtree_rs.export.sql.dialects.folding import UpperCaseDialect


class Snowflake(UpperCaseDialect):
    max_name_bytes = 255
