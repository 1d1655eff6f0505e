"""How each engine spells names and values, and what it cannot hold."""

from __future__ import annotations

from dtree_rs.export.sql.dialects.base import Dialect
from dtree_rs.export.sql.dialects.duckdb import DuckDB
from dtree_rs.export.sql.dialects.other import OtherDialect
from dtree_rs.export.sql.dialects.postgres import PostgreSQL
from dtree_rs.export.sql.dialects.sqlite import SQLite

__all__ = ["Dialect", "find_dialect"]

_BUILT_IN: dict[str, type[Dialect]] = {
    "sqlite": SQLite,
    "duckdb": DuckDB,
    "postgres": PostgreSQL,
    "postgresql": PostgreSQL,
}


def find_dialect(name: str) -> Dialect:
    if not isinstance(name, str):
        raise TypeError(f"dialect must be a name such as 'sqlite', not {name!r}")
    name = name.lower()
    return _BUILT_IN[name]() if name in _BUILT_IN else OtherDialect(name)
