"""Columns of a table that are not features: the target, and an index that pandas stored."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from dtree_rs import (
    C45Classifier,
    CARTClassifier,
    CARTRegressor,
    ID3Classifier,
    rank_features,
    reference,
)
from dtree_rs.testing import assert_same_tree

KINDS = [ID3Classifier, C45Classifier, CARTClassifier, CARTRegressor, reference.C45Classifier]


@pytest.fixture
def frame():
    """Sorted by `play`, so that the index predicts it."""
    rng = np.random.default_rng(0)
    play = np.repeat([0, 1], 60)
    return pd.DataFrame({"wind": play + rng.integers(0, 3, 120), "play": play, "sky": ["a"] * 120})


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_the_target_is_not_a_feature(frame, kind, convert):
    table = convert(frame)
    model = kind().fit(table, table["play"])
    assert [feature.name for feature in model.tree_.features] == ["wind", "sky"]
    assert_same_tree(model, kind().fit(table, "play"))


def test_the_target_is_found_under_a_label_that_is_not_text(frame):
    frame.columns = range(3)
    assert CARTClassifier().fit(frame, frame[1]).n_features_in_ == 2


def test_the_target_is_not_ranked(frame):
    assert list(rank_features(frame, frame["play"])["feature"]) == ["wind", "sky"]


def test_a_column_that_shares_only_the_name_of_the_target_is_a_feature(frame):
    tomorrow = frame["play"].shift(-1, fill_value=1)
    assert CARTClassifier().fit(frame, tomorrow).tree_.root.split.feature.name == "play"


@pytest.mark.parametrize(
    "read",
    [
        pq.read_table,
        pyarrow.dataset.dataset,
        pl.read_parquet,
        pl.scan_parquet,
        duckdb.read_parquet,
    ],
)
def test_a_stored_index_is_ignored(frame, tmp_path, read):
    filtered, path = frame[frame["wind"] != 1], str(tmp_path / "filtered.parquet")
    filtered.to_parquet(path)
    assert "__index_level_0__" in pq.read_schema(path).names
    model = CARTClassifier().fit(read(path), "play")
    assert list(model.feature_names_in_) == ["wind", "sky"]
    assert_same_tree(model, CARTClassifier().fit(filtered, "play"))


def test_a_stored_index_is_ignored_by_the_reference_and_by_position(frame):
    table = pa.Table.from_pandas(frame, preserve_index=True)
    assert reference.ID3Classifier().fit(table, "play").n_features_in_ == 2
    model = CARTClassifier().fit(frame[["wind"]].to_numpy(), frame["play"])
    assert (model.predict(table.drop(["play", "sky"])) == model.predict(frame[["wind"]])).all()
