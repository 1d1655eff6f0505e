import pickle

import pandas as pd
import polars as pl
import pytest
from dtree_rs.table import Table

COLUMNS = {"name": ["ash", "白杨"], "rows": [3, 120], "share": [0.25, None]}


def test_columns_rows_and_slices():
    table = Table(COLUMNS)
    assert len(table) == 2
    assert table.columns == ["name", "rows", "share"]
    assert table["rows"] == [3, 120]
    assert table[-1] == {"name": "白杨", "rows": 120, "share": None}
    assert list(table) == [table[0], table[1]]
    assert table[:1] == Table({"name": ["ash"], "rows": [3], "share": [0.25]})
    assert table[:1] != table
    assert pickle.loads(pickle.dumps(table)) == table


def test_changing_a_column_leaves_the_table_alone():
    table = Table(COLUMNS)
    table["rows"].clear()
    assert table["rows"] == [3, 120]


def test_mistakes_are_named():
    with pytest.raises(ValueError, match="'a': 1, 'b': 0"):
        Table({"a": [1], "b": []})
    with pytest.raises(KeyError, match=r"no column 'row'.*'rows'"):
        Table(COLUMNS)["row"]
    with pytest.raises(IndexError, match="no row 2"):
        Table(COLUMNS)[2]


def test_frames():
    table = Table(COLUMNS)
    pd.testing.assert_frame_equal(table.to_pandas(), pd.DataFrame(COLUMNS))
    pd.testing.assert_frame_equal(pd.DataFrame(table), pd.DataFrame(COLUMNS))
    assert table.to_polars().equals(pl.DataFrame(COLUMNS))
    assert pl.DataFrame(table).equals(pl.DataFrame(COLUMNS))


def test_wide_characters_line_up():
    assert repr(Table(COLUMNS)).splitlines() == [
        "name  rows   share",
        "----  ----  ------",
        "ash      3  0.2500",
        "白杨   120",
    ]


def test_small_numbers_do_not_print_as_zero():
    assert "1.250e-07" in repr(Table({"alpha": [0.5, 1.25e-7]}))


def test_a_long_table_prints_its_ends():
    table = Table({"n": range(1000)})
    lines = [line.strip() for line in repr(table).splitlines()]
    assert lines[31:34] == ["29", "...", "970"]
    assert lines[-2:] == ["999", "[1,000 rows]"]
    assert len(table.to_text().splitlines()) == 1002
    assert table._repr_html_().count("<tr>") == 62


def test_a_long_cell_wraps_and_ends():
    lines = repr(Table({"text": ["word " * 1000], "n": [7]})).splitlines()
    assert len(lines) == 10
    assert lines[2].endswith("7")
    assert lines[-1].endswith("...")


def test_text_stays_text():
    table = Table({"<b>": ["<i>a\nb"]})
    assert repr(table).splitlines()[-1] == r"<i>a\nb"
    assert "<b>" not in table._repr_html_()
    assert "&lt;i&gt;a" in table._repr_html_()


def test_no_rows():
    assert repr(Table({"a": []})) == "a\n-"
    assert list(Table({})) == []
