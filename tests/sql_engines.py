"""Scratch databases that load a table of Python values and run a query on it."""

import datetime as dt
import os
import sqlite3
import uuid
from contextlib import closing

import duckdb
import numpy as np
import pytest
from dtree_rs.export.sql import to_sql

POSTGRES = os.environ.get("DTREE_POSTGRES")
needs_postgres = pytest.mark.skipif(
    not POSTGRES, reason="DTREE_POSTGRES does not name a PostgreSQL server (.ci/run starts one)"
)


def quote(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    """Types are named as in PostgreSQL, and each engine maps those that it lacks."""

    def run(self, sql):
        """The result as a dict of columns."""
        cursor = self.connection.execute(sql)
        names = [column[0] for column in cursor.description]
        assert len(set(names)) == len(names)
        rows = cursor.fetchall()
        return {name: [row[i] for row in rows] for i, name in enumerate(names)}

    def load(self, columns, table="t"):
        """Replace `table` with `columns`, a dict from each name to its type and values."""
        types = [self.types.get(kind, kind) for kind, _ in columns.values()]
        declared = ", ".join(f"{quote(n)} {kind}" for n, kind in zip(columns, types, strict=True))
        self.connection.execute(f"DROP TABLE IF EXISTS {table}")
        self.connection.execute(f"CREATE TABLE {table} ({declared})")
        self.insert(table, types, [values for _, values in columns.values()])

    def load_frame(self, frame):
        """Replace `t` with a pandas frame of numbers and text."""
        cells = frame.astype(object).where(frame.notna(), None)
        kinds = {"f": "float8", "i": "bigint", "O": "text"}
        self.load({name: (kinds[frame[name].dtype.kind], list(cells[name])) for name in frame})

    def close(self):
        self.connection.close()

    def stored(self, value):
        """`value` as the engine takes it and gives it back."""
        return value

    def assert_answers(self, sql, labels, probabilities, tolerance=0.0):
        """Check the last columns of the result, and return all of it."""
        result = self.run(sql)
        n_outputs = 1 + np.shape(probabilities)[1]
        predicted, *shares = list(result.values())[-n_outputs:]
        assert predicted == [self.stored(label) for label in labels]
        assert all(type(share) is float for column in shares for share in column)
        if shares:
            np.testing.assert_allclose(np.transpose(shares), probabilities, rtol=tolerance, atol=0)
        return result

    def assert_agrees(self, model, X, table="t"):
        """Check that the model's SQL gives, on the loaded table, what the model gives on `X`."""
        is_classifier = hasattr(model, "classes_")
        probabilities = model.predict_proba(X) if is_classifier else np.empty((1, 0))
        sql = to_sql(model.tree_, table, self.dialect)
        self.assert_answers(sql, model.predict(X).tolist(), probabilities, tolerance=1e-13)


class SQLite(Database):
    dialect = "sqlite"

    def __init__(self):
        self.connection = sqlite3.connect(":memory:")
        self.types = {"bytea": "blob", "any": ""}

    def insert(self, table, types, columns):
        rows = zip(*(map(self.stored, values) for values in columns), strict=True)
        marks = ", ".join("?" * len(columns))
        self.connection.executemany(f"INSERT INTO {table} VALUES ({marks})", rows)

    def stored(self, value):
        if isinstance(value, dt.timedelta):
            return value // dt.timedelta(microseconds=1) * 1000
        if isinstance(value, np.timedelta64):
            return int(value.astype(np.int64))
        return str(value) if isinstance(value, dt.date | dt.time | np.datetime64) else value


class DuckDB(Database):
    dialect = "duckdb"

    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute("SET TimeZone = 'Asia/Kolkata'")
        self.types = {"numeric(20)": "ubigint"}

    def insert(self, table, types, columns):
        # Values go in as text, since lists of Python values lose NaN and nanoseconds.
        lists = [
            [v if v is None or isinstance(v, bytes | dt.timedelta) else str(v) for v in values]
            for values in columns
        ]
        unnested = ", ".join(["unnest(?)"] * len(types))
        self.connection.execute(f"INSERT INTO {table} SELECT {unnested}", lists)


class PostgreSQL(Database):
    dialect = "postgres"

    def __init__(self):
        import psycopg

        self.connection = psycopg.connect(POSTGRES, autocommit=True, prepare_threshold=None)
        self.types = {}
        self.schema = f"dtree_{uuid.uuid4().hex}"
        self.connection.execute(f"CREATE SCHEMA {self.schema}; SET search_path = {self.schema}")
        self.connection.execute("SET TimeZone = 'Asia/Kolkata'; SET jit = off")

    def load(self, columns, table="t"):
        # Only in the transaction that made the table does COPY store the rows in their order.
        with self.connection.transaction():
            super().load(columns, table)

    def insert(self, table, types, columns):
        with self.connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in zip(*columns, strict=True):
                copy.write_row([str(v) if isinstance(v, np.datetime64) else v for v in row])

    def close(self):
        self.connection.execute(f"DROP SCHEMA {self.schema} CASCADE")
        super().close()


def each_engine():
    """A fixture that gives a database of each engine in turn."""

    @pytest.fixture(
        scope="module", params=[SQLite, DuckDB, pytest.param(PostgreSQL, marks=needs_postgres)]
    )
    def database(request):
        with closing(request.param()) as database:
            yield database

    return database
