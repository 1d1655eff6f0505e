"""The names in a query, the arguments, and what is refused."""

import sqlite3
import textwrap

import pytest
from dtree_rs.export.sql import to_sql
from dtree_rs.tree import Feature

from tests.support.sql_engines import ClickHouse, MariaDB, PostgreSQL, each_engine
from tests.support.sql_trees import (
    X,
    assert_follows_rules,
    inner,
    intervals,
    leaf,
    make_tree,
    singles,
)

database = each_engine()

AWKWARD = ['a"b', "it's", "back\\slash", "100%", "%s", "?", "two\nlines", "天气", "a.b", "select"]
INTERNAL = ["source", "inputs", "answer", "highest", "prediction", "probability_a", "rowid", "t"]


def tree_on(names, classes="ab", missing=0):
    """A tree that tests each named column in turn."""
    features = [Feature(i, name, "numeric", "float") for i, name in enumerate(names)]
    node = leaf(*range(1, len(classes) + 1))
    for feature in features:
        end = leaf(feature.index + 2, *[1] * (len(classes) - 1))
        node = inner(feature, intervals(0.5), [node, end], missing)
    return make_tree(node, features, classes)


def table_of(names):
    """Each column has a row in which it alone is high."""
    return {name: ("float8", [None, *(float(name == n) for n in names)]) for name in names}


def test_a_small_tree_reads_as_the_tree():
    outlook = Feature(1, "outlook", "categorical", "text", ("rainy", "sunny"))
    sunny = inner(X, intervals(77.5), [leaf(mean=3.0), leaf(mean=0.25)], missing=1)
    root = inner(outlook, singles(outlook.categories), [leaf(mean=1.5), sunny])
    sql = to_sql(make_tree(root, [X, outlook], ()), "days", keep="id")
    assert sql.startswith('WITH inputs AS (\n  SELECT\n    source."id" AS "id",\n')
    assert sql.partition('FROM "days" source\n)\n')[2] == textwrap.dedent("""\
        SELECT
            "id",
            CASE
              WHEN "outlook" = 'rainy' OR "outlook" IS NULL THEN 1.5
              WHEN "x" <= 77.5 THEN 3.0
              ELSE 0.25
            END AS "prediction"
        FROM inputs""")


@pytest.mark.parametrize("missing", [0, "blend"])
@pytest.mark.parametrize("keep", [False, True])
def test_awkward_columns(database, missing, keep):
    names = [*AWKWARD, *INTERNAL, "true", "false", *(f"x{i}" for i in range(20))]
    tree = tree_on(names, missing=missing)
    assert_follows_rules(database, tree, table_of(names), keep=names * keep)


def test_awkward_classes_name_their_columns(database):
    result = assert_follows_rules(database, tree_on("x", AWKWARD), table_of("x"))
    assert list(result) == ["prediction", *(f"probability_{label}" for label in AWKWARD)]


def test_kept_columns_come_first_and_unchanged(database):
    colour = Feature(0, "colour", "categorical", "text", ("blue", "red"))
    tree = make_tree(
        inner(colour, singles(colour.categories), [leaf(1, 0), leaf(0, 1)]), [colour], "ab"
    )
    table = {"colour": ("text", ["red", "unseen", "red"]), "id": ("bigint", [1, 2, 1])}
    result = assert_follows_rules(database, tree, table, keep=("id", "colour"))
    colours = list(map(database.stored, ["red", "unseen", "red"]))
    assert list(result.items())[:2] == [("id", [1, 2, 1]), ("colour", colours)]


def test_a_kept_column_gives_way_to_an_output(database):
    table = table_of(["x", "prediction"])
    result = assert_follows_rules(database, tree_on("x"), table, keep="prediction")
    assert list(result) == ["prediction_2", "prediction", "probability_a", "probability_b"]
    assert result["prediction_2"] == table["prediction"][1]


@pytest.mark.parametrize("missing", [0, "blend"])
def test_classes_that_differ_by_case(database, missing):
    result = assert_follows_rules(database, tree_on("x", "Aa", missing), table_of("x"))
    second = "probability_a" if isinstance(database, PostgreSQL | ClickHouse) else "probability_a_2"
    assert list(result)[1:] == ["probability_A", second]


def test_columns_that_differ_by_case(database):
    if isinstance(database, PostgreSQL | ClickHouse):
        assert_follows_rules(database, tree_on("xX"), table_of("xX"))
    else:
        with pytest.raises(ValueError, match="cannot tell the columns 'x' and 'X' apart"):
            to_sql(tree_on("xX"), "t", database.dialect)
    if not isinstance(database, MariaDB):  # which alone ignores case beyond ASCII
        assert_follows_rules(database, tree_on("éÉ"), table_of("éÉ"))


def test_long_names(database):
    long = "长" * 30
    tree = tree_on([long], [long + "a", long + "b"], "blend")
    assert_follows_rules(database, tree, table_of([long]), keep=[long])


def test_postgres_refuses_columns_that_differ_only_after_63_bytes():
    with pytest.raises(ValueError, match="PostgreSQL cannot tell the columns"):
        to_sql(tree_on(["x" * 63 + "a", "x" * 63 + "b"]), "t", "postgresql")


@pytest.mark.parametrize("name", [*AWKWARD, "inputs", "Inputs", "blended", "source"])
def test_awkward_tables(database, name):
    database.load(table_of("x"), database.quote(name))
    sql = to_sql(tree_on("x", missing="blend"), (name,), database.dialect)
    assert database.run(sql)["prediction"] == [database.stored("a")] * 2


def test_a_table_in_a_schema(database):
    schema = getattr(database, "schema", "main")
    assert_follows_rules(database, tree_on("x"), table_of("x"), table=f"{schema}.t")


def test_a_column_that_the_table_lacks_is_an_error_in_sqlite():
    connection = sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (y)")
    with pytest.raises(sqlite3.OperationalError, match=r"no such column: source\.x"):
        connection.execute(to_sql(tree_on("x"), "t"))
    connection.close()


@pytest.mark.parametrize(("dialect", "limit"), [("sqlite", "2,000"), ("postgres", "1,664")])
def test_too_many_columns(dialect, limit):
    for tree in tree_on("x", range(2000)), tree_on([f"x{i}" for i in range(2001)]):
        with pytest.raises(
            ValueError, match=f"at most {limit} columns, and this query needs 2,001"
        ):
            to_sql(tree, "t", dialect)


def test_too_long_a_query(monkeypatch):
    monkeypatch.setattr("dtree_rs.export.sql.query._MAX_QUERY_BYTES", 100)
    with pytest.raises(ValueError, match="the query would pass 100 bytes"):
        to_sql(tree_on("x"), "t")


def test_too_much_to_blend():
    root = inner(X, intervals(*range(1400)), [leaf(*[1] * 1500) for _ in range(1401)], "blend")
    with pytest.raises(ValueError, match="blending this tree takes 2,103,000 terms"):
        to_sql(make_tree(root, [X], range(1500)), "t")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"table": ""}, ValueError, "table must be a name"),
        ({"table": "a..b"}, ValueError, "table must be a name"),
        ({"table": ()}, ValueError, "table must be a name"),
        ({"table": None}, TypeError, "table must be a name"),
        ({"keep": [0]}, TypeError, "keep must be a name"),
        ({"keep": ["a\0b"]}, ValueError, "cannot be a name in SQLite"),
        ({"dialect": "sqllite"}, ValueError, r"dialect must be one of .*sqlite.*, not 'sqllite'"),
        ({"dialect": None}, TypeError, "dialect must be a name"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        to_sql(tree_on("x"), **{"table": "t"} | arguments)
