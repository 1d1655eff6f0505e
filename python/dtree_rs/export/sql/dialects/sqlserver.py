"""SQL Server, and Microsoft Fabric."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from dtree_rs.export.sql.dialects.base import InputExpression
from dtree_rs.export.sql.dialects.other import OtherDialect
from dtree_rs.export.sql.syntax import spliced_text
from dtree_rs.tree import Feature


class SQLServer(OtherDialect):
    max_name_bytes = 128

    def name_key(self, name: str) -> str:
        return super().name_key(name).rstrip(" ")

    def read_category(self, feature: Feature, source: str) -> InputExpression:
        if feature.type in ("text", "bytes"):
            self._check_padding(feature.categories, feature.name)
        return super().read_category(feature, source)

    def _check_padding(self, categories: Sequence[Any], column: str) -> None:
        """Refuse two categories that are equal once the shorter is padded, as `=` pads it."""
        seen: dict[Any, Any] = {}
        for value in categories:
            twin = seen.setdefault(value.rstrip(" " if isinstance(value, str) else b"\0"), value)
            if twin != value:
                raise ValueError(
                    f"column {column!r}: {self.name} cannot tell {twin!r} and {value!r} apart"
                )

    def exact_text(self, source: str) -> str:
        return f"CAST({source} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2"

    def text_literal(self, value: str) -> str:
        # A backslash and the line break after it are dropped, and sqlcmd substitutes `$(name)`.
        special = "\r\n$" if "$(" in value else "\r\n"
        quoted = super().text_literal
        return spliced_text(value, special, lambda piece: "N" + quoted(piece), "NCHAR", "+")

    def boolean_literal(self, value: bool) -> str:
        return str(int(value))

    def bytes_literal(self, value: bytes) -> str:
        return f"0x{value.hex()}"
