"""Models saved in format 1, which every later version must open. The files are never rewritten."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from dtree_rs import load
from models import each_estimator

FOLDER = Path(__file__).parent / "fixtures/format-1"


def read_rows():
    """Loans with a column of each type, gaps, and values that training never saw."""
    types = {"history": pd.CategoricalDtype(["poor", "fair", "good"], True), "owner": "boolean"}
    rows = pd.read_csv(FOLDER / "rows.csv", dtype=types | {"account": "UInt64"})
    return rows.assign(
        opened=pd.to_datetime(rows["opened"], utc=True).dt.tz_convert("Europe/Paris"),
        term=pd.to_timedelta(rows["term"]),
        code=rows["code"].map(bytes.fromhex, na_action="ignore"),
    )


@each_estimator
def test_a_saved_model_predicts_as_it_did(kind):
    model, rows = load(FOLDER / f"{kind.__name__}.json"), read_rows()
    expected = json.loads((FOLDER / "expected.json").read_text())[kind.__name__]
    assert type(model) is kind
    assert model.apply(rows).tolist() == expected["apply"]
    assert model.predict(rows).tolist() == expected["predict"]
    if hasattr(model, "classes_"):
        np.testing.assert_allclose(model.predict_proba(rows), expected["predict_proba"], rtol=1e-12)
    assert len(model.rules()) == model.get_n_leaves()
