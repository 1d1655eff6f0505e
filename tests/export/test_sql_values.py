"""Every type of value is written exactly, as a cut, a category and a class."""

import datetime as dt
import math
import random
import struct
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from dtree_rs.export.sql import to_sql
from dtree_rs.tree import Branch, Feature

from tests.support.sql_engines import ClickHouse, DuckDB, MariaDB, PostgreSQL, SQLite, each_engine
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

TICK = dt.timedelta(microseconds=1)
NOON = dt.datetime(2021, 3, 4, 12)
PARIS = ZoneInfo("Europe/Paris")
TEXTS = [
    "",
    " ",
    "%s",
    "'",
    "--",
    "/*",
    "007",
    "7",
    "?",
    "A",
    "\\",
    "\\'",
    "a",
    "a\n",
    "a\r\n",
    "晴",
]

# The feature's type, the column's, and values in rising order.
COLUMNS = {
    "integer": ("integer", "bigint", [-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 2, 2**63 - 1]),
    "float": ("float", "float8", [-math.inf, -1e300, 0.0, 5e-324, 0.1, 0.1 + 0.2, 1e22, math.inf]),
    "float32": ("float", "real", np.float32([1e-7, 0.1, 0.3, 2**24]).tolist()),
    "date": ("date", "date", [dt.date(1, 1, 1), dt.date(1969, 12, 31), NOON.date(), dt.date.max]),
    "datetime": (
        "datetime",
        "timestamp",
        [dt.datetime(1900, 1, 1), NOON - TICK, NOON, NOON + TICK, NOON + 10 * TICK],
    ),
    "zoned": (
        "datetime",
        "timestamptz",
        [
            (NOON - TICK).replace(tzinfo=PARIS),
            NOON.replace(tzinfo=PARIS),
            NOON.replace(hour=11, microsecond=1, tzinfo=dt.UTC),
            NOON.replace(hour=7, tzinfo=ZoneInfo("America/New_York")),
        ],
    ),
    "time": ("time", "time", [dt.time(0), dt.time(0, 0, 0, 10), dt.time(23, 59, 59, 999_999)]),
    "duration": ("duration", "interval", [n * TICK for n in (-(10**13), -1, 0, 1, 10**15 + 1)]),
}
UNORDERED = {
    "boolean": ("boolean", "boolean", [False, True]),
    "text": ("text", "text", TEXTS),
    "bytes": ("bytes", "bytea", [b"", b"\0", b"'\\", b"a", b"\xff"]),
}


def one_leaf_each(feature, branches):
    """A regression tree whose prediction is the branch's position plus one."""
    children = [leaf(mean=i + 1.0) for i in range(len(branches))]
    return make_tree(inner(feature, branches, children, "stop", "stop"), [feature], ())


def cut_at(value_type, *cuts):
    return one_leaf_each(Feature(0, "x", "numeric", value_type), intervals(*cuts))


def matching(value_type, *categories):
    return one_leaf_each(
        Feature(0, "x", "categorical", value_type, categories), singles(categories)
    )


def branches_taken(database, tree, column_type, values):
    database.load({"x": (column_type, values)})
    return [
        int(mean) - 1 for mean in database.run(to_sql(tree, "t", database.dialect))["prediction"]
    ]


@pytest.mark.parametrize("name", COLUMNS)
def test_cuts(database, name):
    value_type, column_type, values = COLUMNS[name]
    values = database.held(column_type, values)
    taken = branches_taken(database, cut_at(value_type, *values), column_type, [None, *values])
    assert taken == [-1, *range(len(values))]


@pytest.mark.parametrize("name", COLUMNS | UNORDERED)
def test_categories(database, name):
    value_type, column_type, values = (COLUMNS | UNORDERED)[name]
    values = database.held(column_type, values)
    taken = branches_taken(
        database, matching(value_type, *values[1:]), column_type, [None, *values]
    )
    assert taken == [-1, -1, *range(len(values) - 1)]


@pytest.mark.parametrize("name", [name for name in COLUMNS | UNORDERED if name != "zoned"])
@pytest.mark.parametrize("missing", [0, "blend"])
def test_classes(database, name, missing):
    classes = database.held(*(COLUMNS | UNORDERED)[name][1:])
    children = [leaf(*row) for row in np.eye(len(classes))]
    root = inner(X, intervals(*range(len(classes) - 1)), children, missing)
    table = {"x": ("float8", list(range(len(classes))))}
    assert_follows_rules(database, make_tree(root, [X], classes), table)


def test_cuts_and_predictions_keep_every_bit(database):
    rng = random.Random(0)
    cuts = [rng.random() * 10 ** rng.randint(-9, 18) for _ in range(600)]
    cuts += [round(rng.uniform(-100, 100), rng.randint(1, 12)) for _ in range(300)]
    cuts += [struct.unpack("d", rng.randbytes(8))[0] for _ in range(300)]
    # SQLite 3.40 on x86-64 reads each of these as a neighbouring float.
    cuts += [0.607238, 0.242132, 0.51740483390691]
    cuts = sorted({cut for cut in cuts if math.isfinite(cut)})
    root = inner(X, intervals(*cuts), [leaf(mean=cut) for cut in [*cuts, 0.0]])
    values = cuts + [math.nextafter(cut, math.inf) for cut in cuts]
    assert_follows_rules(database, make_tree(root, [X], ()), {"x": ("float8", values)})


def test_a_float32_column_is_not_compared_in_32_bits(database):
    value = float(np.float32(0.1))
    assert branches_taken(database, cut_at("float", 0.1, value), "real", [value]) == [1]


@pytest.mark.parametrize("kind", ["real", "float8"])
def test_a_float32_bound_divides_both_widths_alike(database, kind):
    branches = [Branch(high=0.3, high_is_float32=True), Branch(low=0.3, low_is_float32=True)]
    single = np.float32(0.3)
    values = [0.3, float(single), float(np.nextafter(single, np.float32(1)))]
    assert branches_taken(database, one_leaf_each(X, branches), kind, values) == [0, 0, 1]


@pytest.mark.parametrize("kind", ["real", "float8"])
def test_an_alias_counts_as_its_category(database, kind):
    narrow = np.float32([0.1, 0.3]).tolist()
    aliases = ((narrow[0], 0.1), (0.3, narrow[1]))
    feature = Feature(0, "x", "categorical", "float", (0.1, narrow[1]), aliases)
    tree = one_leaf_each(feature, singles(feature.categories))
    assert branches_taken(database, tree, kind, [0.1, 0.3, *narrow, 0.2]) == [0, 1, 0, 1, -1]


def test_decimals_count_as_floats(database):
    assert branches_taken(database, cut_at("float", 0.3), "decimal(9, 2)", [0.3, 0.31]) == [0, 1]


@pytest.mark.parametrize("cut", [2.5, 2**60])
def test_whole_numbers_that_arrive_as_floats(database, cut):
    values = [2.0, math.nan, 1e19]
    assert branches_taken(database, cut_at("integer", cut), "float8", values) == [0, -1, 1]


def test_unsigned_integers(database):
    tree, values = cut_at("integer", 0.5, 2**64 - 2), [0, 2**64 - 2, 2**64 - 1]
    if isinstance(database, SQLite):
        with pytest.raises(ValueError, match=f"column 'x': {2**64 - 2} cannot be written for SQLi"):
            to_sql(tree, "t")
    else:
        assert branches_taken(database, tree, "numeric(20)", values) == [0, 1, 2]


def test_the_hour_that_happens_twice(database):
    early, late = (dt.datetime(2021, 10, 31, 2, 30, tzinfo=PARIS, fold=fold) for fold in (0, 1))
    values = [early, late, late.astimezone(dt.UTC) + TICK]
    assert branches_taken(database, cut_at("datetime", early, late), "timestamptz", values) == [
        0,
        1,
        2,
    ]


@pytest.mark.parametrize(
    ("name", "cut", "below", "above"),
    [
        ("datetime", np.datetime64(NOON, "ns") + 999, NOON, NOON + TICK),
        ("zoned", np.datetime64("2021-03-04T11:00", "ns") - 1, *COLUMNS["zoned"][2][:2]),
        ("duration", np.timedelta64(-1, "ns"), -TICK, 0 * TICK),
        ("time", np.timedelta64(999, "ns"), dt.time(0), dt.time(0, 0, 0, 1)),
    ],
)
def test_a_cut_between_two_microseconds(database, name, cut, below, above):
    value_type, column_type, _ = COLUMNS[name]
    tree = cut_at(value_type, cut)
    if isinstance(database, MariaDB | ClickHouse):
        with pytest.raises(ValueError, match=r"column 'x': .* cannot be written"):
            to_sql(tree, "t", database.dialect)
    else:
        assert branches_taken(database, tree, column_type, [below, above]) == [0, 1]


def test_nanoseconds(database):
    values = list(np.datetime64(NOON, "ns") + np.arange(3))
    trees = [cut_at("datetime", NOON, values[1]), matching("datetime", *values)]
    if not isinstance(database, SQLite | DuckDB):
        with pytest.raises(ValueError, match=r"column 'x': .* cannot be written"):
            to_sql(trees[1], "t", database.dialect)
    else:
        for tree in trees:
            assert branches_taken(database, tree, "timestamp_ns", values) == [0, 1, 2]


def test_the_spellings_of_a_time_in_text(database):
    spellings = ["2021-03-04 12:00", "2021-03-04T12:00:00.000", "2021-03-04 12:00:00.000000"]
    assert branches_taken(database, matching("datetime", NOON), "timestamp", spellings) == [0] * 3


def test_text_with_a_nul(database):
    tree = matching("text", "a", "a\0b")
    if isinstance(database, PostgreSQL | ClickHouse):
        with pytest.raises(ValueError, match=r"column 'x': 'a\\x00b' cannot be written"):
            to_sql(tree, "t", database.dialect)
    else:
        assert branches_taken(database, tree, "text", ["a", "a\0b", "a\0c"]) == [0, 1, -1]


def test_text_survives_a_text_file(database, tmp_path):
    tree = matching("text", *TEXTS)
    (tmp_path / "q.sql").write_text(to_sql(tree, "t", database.dialect), encoding="utf-8")
    sql = (tmp_path / "q.sql").read_text(encoding="utf-8")
    assert_follows_rules(database, tree, {"x": ("text", TEXTS)}, sql=sql)


def test_a_column_of_mixed_types(database):
    tree = matching("mixed", 1, 2.5, "1", b"1")
    if isinstance(database, SQLite):
        assert branches_taken(database, tree, "any", [1, 2.5, "1", b"1", "2.5"]) == [0, 1, 2, 3, -1]
    else:
        with pytest.raises(ValueError, match="column 'x' mix bytes and float and int and str"):
            to_sql(tree, "t", database.dialect)


def test_sqlite_refuses_values_that_it_stores_alike():
    with pytest.raises(ValueError, match="column 'x' include two that SQLite stores alike"):
        to_sql(matching("mixed", True, 1, "a"), "t")


def test_a_collation_that_ignores_case_is_overruled(database):
    if database.dialect == "postgres":
        database.connection.execute(
            "CREATE COLLATION nocase "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    tree, values = matching("text", "Ab", "ab"), ["Ab", "ab", "AB"]
    # MariaDB's default collation ignores case, and ClickHouse's columns have none.
    kind = "text" if isinstance(database, MariaDB | ClickHouse) else "text COLLATE nocase"
    assert branches_taken(database, tree, kind, values) == [0, 1, -1]


def test_an_enum_that_lacks_a_category(database):
    if isinstance(database, SQLite):
        pytest.skip("SQLite has no enums")
    kind = "Enum('b', 'z')"
    if isinstance(database, DuckDB | PostgreSQL):
        database.execute(f"CREATE TYPE letter AS {kind}")
        kind = "letter"
    assert branches_taken(database, matching("text", "a", "b"), kind, ["b", "z"]) == [1, -1]


def test_backslashes_under_either_setting_of_postgres(database):
    if database.dialect != "postgres":
        pytest.skip("only PostgreSQL has the setting")
    with database.connection.transaction():
        database.connection.execute("SET LOCAL standard_conforming_strings = off")
        assert_follows_rules(database, matching("text", *TEXTS), {"x": ("text", TEXTS)})
