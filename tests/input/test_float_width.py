"""A number gets the same answer as a 32-bit and as a 64-bit float."""

import numpy as np
import pytest
from dtree_rs import C45Classifier, CARTClassifier, ID3Classifier, reference
from dtree_rs.testing import assert_same_tree

from tests.support.models import each_classifier, each_estimator, reloaded

TENTHS = np.repeat([0.1, 0.2, 0.3, 0.4, 0.6, 0.7], 20)[:, None]
LABELS = np.repeat([0, 1, 0, 1, 0, 1], 20)
each_direction = pytest.mark.parametrize(("trained", "given"), [("f8", "f4"), ("f4", "f8")])


@each_estimator
@each_direction
@pytest.mark.parametrize("categorical", [None, "all"])
def test_no_row_changes_side(kind, trained, given, categorical, tmp_path):
    model = kind(categorical_features=categorical).fit(TENTHS.astype(trained), LABELS)
    twin = getattr(reference, kind.__name__)(categorical_features=categorical)
    twin.fit(TENTHS.astype(trained), LABELS)
    assert_same_tree(model, twin)
    assert model.tree_.features[0].aliases == twin.tree_.features[0].aliases
    X = TENTHS.astype(given)
    for each in model, twin, reloaded(model, tmp_path):
        np.testing.assert_array_equal(each.predict(X), LABELS)
    np.testing.assert_array_equal(model.predict(np.tile(X, (200, 1))), np.tile(LABELS, 200))
    assert {step.reason for row in X[::20] for step in model.explain(row).steps} == {"value"}
    assert model.rules(X, LABELS) == model.rules()


@each_classifier
@each_direction
@pytest.mark.parametrize("scale", [1e-12, 1, 1e9])
@pytest.mark.parametrize("max_bins", [None, 16])
def test_numbers_with_all_their_digits(kind, trained, given, scale, max_bins):
    random = np.random.default_rng(0)
    X = random.normal(size=(400, 2))
    y = X.sum(axis=1) + random.normal(size=400) > 0
    X *= scale
    model = kind(max_bins=max_bins).fit(X.astype(trained), y)
    np.testing.assert_array_equal(model.apply(X.astype(given)), model.apply(X.astype(trained)))


def test_an_unseen_value_on_a_midpoint():
    model = CARTClassifier(prune=None).fit([[0.1], [0.2]], [0, 1])
    assert model.predict(np.float32([[0.15]])) == model.predict([[0.15]]) == 0


@pytest.mark.parametrize("kind", [ID3Classifier, CARTClassifier])
def test_either_width_prints_the_same_midpoints(kind):
    thresholds = [
        [branch.high for node in tree.nodes if node.split for branch in node.split.branches]
        for tree in (kind().fit(TENTHS.astype(width), LABELS).tree_ for width in ("f4", "f8"))
    ]
    assert thresholds[0] == thresholds[1]


@each_classifier
@pytest.mark.parametrize("pair", [(0.3, 0.3 + 1e-12), (1e300, 2e300), (1e-300, 2e-300)])
def test_values_that_need_64_bits_are_still_separated(kind, pair):
    X, y = np.repeat(pair, 20)[:, None], np.repeat([0, 1], 20)
    np.testing.assert_array_equal(kind().fit(X, y).predict(X), y)


def test_long_whole_numbers_are_compared_exactly():
    X, y = np.repeat([20240103.0, 20240131.0], 20)[:, None], np.repeat([0, 1], 20)
    assert C45Classifier().fit(X, y).predict([[20240103.0], [20240104.0]]).tolist() == [0, 1]


@each_classifier
@pytest.mark.parametrize("pair", [(0.1, 0.2), (-0.7, -0.2), (-1.0, 1.0), (-1e-50, 0.5)])
def test_exact_bounds_are_where_the_answer_changes(kind, pair):
    model = kind().fit(np.repeat(pair, 20)[:, None], LABELS[:40])
    _, last = model.tree_.root.split.branches[0].exact_bounds
    assert model.predict([[last], [np.nextafter(last, 1)]]).tolist() == [0, 1]


def test_a_float_that_could_be_two_categories_is_neither():
    X = np.repeat([0.1, 0.1 + 1e-12, 0.7], 5)[:, None]
    model = ID3Classifier(categorical_features="all").fit(X, np.repeat([0, 1, 2], 5))
    assert model.tree_.features[0].aliases == ((float(np.float32(0.7)), 0.7),)


def test_the_reference_breaks_a_tie_between_shortest_decimals_as_the_core_does():
    X = np.float32([[16384.0625], [16384.1875]])
    twins = ID3Classifier, reference.ID3Classifier
    core, plain = (kind(categorical_features="all").fit(X, [0, 1]).tree_ for kind in twins)
    assert core.features[0].aliases == plain.features[0].aliases != ()
