"""Tables and models that the tests of the views share."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier

from tests.support.models import WEATHER

LEARNERS = {
    "id3": ID3Classifier,
    "c45": lambda: C45Classifier(prune=None),
    "cart": lambda: CARTClassifier(prune=None),
    "cart-surrogate": lambda: CARTClassifier(prune=None, missing="surrogate"),
    "regressor": lambda: CARTRegressor(prune=None),
    "regressor-surrogate": lambda: CARTRegressor(prune=None, missing="surrogate"),
}
every_learner = pytest.mark.parametrize("learner", LEARNERS)

AWKWARD = [
    "it's",
    '"q"',
    "back\\Nslash",
    "a & b",
    "</script><b>",
    "x, y",
    "5%",
    "two\nlines",
    "晴天",
]
CHAIN_LENGTH = 20_000


def fit(learner, columns, labels, repeat=20):
    """Fit on a table given as lists, with each row repeated."""
    X = {name: list(values) * repeat for name, values in columns.items()}
    return LEARNERS[learner]().fit(X, list(labels) * repeat)


def weather():
    frame = pd.DataFrame(WEATHER)
    return frame.drop(columns="play"), frame["play"]


def gappy_table(seed, rows=200, gaps=0.1):
    """Numbers, categories and ordered categories, with gaps, and a target of 0, 1 or 2."""
    random = np.random.default_rng(seed)
    size, city, grade = random.normal(size=rows), *random.integers(0, [[14], [5]], (2, rows))
    y = ((size > 0).astype(int) + (city % 3 == 0) + (grade > 2) + (random.random(rows) < 0.1)) % 3
    X = pd.DataFrame(
        {
            "size": size.round(2),
            "twin": (size + random.normal(0, 0.5, rows)).round(1),
            "flag": random.integers(0, 3, rows).astype(float),
            "city": [f"c{code}" for code in city],
            "grade": pd.Categorical.from_codes(grade, list("EDCBA"), ordered=True),
        }
    )
    return X.mask(random.random(X.shape) < gaps), y


@cache
def gappy_model(learner):
    return LEARNERS[learner]().fit(*gappy_table(0))


@cache
def chain():
    x = np.arange(CHAIN_LENGTH)
    return CARTClassifier(prune=None).fit({"x": x}, x % 2)
