"""The outside tables and trees, found through the DTREE_SHARED environment variable."""

import gzip
import json
import os
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(os.environ["DTREE_SHARED"]) if os.environ.get("DTREE_SHARED") else None
INDEX = json.loads((ROOT / "data/datasets.json").read_text()) if ROOT else {}

needs_shared = pytest.mark.skipif(
    ROOT is None, reason="DTREE_SHARED does not name a folder of outside tables and trees"
)


def read_table(name):
    """Return the features and the target, with categories and classes as text."""
    about = INDEX[name]
    text = about["categorical"] + ([about["target"]] if about["task"] == "classification" else [])
    frame = pd.read_csv(
        ROOT / "data" / about["file"],
        keep_default_na=False,
        na_values=[""],
        dtype=dict.fromkeys(text, str),
    )
    return frame.drop(columns=about["target"]), frame[about["target"]]


def oracle_files(program):
    """Map each table's name to the file with the tree that `program` built from it."""
    files = sorted(ROOT.glob(f"oracles/*/{program}.json*")) if ROOT else []
    return {file.parent.name: file for file in files}


def read_oracle(file):
    with (gzip.open if file.suffix == ".gz" else open)(file, "rt") as stream:
        return json.load(stream)
