"""Dialects that no test runs: their queries are translated back to run in DuckDB, and their
spellings are compared with those in each engine's manual.
"""

import datetime as dt
import random
import sys

import pytest
import sqlglot
from dtree_rs.export.sql import to_sql
from dtree_rs.tree import Feature

from tests.export.test_sql_names import tree_on
from tests.export.test_sql_values import NOON, PARIS, TICK, cut_at, matching
from tests.support.sql_engines import DuckDB
from tests.support.sql_trees import (
    assert_follows_rules,
    inner,
    leaf,
    make_tree,
    random_table,
    random_tree,
    singles,
)

DIALECTS = ["bigquery", "databricks", "hive", "redshift", "snowflake", "spark", "trino"]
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
    database = DuckDB()
    database.execute("CREATE MACRO raise_error(message) AS error(message)")  # Spark's name for it
    assert_follows_rules(database, tree, random_table(database, rng, 150), sql=sql)


@pytest.mark.parametrize("dialect", [*DIALECTS, "oracle", "tsql"])
def test_text_stays_text(dialect):
    query = sqlglot.parse_one(to_sql(awkward_tree(), ("a]`b",), dialect), read=dialect)
    literals = query.find_all(sqlglot.exp.Literal, sqlglot.exp.National)
    spliced = {"a\nb"} if dialect == "tsql" else set()
    assert {literal.name for literal in literals} >= set(TEXTS) - spliced
    assert {table.name for table in query.find_all(sqlglot.exp.Table)} == {"a]`b", "inputs"}


def test_only_these_dialects_need_sqlglot(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    for dialect in "sqlite", "duckdb", "postgres":
        assert "SELECT" in to_sql(awkward_tree(), "t", dialect)
    with pytest.raises(ModuleNotFoundError, match="'sql' extra"):
        to_sql(awkward_tree(), "t", "mysql")


ZONED = NOON.replace(tzinfo=PARIS)


@pytest.mark.parametrize(
    ("dialect", "value_type", "value", "literal"),
    [
        ("spark", "text", "${x}", r"'\u0024{x}'"),
        ("spark", "text", "\\${x}", r"'\\\u0024{x}'"),
        ("databricks", "text", "${env:HOME}", r"'\u0024{env:HOME}'"),
        ("hive", "text", "${x}", r"'\u0024{x}'"),
        (
            "databricks",
            "datetime",
            NOON + TICK,
            "CAST('2021-03-04 12:00:00.000001' AS TIMESTAMP_NTZ)",
        ),
        ("oracle", "date", NOON.date(), "DATE '2021-03-04'"),
        ("oracle", "datetime", NOON + TICK, "TIMESTAMP '2021-03-04 12:00:00.000001'"),
        ("oracle", "datetime", ZONED, "TIMESTAMP '2021-03-04 11:00:00 +00:00'"),
        ("oracle", "bytes", b"\xff", "HEXTORAW('ff')"),
        ("oracle", "boolean", True, "1"),
        ("oracle", "text", "R&D", "('R' || CHR(38) || 'D')"),
        ("tsql", "bytes", b"\xff", "0xff"),
        ("trino", "bytes", b"\xff", "FROM_HEX('ff')"),
        ("hive", "bytes", b"\xff", "UNHEX('ff')"),
        ("tsql", "text", "a\\\nb", "(N'a\\' + NCHAR(10) + N'b')"),
        ("tsql", "text", "$(x)", "(NCHAR(36) + N'(x)')"),
        ("tsql", "text", "", "N''"),
        ("trino", "datetime", NOON + TICK, "CAST('2021-03-04 12:00:00.000001' AS TIMESTAMP(6))"),
    ],
)
def test_spellings(dialect, value_type, value, literal):
    sql = to_sql(matching(value_type, value), "t", dialect)
    assert f" = {literal} THEN" in sql
    assert "${" not in sql


@pytest.mark.parametrize(
    ("dialect", "tree", "message"),
    [
        ("oracle", matching("text", "", "a"), "column 'x': '' cannot be written for oracle"),
        ("oracle", tree_on("x", ["", "a"]), "'' cannot be written for oracle"),
        ("oracle", cut_at("float", 1e-200), "1e-200 cannot be written for oracle"),
        ("oracle", tree_on(['a"b']), "cannot be a name in oracle"),
        ("spark", tree_on(["${x}"]), "cannot be a name in spark"),
        ("spark", cut_at("time", dt.time(9)), "cannot be written for spark"),
        ("tsql", matching("text", "a", "a "), "column 'x': tsql cannot tell 'a' and 'a ' apart"),
        ("redshift", matching("bytes", b"a"), "column 'x': b'a' cannot be written for redshift"),
        ("teradata", matching("bytes", b"a"), "column 'x': b'a' cannot be written for teradata"),
        ("starrocks", cut_at("datetime", ZONED), "cannot be written for starrocks"),
        ("presto", cut_at("datetime", NOON + TICK), "column 'x': .* would not be exact"),
        ("snowflake, names=lower", tree_on("x"), r"takes names=unquoted\|exact, not names=lower"),
        ("duckdb, names=exact", tree_on("x"), "takes no settings"),
    ],
)
def test_what_an_engine_would_get_wrong_is_refused(dialect, tree, message):
    with pytest.raises(ValueError, match=message):
        to_sql(tree, "t", dialect)


@pytest.mark.parametrize(
    ("dialect", "classes", "names"),
    [
        ("bigquery", [0.0, 1.0], ["probability_0_0", "probability_1_0"]),
        ("bigquery", ["a.b", "a/b"], ["probability_a_b", "probability_a_b_2"]),
        ("bigquery", ["<=50K", "晴"], ["probability_<=50K", "probability_晴"]),
        ("spark", ["${x}", "$"], ["probability__{x}", "probability_$"]),
        ("tsql", ["a" * 200, "b"], ["probability_" + "a" * 116, "probability_b"]),
    ],
)
def test_outputs_have_names_that_the_engine_allows(dialect, classes, names):
    query = sqlglot.parse_one(to_sql(tree_on("x", classes), "t", dialect), read=dialect)
    assert query.named_selects == ["prediction", *names]


@pytest.mark.parametrize("dialect", ["snowflake", "oracle"])
def test_lower_case_names_stand_for_unquoted_ones(dialect):
    tree = tree_on(["income", "Age", "loan amount"])
    sql = to_sql(tree, "bank.loans", dialect, keep="id")
    for name in '"BANK"."LOANS"', '."ID" AS "id"', '."INCOME"', '."Age"', '."loan amount"':
        assert name in sql
    exact = to_sql(tree, "bank.loans", f"{dialect}, names=exact")
    assert '"bank"."loans"' in exact
    assert '."income"' in exact


def test_oracle_lists_hold_at_most_a_thousand_values():
    sql = to_sql(matching("integer", *range(2500)), "t", "oracle")
    lists = sqlglot.parse_one(sql, read="oracle").find_all(sqlglot.exp.In)
    assert {len(each.expressions) for each in lists} == {1000, 500}
