"""When the progress bar shows."""

import io
import sys

import polars as pl
import pytest
from dtree_rs import CARTClassifier, _progress

from tests.support.models import loans


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("verbose", "stream", "patience", "shows"),
    [
        ("auto", Terminal, 0, True),
        ("auto", Terminal, 3600, False),
        ("auto", io.StringIO, 0, False),
        (True, io.StringIO, 3600, True),
        (False, Terminal, 0, False),
    ],
)
def test_the_bar_waits_for_a_long_fit_on_a_terminal(verbose, stream, patience, shows, monkeypatch):
    X, y = loans()
    monkeypatch.setattr(sys, "stderr", written := stream())
    monkeypatch.setattr(_progress, "PATIENCE_SECONDS", patience)
    CARTClassifier(verbose=verbose).fit(pl.from_pandas(X), y)
    text = written.getvalue()
    assert ("reading: 400 rows" in text, "training:" in text, text != "") == (shows,) * 3
    assert text.rstrip("\r").rpartition("\r")[2].strip() == "", "the bar is wiped at the end"


@pytest.mark.parametrize("stream", [None, object()], ids=["none", "no isatty"])
def test_a_fit_needs_no_standard_error(stream, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_progress, "PATIENCE_SECONDS", 0)
    assert CARTClassifier().fit(*loans()).get_n_leaves() > 1
