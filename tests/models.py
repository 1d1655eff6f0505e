"""The estimators and the example table, as the tests of the Python interface use them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier, load

REPOSITORY = Path(__file__).parents[1]
CLASSIFIERS = [ID3Classifier, C45Classifier, CARTClassifier]
ESTIMATORS = [*CLASSIFIERS, CARTRegressor]

each_classifier = pytest.mark.parametrize("kind", CLASSIFIERS)
each_estimator = pytest.mark.parametrize("kind", ESTIMATORS)


def loans():
    """The example table's features, and a target of 0 and 1 that suits every estimator."""
    table = pd.read_csv(REPOSITORY / "examples/loans.csv")
    return table.drop(columns="repaid"), (table["repaid"] == "yes").to_numpy(dtype=int)


def noisy_table(rows, seed=0):
    """Numbers, and a target that they decide in part, so that a full tree is large."""
    random = np.random.default_rng(seed)
    X = random.integers(0, 50, (rows, 6)).astype(float)
    return X, (X[:, 0] + X[:, 1] + random.normal(0, 15, rows) > 50).astype(int)


def saved_bytes(model, folder):
    model.save(folder / "model.json")
    return (folder / "model.json").read_bytes()


def reloaded(model, folder):
    model.save(folder / "model.json")
    return load(folder / "model.json")
