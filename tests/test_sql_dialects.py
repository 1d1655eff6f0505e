"""Dialects that go through sqlglot, checked by translating them back to run in DuckDB."""

import random
import sys

import pytest
import sqlglot
from dtree_rs.export.sql import to_sql
from dtree_rs.tree import Feature
from sql_engines import DuckDB
from sql_trees import (
    assert_follows_rules,
    inner,
    leaf,
    make_tree,
    random_table,
    random_tree,
    singles,
)

DIALECTS = ["bigquery", "clickhouse", "databricks", "redshift", "snowflake", "spark", "trino"]
TEXTS = ("%s", "'", '"', "\\", "\\'", "`", "]", "a\nb", "晴")


def awkward_tree():
    feature = Feature(0, "a b", "categorical", "text", TEXTS)
    root = inner(feature, singles(TEXTS), [leaf(mean=float(i)) for i in range(len(TEXTS))])
    return make_tree(root, [feature], ())


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("blend", [False, True])
def test_the_answers_are_the_trees(dialect, blend):
    rng = random.Random(0)
    tree = random_tree(rng, 40, 3, blend)
    [sql] = sqlglot.transpile(to_sql(tree, "t", dialect), read=dialect, write="duckdb")
    assert_follows_rules(DuckDB(), tree, random_table(rng, 150), sql=sql)


@pytest.mark.parametrize("dialect", [*DIALECTS, "mysql", "oracle", "tsql"])
def test_text_stays_text(dialect):
    query = sqlglot.parse_one(to_sql(awkward_tree(), ("a]`b",), dialect), read=dialect)
    literals = query.find_all(sqlglot.exp.Literal, sqlglot.exp.National)
    assert {literal.name for literal in literals} >= set(TEXTS)
    assert {table.name for table in query.find_all(sqlglot.exp.Table)} == {"a]`b", "inputs"}


def test_only_these_dialects_need_sqlglot(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    for dialect in "sqlite", "duckdb", "postgres":
        assert "SELECT" in to_sql(awkward_tree(), "t", dialect)
    with pytest.raises(ModuleNotFoundError, match="'sql' extra"):
        to_sql(awkward_tree(), "t", "mysql")
