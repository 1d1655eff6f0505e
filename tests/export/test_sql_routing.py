"""SQL sends every row where the tree does, whatever the tree's shape and size."""

import duckdb
import numpy as np
import pytest
from dtree_rs.export.sql import to_sql
from dtree_rs.tree import Branch, Feature
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.sql_engines import ClickHouse, each_engine
from tests.support.sql_trees import (
    X,
    assert_follows_rules,
    balanced,
    chain,
    inner,
    intervals,
    leaf,
    make_tree,
    random_table,
    random_tree,
    singles,
)

database = each_engine()


def numbers(values):
    return {"x": ("float8", [None, *map(float, values)])}


@pytest.mark.parametrize(
    ("n_classes", "blend"), [(0, False), (3, False), (3, True)], ids=["mean", "route", "blend"]
)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(rng=st.randoms(use_true_random=True), n_splits=st.sampled_from([1, 2, 3, 5, 12, 40, 120]))
def test_random_trees(database, n_classes, blend, rng, n_splits):
    tree = random_tree(rng, n_splits, n_classes, blend)
    assert_follows_rules(database, tree, random_table(database, rng, 150))


@pytest.mark.parametrize(
    ("root", "classes"), [(leaf(3), "a"), (leaf(1, 2), "ab"), (leaf(mean=0.1), "")]
)
@pytest.mark.parametrize("keep", [(), ["x"]])
def test_one_leaf(database, root, classes, keep):
    assert_follows_rules(database, make_tree(root, [X], classes), numbers([1, 1]), keep=keep)


@pytest.mark.parametrize("missing", [0, "stop", "blend"])
@pytest.mark.parametrize("side", [0, 1])
def test_200_deep(database, missing, side):
    assert_follows_rules(database, chain(200, missing, side), numbers(range(201)))


@pytest.mark.parametrize(("depth", "missing"), [(20_000, 1), (1_500, "blend")])
def test_deeper_than_any_stack_or_expression(database, depth, missing):
    if isinstance(database, ClickHouse):
        pytest.skip("ClickHouse takes up to a minute to plan these")
    assert_follows_rules(database, chain(depth, missing), numbers([0, 7, depth - 1, depth]))


@pytest.mark.parametrize("missing", [1, "blend"])
def test_a_tree_that_is_deep_on_every_side(database, missing):
    assert_follows_rules(database, balanced(11, missing), numbers(range(0, 2**11, 3)))


@pytest.mark.parametrize("missing", ["stop", "blend"])
def test_a_split_with_a_thousand_inner_children(database, missing):
    code = Feature(1, "code", "categorical", "integer", tuple(range(1100)))
    children = [inner(X, intervals(0.5), [leaf(i, 1), leaf(1, i)], missing) for i in range(1050)]
    root = inner(code, singles(range(1050)), children, missing, unmatched="stop")
    table = numbers([0, 1, 0, 1, 0]) | {"code": ("bigint", [None, 0, 1049, 1050, 5000, None])}
    assert_follows_rules(database, make_tree(root, [X, code], "ab"), table)


@pytest.mark.parametrize("missing", [0, "blend"])
def test_many_classes(database, missing):
    children = [
        leaf(*(1 + (i == j) * i if i % 7 == j % 7 else 0 for j in range(201))) for i in range(201)
    ]
    root = inner(X, intervals(*range(200)), children, missing)
    assert_follows_rules(database, make_tree(root, [X], range(201)), numbers(range(201)))


def test_a_blended_tie_goes_to_the_first_class_despite_rounding(database):
    root = inner(X, intervals(0, 1), [leaf(0, 0.1), leaf(0, 0.2), leaf(0.3, 0)], "blend")
    result = assert_follows_rules(database, make_tree(root, [X], "ab"), numbers([]))
    assert result["probability_a"] < result["probability_b"]
    assert result["prediction"] == [database.stored("a")]


@pytest.mark.parametrize("n_categories", [4, 5, 40])
def test_duckdb_keeps_the_order_of_rows_across_threads(n_categories):
    code = Feature(0, "code", "categorical", "integer", tuple(range(n_categories)))
    branches = [Branch(values=code.categories[1:]), Branch(values=(0,))]
    tree = make_tree(inner(code, branches, [leaf(1, 0), leaf(0, 1)], missing=1), [code], "ab")
    with duckdb.connect(config={"threads": 2}) as connection:
        connection.execute("CREATE TABLE t AS SELECT i, i % 50 AS code FROM range(300000) r(i)")
        result = connection.execute(to_sql(tree, "t", "duckdb", keep="i")).fetchnumpy()
    np.testing.assert_array_equal(result["i"], np.arange(300_000))


@pytest.mark.parametrize("missing", [0, "blend"])
def test_the_query_fits_inside_others(database, missing):
    # ClickHouse's limit on a query's length can only be raised by a statement before it.
    tree = balanced(8 if isinstance(database, ClickHouse) else 10, missing)
    sql = f"SELECT * FROM (SELECT * FROM ({to_sql(tree, 't', database.dialect)}) a) b"
    assert_follows_rules(database, tree, numbers([0, 1023]), sql=sql)


@pytest.mark.parametrize("missing", [0, "blend"])
@pytest.mark.parametrize(("grow", "small", "large"), [(chain, 200, 1600), (balanced, 8, 11)])
def test_size_follows_the_number_of_nodes(grow, small, large, missing):
    sizes = [len(to_sql(grow(size, missing), "t")) for size in (small, large)]
    assert sizes[1] < 1.5 * 8 * sizes[0]
