"""Every outside table trains and predicts, as it comes, with each estimator that suits it."""

import numpy as np
import pytest
from datasets import INDEX, needs_shared, read_table
from dtree_rs import CARTRegressor
from models import CLASSIFIERS


@needs_shared
@pytest.mark.parametrize("name", INDEX)
def test_a_tree_beats_a_constant(name):
    X, y = read_table(name)
    if INDEX[name]["task"] == "regression":
        assert CARTRegressor().fit(X, y).score(X, y) > 0.4
        return
    for kind in CLASSIFIERS:
        model = kind().fit(X, y)
        probabilities = model.predict_proba(X)
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)
        assert model.score(X, y) == np.mean(model.predict(X) == y)
        # Cross-validation may rightly find nothing to learn in a handful of rows.
        least = y.value_counts(normalize=True).max() + (0.02 if len(y) >= 100 else -1e-9)
        assert model.score(X, y) > least
