"""What each engine does differently from the rest, on models fitted as its users would."""

import datetime as dt
import sqlite3
from contextlib import closing
from itertools import permutations

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, load, reference
from dtree_rs.cli import main
from dtree_rs.export.sql import to_sql

from tests.export.test_sql_names import table_of, tree_on
from tests.export.test_sql_values import NOON, PARIS, TEXTS, branches_taken, cut_at, matching
from tests.support.sql_engines import ClickHouse, MariaDB, PostgreSQL, each_engine
from tests.support.sql_trees import assert_follows_rules

postgres = each_engine(PostgreSQL)
mariadb = each_engine(MariaDB)
clickhouse = each_engine(ClickHouse)


@pytest.mark.parametrize("model", [ID3Classifier(), C45Classifier(), CARTClassifier()], ids=repr)
def test_postgres_pads_fixed_width_text(postgres, model):
    codes = np.random.default_rng(0).choice(["", "a", "ab", "abcde", None], 2000).tolist()
    postgres.load({"code": ("char(5)", codes)})
    X = postgres.run("SELECT code FROM t")
    assert "ab   " in X["code"]
    postgres.assert_agrees(model.fit(X, [len(code or "") for code in codes]), X)


def test_postgres_matches_unpadded_categories_in_fixed_width_text(postgres):
    tree = matching("text", "a", "b ", "c    ")
    assert branches_taken(postgres, tree, "char(5)", ["a", "c", "d", None]) == [0, 2, -1, -1]


@pytest.mark.parametrize("words", [("no", "yes"), ("F", "T"), ("False", "yes")])
def test_duckdb_reads_the_commands_text_as_booleans(tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    owns = np.random.default_rng(0).choice([*words, None], 300)
    frame = pd.DataFrame({"owns": owns, "risk": np.where(owns == words[1], "low", "high")})
    frame.to_csv("loans.csv", index=False)
    assert main(["fit", "loans.csv", "--target", "risk", "--output", "model.json"]) == 0
    with duckdb.connect() as database:
        database.execute("CREATE TABLE loans AS FROM 'loans.csv'")
        assert database.table("loans").types[0] == "BOOLEAN"
        scored = database.sql(load("model.json").to_sql("loans", "duckdb")).df()
    assert list(scored["prediction"]) == list(frame["risk"])


def waits_in(unit, step="3s"):
    waits = pd.Series([*(pd.Timedelta(step) * i for i in range(100)), *[None] * 20])
    return pd.DataFrame({"wait": waits.dt.as_unit(unit)}), waits > waits[50]


def scored_in_sqlite(model, X, dialect="sqlite"):
    with closing(sqlite3.connect(":memory:")) as database:
        with pytest.warns(UserWarning, match="the 'timedelta' type is not supported"):
            X.to_sql("t", database)
        return [row[0] for row in database.execute(model.to_sql("t", dialect))]


@pytest.mark.parametrize(
    "model",
    [
        ID3Classifier(),
        C45Classifier(),
        CARTClassifier(),
        CARTClassifier(categorical_features=["wait"], prune=None),
    ],
    ids=repr,
)
@pytest.mark.parametrize(
    ("step", "unit"),
    [
        ("3s", "s"),
        ("3s", "ms"),
        ("3s", "us"),
        ("3s", "ns"),
        ("1D", "us"),
        ("7001ms", "ms"),
        ("1234567us", "us"),
        ("7ns", "ns"),
    ],
)
def test_sqlite_durations_in_the_unit_that_pandas_writes(model, step, unit, tmp_path):
    X, y = waits_in(unit, step)
    expected = list(model.fit(X, y).predict(X))
    assert set(expected) == {False, True}
    model.save(tmp_path / "model.json")
    for each in model, load(tmp_path / "model.json"):
        assert scored_in_sqlite(each, X) == expected


@pytest.mark.parametrize("model", [C45Classifier(), CARTClassifier()], ids=repr)
@pytest.mark.parametrize(("trained", "stored"), list(permutations(["s", "ms", "us", "ns"], 2)))
def test_sqlite_durations_in_another_unit_fail_until_it_is_named(model, trained, stored):
    model.fit(*waits_in(trained))
    X, _ = waits_in(stored)
    assert scored_in_sqlite(model, X, f"sqlite, duration_unit={stored}") == list(model.predict(X))
    with pytest.raises(sqlite3.OperationalError, match=f'"wait" must hold .* in {trained}, or'):
        scored_in_sqlite(model, X)


def test_sqlite_durations_of_no_known_unit_are_nanoseconds():
    X, y = waits_in("ns")
    model = CARTClassifier().fit(
        {"wait": [dt.timedelta(seconds=3 * i) for i in range(100)]}, y[:100]
    )
    assert scored_in_sqlite(model, X) == list(model.predict(X))


@pytest.mark.parametrize("estimator", [CARTClassifier, reference.CARTClassifier])
@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_each_column_remembers_its_duration_unit(estimator, unit):
    waits = waits_in(unit)[0]["wait"][:4]
    X = pd.DataFrame(
        {"own": waits, "category": waits.astype("category"), "s": waits.dt.as_unit("s"), "n": 1}
    )
    for table in X, pa.table(X):
        features = estimator(prune=None).fit(table, [0, 0, 1, 1]).tree_.features
        assert [feature.duration_unit for feature in features] == [unit, unit, "s", None]


@pytest.mark.parametrize("zone", ["+00:00", "+05:30", "-08:00"])
def test_mariadb_compares_instants_in_any_zone(mariadb, zone):
    times = [NOON.replace(tzinfo=PARIS) + dt.timedelta(minutes=30 * i) for i in range(48)]
    model = CARTClassifier().fit({"at": times}, np.arange(48) >= 24)
    mariadb.load({"at": ("timestamptz", times)})
    with closing(MariaDB()) as other:
        other.execute(f"SET time_zone = '{zone}'")
        scored = other.run(model.to_sql(f"{mariadb.schema}.t", "mariadb"))
    assert scored["prediction"] == [0] * 24 + [1] * 24


def test_mariadb_fails_on_a_time_that_it_cannot_place(mariadb):
    tree = cut_at("datetime", NOON.replace(tzinfo=PARIS))
    with pytest.raises(mariadb.Error, match="must hold datetime values"):
        branches_taken(mariadb, tree, "timestamp", [dt.datetime(1950, 1, 1)])


@pytest.mark.parametrize("missing", [0, "blend"])
def test_mariadb_takes_labels_that_cannot_be_names(mariadb, missing):
    tree = tree_on("x", ["😀", "😡", "ok ", "é" * 80], missing)
    result = assert_follows_rules(mariadb, tree, table_of("x"))
    assert list(result)[1:4] == ["probability__", "probability___2", "probability_ok_"]


@pytest.mark.parametrize(
    "setting",
    [
        "sql_mode = 'NO_BACKSLASH_ESCAPES'",
        "sql_mode = 'ANSI'",
        "sql_mode = 'EMPTY_STRING_IS_NULL'",
        "NAMES latin1",
    ],
)
def test_mariadb_matches_text_under_any_setting(mariadb, setting):
    texts = [*TEXTS, "é", "😀"]
    mariadb.load({"x": ("text", texts)})
    with closing(MariaDB()) as other:
        other.execute(f"SET {setting}")
        sql = to_sql(matching("text", *texts), (mariadb.schema, "t"), "mysql")
        assert other.run(sql)["prediction"] == list(range(1, len(texts) + 1))


@pytest.mark.parametrize("kind", ["Date32", "Date32 NOT NULL", "DateTime64(3)"])
def test_clickhouse_takes_dates_before_1970(clickhouse, kind):
    born = [dt.date(year, 6, 1) for year in range(1930, 2000)]
    model = CARTClassifier().fit({"born": born}, [day.year > 1955 for day in born])
    clickhouse.load({"born": (kind, born)})
    clickhouse.assert_agrees(model, {"born": born})


@pytest.mark.parametrize(
    "kind", ["String NOT NULL", "LowCardinality(String) NOT NULL", "FixedString(5)"]
)
def test_clickhouse_matches_each_type_of_text(clickhouse, kind):
    assert branches_taken(clickhouse, matching("text", "a", "b"), kind, ["b", "z"]) == [1, -1]


@pytest.mark.parametrize(("model", "statements"), [(CARTClassifier, 1), (CARTRegressor, 2)])
def test_clickhouse_runs_thousands_of_leaves(model, statements, clickhouse):
    rng = np.random.default_rng(0)
    n_rows = 4_500 if model is CARTRegressor else 20_000
    X = pd.DataFrame(rng.random((n_rows, 3)), columns=["a", "b", "c"])
    y = rng.random(n_rows) if model is CARTRegressor else rng.integers(2, size=n_rows)
    fitted = model(prune=None, min_samples_leaf=1, max_leaf_nodes=4_500).fit(X, y)
    assert fitted.get_n_leaves() == 4_500
    assert len(fitted.to_sql("t", "clickhouse").split(";")) == statements
    clickhouse.execute("SET max_query_size = DEFAULT")
    clickhouse.load_frame(X[:500])
    clickhouse.assert_agrees(fitted, X[:500])
