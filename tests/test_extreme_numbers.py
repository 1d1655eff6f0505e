"""Weights and targets at the edge of what floats can add up."""

import pickle

import numpy as np
import pytest
from dtree_rs import CARTRegressor, ID3Classifier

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
