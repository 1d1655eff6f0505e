"""C4.5 and ID3 against the trees of Weka's J48 and Id3."""

from collections import Counter

import numpy as np
import pytest
from dtree_rs import reference

from tests.support.datasets import needs_shared, read_oracle, read_table
from tests.support.twins import oracle_cases

pytestmark = needs_shared

TIE = "two columns have exactly the same gain, and Weka's rounding favours the later"
ZERO_GAIN = "Weka stops where no column has any gain, and we go on"

# For each table and cause, how many nodes differ.
ID3_EXCEPTIONS = {"connect-4": {TIE: 34, ZERO_GAIN: 19}}


def assert_same_figures(node, expected):
    assert node.class_weights == pytest.approx(expected["class_weights"], abs=1e-6)
    assert node.prediction == expected["label"]


def assert_same_test(split, expected):
    assert (split.feature.name, split.kind) == (expected["feature"], expected["kind"])
    if split.kind == "threshold":
        assert split.threshold == expected["threshold"]
    else:
        assert [list(branch.values) for branch in split.branches] == expected["categories"]


@oracle_cases("j48", "j48-unpruned")
def test_c45_equals_j48(library, name, program, file):
    X, y = read_table(name)
    oracle = read_oracle(file)
    prune = "error" if program == "j48" else None
    model = library.C45Classifier(min_gap=1e-5, prune=prune).fit(X, y)

    assert list(model.classes_) == oracle["classes"]
    pending = [(model.tree_.root, oracle["tree"])]
    while pending:
        node, expected = pending.pop()
        assert_same_figures(node, expected)
        if node.split:
            assert_same_test(node.split, expected)
        pending += zip(node.children, expected.get("children", ()), strict=True)

    assert list(model.predict(X)) == oracle["predictions"]
    if "probabilities" in oracle:
        np.testing.assert_allclose(model.predict_proba(X), oracle["probabilities"], atol=1e-6)


@oracle_cases("id3")
def test_id3_equals_wekas(library, name, program, file):
    X, y = read_table(name)
    oracle = read_oracle(file)
    model = library.ID3Classifier().fit(X, y)
    assert list(model.predict(X)) == list(y)

    exceptions = Counter()
    pending = [(model.tree_.root, oracle["tree"], np.arange(len(y)))]
    cells = {column: X[column].to_numpy(str) for column in X}
    while pending:
        node, expected, rows = pending.pop()
        assert_same_figures(node, expected)
        if "children" not in expected:
            if node.split:
                assert node.split.gain / node.weight < 1e-6
                exceptions[ZERO_GAIN] += 1
            continue

        column = cells[expected["feature"]][rows]
        parts = [rows[column == value] for (value,) in expected["categories"]]
        children = node.children
        if node.split.feature.name == expected["feature"]:
            assert_same_test(node.split, expected)
        else:
            assert node.split.feature.index < X.columns.get_loc(expected["feature"])
            gain = reference.information_gain(column, y.iloc[rows])
            assert node.split.gain / node.weight == pytest.approx(gain, abs=1e-12)
            exceptions[TIE] += 1
            children = [grow_id3_on(library, X, y, part) for part in parts]
        pending += zip(children, expected["children"], parts, strict=True)
    assert exceptions == ID3_EXCEPTIONS.get(name, {})


def grow_id3_on(library, X, y, rows):
    """Follow Weka past a tie. Rows of weight 0 keep every class in the class weights."""
    extra = np.unique(y.to_numpy(str), return_index=True)[1]
    chosen = np.concatenate([rows, extra])
    weights = [1] * len(rows) + [0] * len(extra)
    return library.ID3Classifier().fit(X.iloc[chosen], y.iloc[chosen], weights).tree_.root
