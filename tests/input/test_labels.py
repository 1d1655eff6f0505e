"""Labels come back in the user's own type."""

import datetime as dt
import enum
import pickle
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dtree_rs import CARTClassifier, CARTRegressor, ID3Classifier
from sklearn.exceptions import DataConversionWarning

from tests.support.models import each_classifier, reloaded

Colour = enum.Enum("Colour", "RED GREEN")
Size = enum.StrEnum("Size", "SMALL LARGE")
X = {"x": ["p", "q"]}
INSTANTS = np.array([4, 1], "M8[ns]")
DAYS = [dt.date(2024, 1, 2), dt.date(2024, 1, 1)]


def assert_same_labels(actual, expected):
    assert actual.dtype == expected.dtype
    assert list(map(repr, actual)) == list(map(repr, expected))


def objects(values):
    return np.fromiter(values, dtype=object)


@pytest.mark.parametrize(
    "y",
    [
        *(
            np.array([1, 0], code)
            for code in ["?", "i1", "u2", ">i8", "f2", "f4", "f8", "U1", "S1"]
        ),
        np.array([2**64 - 1, 2**64 - 2], "u8"),
        np.array([1000, 1], "m8[ns]"),
        np.array(DAYS, "M8[D]"),
        INSTANTS,
        objects(["b", "a\0"]),
        objects(["1", 1]),
        objects([b"\xff", b"\0"]),
        objects([Decimal("2.0"), Decimal(1)]),
        objects(DAYS),
        objects([dt.time(2), dt.time(1)]),
        objects([dt.timedelta(2), dt.timedelta(microseconds=1)]),
        objects(dt.datetime(2024, 1, day, tzinfo=dt.UTC) for day in (2, 1)),
    ],
    ids=lambda y: f"{y.dtype} {y[0]}",
)
def test_labels_that_a_file_keeps(y, tmp_path):
    model = ID3Classifier().fit(X, y)
    for twin in model, reloaded(model, tmp_path):
        assert_same_labels(twin.predict(X), y)
        assert twin.score(X, y) == 1


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([2, 1], np.array([2, 1])),
        ([True, False], np.array([True, False])),
        (iter("ba"), objects("ba")),
        (pd.Series([2, 1], dtype="Int16"), np.array([2, 1], "i2")),
        (pd.Series([2, 1], index=[1, 0], dtype=object), np.array([2, 1])),
        (pd.Series(pd.Categorical(["b", "a"], ["b", "c", "a"], ordered=True)), objects("ba")),
        (pd.Series(INSTANTS, index=[1, 0]), INSTANTS),
        (pl.Series([2, 1], dtype=pl.UInt8), np.array([2, 1], "u1")),
        (pl.Series(["b", "long"]), objects(["b", "long"])),
        (pl.Series(DAYS), objects(DAYS)),
        (pa.chunked_array([[2], [1]], pa.int32()), np.array([2, 1], "i4")),
    ],
)
def test_labels_from_each_library(y, expected):
    assert_same_labels(ID3Classifier().fit(X, y).predict(X), expected)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_labels_in_a_column_of_the_table(make):
    y = np.array([2, 1], "i1")
    assert_same_labels(ID3Classifier().fit(make(X | {"y": y}), "y").predict(X), y)


@pytest.mark.parametrize(
    ("y", "plain"),
    [
        (list(Colour), ["RED", "GREEN"]),
        (list(Size), ["small", "large"]),
        ([UUID(int=2), UUID(int=1)], [str(UUID(int=2)), str(UUID(int=1))]),
        (pd.cut(pd.Series([7, 1]), [0, 5, 10]), ["(5, 10]", "(0, 5]"]),
        (pd.Series(INSTANTS).dt.tz_localize("UTC"), list(INSTANTS)),
    ],
)
def test_objects_stay_themselves_except_in_a_file(y, plain, tmp_path):
    model = ID3Classifier().fit(X, y)
    for twin in model, pickle.loads(pickle.dumps(model)):
        assert_same_labels(twin.predict(X), objects(y))
        assert twin.score(X, y) == 1
    assert list(reloaded(model, tmp_path).predict(X)) == plain
    assert list(model.to_dict()["x"].values()) == plain


@pytest.mark.parametrize("y", [[["b"], ["a"]], pd.DataFrame(["b", "a"]), pl.DataFrame(["b", "a"])])
def test_a_table_of_one_column(y):
    with pytest.warns(DataConversionWarning):
        assert list(ID3Classifier().fit(X, y).predict(X)) == ["b", "a"]


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor])
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, pd.NaT])
def test_a_missing_target_is_named(kind, gap):
    with pytest.raises(ValueError, match=r"y has a missing .* at row 1"):
        kind().fit(X, [1, gap])


@each_classifier
def test_a_quantity_is_no_class(kind):
    with pytest.raises(ValueError, match=r"y holds 0\.5.*use CARTRegressor"):
        kind().fit(X, [0.5, 1])


@pytest.mark.parametrize("y", [["1", "2"], DAYS, [1, np.inf], [1, -1e200]])
def test_a_regressor_needs_finite_numbers(y):
    with pytest.raises(ValueError, match=r"y (must hold numbers|holds .* at row 1)"):
        CARTRegressor().fit(X, y)


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor])
@pytest.mark.parametrize("dtype", [np.int64, np.float32, np.float64])
def test_threads_that_share_a_long_target_keep_each_row_in_place(kind, dtype):
    rows = 150_001
    random = np.random.default_rng(0)
    x, weights = random.integers(0, 4, rows), random.uniform(1, 2, rows)
    y = np.array([7, 0, 100, 3], dtype)[x]
    model = kind(prune=None, n_jobs=3).fit(x[:, None], y, weights)
    assert model.get_n_leaves() == 4
    assert model.predict(x[:, None]) == pytest.approx(y)
    leaves = sorted(node.weight for node in model.tree_.nodes if node.is_leaf)
    assert leaves == pytest.approx(sorted(np.bincount(x, weights)))
    with pytest.raises(ValueError, match=f"at row {rows - 1}"):
        model.fit(x[:, None], np.append(y[:-1], np.nan))
