"""Weights and targets at the edge of what floats can add up."""

import pickle

import numpy as np
import pytest
from dtree_rs import CARTClassifier, CARTRegressor, ID3Classifier
from dtree_rs._kernels import forced_kernel
from dtree_rs.testing import assert_same_tree

WEIGHTS = {
    "whole, with a sum that floats round": lambda rng, rows: np.where(
        rng.random(rows) < 0.5, rng.integers(1, 1000, rows), np.round(1e16 * rng.random(rows))
    ),
    "as boosting leaves them": lambda rng, rows: np.where(
        rng.random(rows) < 0.5, 1e-18, rng.random(rows)
    ),
}


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("seed", range(10))
def test_weights_of_any_range_give_a_sound_tree(kind, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4, (400, 4)), rng.normal(size=400)
    weights = WEIGHTS[kind](rng, 400)
    regressor = CARTRegressor(prune=None, max_depth=60).fit(X, y, weights)
    classifier = ID3Classifier(criterion="gini").fit(X, y > 0, weights)
    for model in (regressor, classifier):
        assert model.get_depth() <= 12  # three cuts in each column
        assert model.feature_importances_.sum() == pytest.approx(1)
        assert min(node.n_rows for node in model.tree_.nodes) >= 1
        assert pickle.loads(pickle.dumps(model)).to_dict() == model.to_dict()


def test_standard_errors_scale_with_the_largest_target():
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 2)), rng.normal(size=200)
    small, large = (CARTRegressor().fit(X, y * scale).pruning_path_ for scale in (1, 1e59))
    assert large["standard_error"][0] == pytest.approx(small["standard_error"][0] * 1e118)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("seed", range(20))
def test_a_few_huge_weights_hide_no_column(criterion, seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.normal(size=(300, 4)), rng.integers(3, size=300), np.ones(300)
    X[:3], y[:3], weights[:3] = -5, range(3), 1e10 * (1 + rng.random(3))

    def fit(kernel):
        with forced_kernel(kernel):
            model = CARTClassifier(criterion=criterion, prune=None, max_depth=1)
            return model.fit(X, y, weights)

    assert_same_tree(fit("sorted"), fit("dense"))


def test_numbers_that_differ_only_in_their_last_bits_are_sorted():
    steps = np.random.default_rng(0).permutation(1000)
    x = np.append(1 + steps * np.finfo(float).eps, [-1e300, 1e300])
    y = np.append(steps >= 400, [False, True])
    model = CARTClassifier(prune=None).fit({"x": x}, y)
    assert model.get_n_leaves() == 2
    assert list(model.predict({"x": x})) == list(y)
