"""Sample weights and class weights."""

import numpy as np
import pytest
from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from dtree_rs.testing import assert_same_tree

from tests.support.models import each_classifier, each_estimator, loans

RANDOM_WEIGHTS = np.random.default_rng(0).random(400)


def without_folds(kind, **parameters):
    """Folds are dealt by position, which repeating a row changes."""
    return kind(**parameters, **({"prune": None} if "cv" in kind().get_params() else {}))


@each_estimator
def test_whole_weights_count_as_rows(kind):
    X, y = loans()
    counts = (RANDOM_WEIGHTS * 4).astype(int)
    rows = np.repeat(np.arange(len(y)), counts)
    assert_same_tree(
        without_folds(kind, min_samples_leaf=5).fit(X, y, counts),
        without_folds(kind, min_samples_leaf=5).fit(X.iloc[rows], y[rows]),
    )


@each_estimator
def test_a_row_of_weight_zero_is_absent(kind):
    X, y = loans()
    kept = (X["purpose"] != "car").to_numpy()
    assert_same_tree(kind().fit(X, y, kept), kind().fit(X[kept], y[kept]))


@each_estimator
@pytest.mark.parametrize("scale", [2.0**-30, 2.0**10])
def test_the_scale_of_fractional_weights_does_not_matter(kind, scale):
    X, y = loans()
    X["branch"] = [f"b{row * 7 % 60}" for row in range(len(y))]  # for the category penalty
    scaled, plain = kind().fit(X, y, RANDOM_WEIGHTS * scale), kind().fit(X, y, RANDOM_WEIGHTS)
    np.testing.assert_array_equal(scaled.apply(X), plain.apply(X))


@each_classifier
def test_class_weights(kind):
    X, y = loans()
    balanced = kind(class_weight="balanced").fit(X, y, RANDOM_WEIGHTS)
    assert balanced.tree_.root.probabilities == pytest.approx((0.5, 0.5))
    no, yes = kind(class_weight={0: 3}).fit(X, y).tree_.root.class_weights
    assert no / yes == pytest.approx(3 * np.sum(y == 0) / np.sum(y == 1))
    silenced = kind(class_weight={0: 0}).fit(X, y)
    assert (list(silenced.classes_), set(silenced.predict(X))) == ([0, 1], {1})


def test_class_weights_leave_the_total_of_c45_unchanged():
    assert C45Classifier(class_weight={0: 50}).fit(*loans()).tree_.root.weight == pytest.approx(400)


def test_class_weights_may_name_a_class_that_a_fold_lacks():
    model = ID3Classifier(class_weight={"a": 1, "b": 3, "c": 9}).fit([[0], [0]], ["a", "b"])
    assert model.tree_.root.probabilities == (0.25, 0.75)


@pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "not negative, but row 1 has -1"),
        ([np.nan, 1], "row 0 has nan"),
        ([1, None], "row 1 has nan"),
        ([1, np.inf], "row 1 has inf"),
        ([0, 0], "zero for every row"),
        ([1e300, 1], "outside the range"),
        ([1], "has 1 values, but X has 2 rows"),
        (["1", "2"], "must hold numbers"),
        (np.ones((2, 2)), "one value a row"),
    ],
)
def test_bad_weights_are_named(kind, weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        kind().fit([[0], [1]], [0, 1], weights)
