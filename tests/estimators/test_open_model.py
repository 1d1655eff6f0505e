"""A saved tree may hold more than the estimators produce: any groups, and its own predictions."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest
from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from dtree_rs._kernels import forced_engine

from tests.estimators.test_saving import load_text, with_checksum
from tests.support.models import saved_bytes

TRAINING = {"x": list("aabbccddee")}, [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
NEW = pd.DataFrame({"x": [*"abcde", "unseen", None]})


def edited(model, folder, edit):
    """The model after `edit` has changed its saved nodes, which must then save as they were."""
    document = json.loads(saved_bytes(model, folder))
    edit(document["model"]["tree"]["nodes"])
    text = with_checksum(json.dumps(document, separators=(",", ":")))
    loaded = load_text(text, folder)
    assert json.loads(saved_bytes(loaded, folder)) == json.loads(text)
    return loaded


def grouped(model, folder, **fields):
    """A root whose children take {a, c}, {b} and {d}, which leaves e unlisted."""

    def edit(nodes):
        del nodes[4:]
        nodes[0]["split"] |= {"condition": {"groups": [[0, 2], [1], [3]]}, "children": 3} | fields
        if fields["unlisted"] is None:
            del nodes[0]["split"]["unlisted"]

    return edited(model.fit(*TRAINING), folder, edit)


def assert_every_engine_and_sql_agree(model, X):
    with forced_engine("compiled"):
        compiled = model.predict(X)
    np.testing.assert_array_equal(compiled, model.predict(X))
    with duckdb.connect() as database:
        database.register("t", X)
        from_sql = database.sql(model.to_sql("t", dialect="duckdb")).df()["prediction"]
    np.testing.assert_array_equal(from_sql, compiled)


@pytest.mark.parametrize(
    ("missing", "unlisted", "nodes", "reason"),
    [
        ({"child": 1}, None, [2, 2, 2], "default"),
        ({"child": 1}, "stop", [0, 2, 2], "stop"),
        ({"child": 1}, {"child": 2}, [3, 2, 2], "value"),
        ("stop", {"child": 0}, [1, 0, 0], "value"),
        ("stop", None, [0, 0, 0], "stop"),
    ],
)
def test_groups_of_levels(missing, unlisted, nodes, reason, tmp_path):
    model = grouped(ID3Classifier(), tmp_path, missing=missing, unlisted=unlisted)
    for engine in ("walk", "compiled"):
        with forced_engine(engine):
            assert list(model.apply(NEW)) == [1, 2, 1, 3, *nodes]
    assert_every_engine_and_sql_agree(model, NEW)
    assert [step.reason for step in model.explain({"x": "e"}).steps] == [reason]
    assert "{a, c" in model.to_text()


@pytest.mark.parametrize("unlisted", [None, "blend"])
def test_an_unlisted_level_may_take_every_branch(unlisted, tmp_path):
    model = grouped(C45Classifier(prune=None), tmp_path, unlisted=unlisted)
    assert model.predict_proba({"x": ["e"]})[0] == pytest.approx([1 / 3, 1 / 3, 1 / 3, 0, 0])
    assert_every_engine_and_sql_agree(model, NEW)


@pytest.mark.parametrize("unlisted", [{"child": 3}, "blend"])
def test_an_unlisted_level_must_have_somewhere_to_go(unlisted, tmp_path):
    with pytest.raises(ValueError, match="the split of node 0"):
        grouped(ID3Classifier(), tmp_path, unlisted=unlisted)


@pytest.mark.parametrize(
    ("kind", "prediction", "expected"),
    [(CARTClassifier, {"class": 1}, 1), (CARTRegressor, {"value": 0.25}, 0.25)],
)
def test_a_prediction_apart_from_the_counts(kind, prediction, expected, tmp_path):
    X = pd.DataFrame({"x": [1.0, 2.0]})
    fitted = kind(prune=None).fit(X, [0, 1])
    model = edited(fitted, tmp_path, lambda nodes: nodes[1].update(prediction=prediction))
    assert list(model.predict(X)) == [expected, 1]
    assert model.tree_.nodes[1].prediction == model.explain(X[:1]).prediction == expected
    assert model.tree_.nodes[1].probabilities == fitted.tree_.nodes[1].probabilities
    assert_every_engine_and_sql_agree(model, X)


@pytest.mark.parametrize(
    ("kind", "prediction"),
    [
        (CARTClassifier, {"value": 1.0}),
        (CARTRegressor, {"class": 0}),
        (C45Classifier, {"class": 4}),
    ],
)
def test_a_prediction_that_the_tree_cannot_give(kind, prediction, tmp_path):
    fitted = kind(prune=None).fit(*TRAINING)
    with pytest.raises(ValueError, match="the prediction of node 1"):
        edited(fitted, tmp_path, lambda nodes: nodes[1].update(prediction=prediction))
