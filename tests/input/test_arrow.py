"""Arrow types whose stored values are not what they stand for, and orders across batches."""

import datetime as dt
from uuid import UUID

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from dtree_rs import CARTClassifier, ID3Classifier


def categories(column):
    table = pa.table({"x": column}) if isinstance(column, pa.Array) else column
    model = ID3Classifier(categorical_features="all").fit(table, range(len(table)))
    return model.tree_.features[0].categories


def test_a_uuid_is_its_text():
    uuids = [UUID(int=1), UUID(int=2**127 + 0xABC), None]
    column = pa.array([uuid and uuid.bytes for uuid in uuids], pa.uuid())
    assert (
        categories(column) == categories(pd.DataFrame({"x": uuids})) == tuple(map(str, uuids[:2]))
    )


def test_a_boolean_of_eight_bits_is_a_boolean():
    column = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 7, None], pa.int8()))
    assert [repr(value) for value in categories(column)] == ["False", "True"]


@pytest.mark.filterwarnings("ignore:.*(BDay|PeriodDtype\\[B\\]|business)")
@pytest.mark.parametrize(
    "frequency",
    [
        "Y",
        "Y-JUN",
        "Q",
        "Q-JAN",
        "2Q-NOV",
        "M",
        "W",
        "W-WED",
        "D",
        "B",
        "h",
        "5min",
        "s",
        "ms",
        "ns",
    ],
)
def test_a_period_is_its_start(frequency):
    days = ["1969-12-26", "1970-01-01", "2024-02-29 13:47:21", None]
    frame = pd.DataFrame({"x": pd.PeriodIndex(days, freq=frequency)})
    assert categories(pa.table(frame)) == categories(frame)


def test_an_interval_is_a_duration():
    spans = [pa.MonthDayNano([0, 0, 1000]), pa.MonthDayNano([1, -2, 0]), None]
    assert categories(pa.array(spans)) == (dt.timedelta(microseconds=1), dt.timedelta(days=28))
    query = "SELECT to_hours(range) AS wait, range > 30 AS late FROM range(60)"
    model = CARTClassifier().fit(duckdb.sql(query), "late")
    assert model.predict({"wait": pd.to_timedelta([30, 31], "h")}).tolist() == [False, True]


def test_an_interval_too_long_to_hold_is_refused():
    with pytest.raises(ValueError, match="column 'x' holds an interval of more than 292 years"):
        categories(pa.array([pa.MonthDayNano([12 * 400, 0, 0])]))


def ordered_batches(*dictionaries):
    arrays = [pa.DictionaryArray.from_arrays([0, 1], each, ordered=True) for each in dictionaries]
    return pa.table({"size": pa.chunked_array(arrays)})


@pytest.mark.parametrize("later", [["s", "xs"], ["xs", "s"], ["m", "xl"]])
def test_batches_that_leave_the_order_open_are_refused(later):
    with pytest.raises(ValueError, match="ordered categories of column 'size'"):
        categories(ordered_batches(["m", "l"], later))


def test_batches_that_extend_one_order_are_read():
    assert categories(ordered_batches(["s", "m"], ["m", "l"])) == ("s", "m", "l")


@pytest.mark.parametrize(
    "mark", [{"_PL_ENUM_VALUES": "1;s1;l"}, {"POLARS.CATEGORICAL_TYPE": "ENUM"}]
)
def test_an_enum_of_an_older_polars_is_ordered(mark):
    sizes = pa.DictionaryArray.from_arrays([0, 1], ["s", "l"])
    table = pa.table([sizes], pa.schema([pa.field("size", sizes.type, metadata=mark)]))
    assert categories(table) == ("s", "l")
