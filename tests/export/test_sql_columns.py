"""A column of another type than in training gives the answers of `predict`, or an error."""

import datetime as dt

import pytest
from dtree_rs.export.sql import to_sql

from tests.export.test_sql_values import NOON, PARIS, TICK, branches_taken, cut_at, matching
from tests.support.sql_engines import ClickHouse, MariaDB, SQLite, each_engine

database = each_engine()

DAY = NOON.date()
MIDNIGHT = dt.datetime.combine(DAY, dt.time())
ZONED = NOON.replace(tzinfo=PARIS)


@pytest.mark.parametrize(
    ("tree", "kind", "value"),
    [
        (matching("text", "bad", "good"), "boolean", True),
        (matching("text", "007", "008"), "bigint", 7),
        (matching("text", "1.50", "2.50"), "float8", 1.5),
        (matching("text", "04/03/2021"), "date", DAY),
        (cut_at("float", 0.5), "text", "n/a"),
        (cut_at("float", 0.5), "text", ""),
        (cut_at("integer", 1.5), "text", "1,200"),
        (matching("integer", 0, 1), "text", "none"),
        (cut_at("date", DAY), "text", "March 2021"),
        (cut_at("datetime", NOON), "bigint", 1_614_859_200),
    ],
)
def test_another_kind_is_an_error(database, tree, kind, value):
    if isinstance(database, SQLite) and (kind, value) == ("date", DAY):
        pytest.skip("SQLite's dates are text")
    database.load({"x": (kind, [value])})
    with pytest.raises(database.Error):
        database.run(to_sql(tree, "t", database.dialect))


def test_the_error_names_the_column(database):
    with pytest.raises(database.Error, match=r"column \W+x\W+ must hold text values"):
        branches_taken(database, matching("text", "007"), "bigint", [7])


@pytest.mark.parametrize(
    ("categories", "kind", "values"),
    [
        (["2", "3", "more"], "bigint", [2, 3]),
        (["2021-03-04", "2021-03-05"], "date", [DAY, DAY + dt.timedelta(1)]),
    ],
)
def test_values_that_are_spelt_as_the_categories_match(database, categories, kind, values):
    taken = branches_taken(database, matching("text", *categories), kind, [*values, None])
    assert taken == [0, 1, -1]


def test_a_column_of_nulls_is_missing_whatever_its_type(database):
    assert branches_taken(database, matching("text", "a", "b"), "bigint", [None]) == [-1]


def test_a_date_model_heeds_the_time_of_day(database):
    values = [MIDNIGHT - TICK, MIDNIGHT, MIDNIGHT + TICK, NOON]
    assert branches_taken(database, cut_at("date", DAY), "timestamp", values) == [0, 0, 1, 1]
    assert branches_taken(database, matching("date", DAY), "timestamp", values) == [-1, 0, -1, -1]


def test_a_timestamp_model_takes_a_date_as_its_midnight(database):
    tree = cut_at("datetime", MIDNIGHT - TICK, MIDNIGHT)
    assert branches_taken(database, tree, "date", [DAY]) == [1]


@pytest.mark.parametrize(
    ("cut", "kind", "value"), [(ZONED, "timestamp", NOON), (NOON, "timestamptz", ZONED)]
)
def test_a_zone_on_one_side_only_is_an_error(database, cut, kind, value):
    if isinstance(database, MariaDB | ClickHouse):
        pytest.skip("the engine gives every timestamp a zone")
    with pytest.raises(database.Error, match="must hold datetime values"):
        branches_taken(database, cut_at("datetime", cut), kind, [value])
