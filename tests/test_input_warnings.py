"""Data that can be used, but probably not as it was meant, gets a `DataWarning`."""

import numpy as np
import pandas as pd
import pytest
from dtree_rs import CARTClassifier, DataWarning, ID3Classifier

pytestmark = pytest.mark.filterwarnings("error::dtree_rs.DataWarning")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    sky, wind = rng.choice(["sun", "rain"], 200), rng.random(200)
    play = np.where((sky == "sun") & (wind < 0.7), "yes", "no")
    return pd.DataFrame({"sky": sky, "wind": wind, "unused": "a", "play": play})


def test_labels_that_are_all_new_are_named(frame):
    model = CARTClassifier().fit(frame, "play")
    with pytest.warns(DataWarning, match="no label in 'play'.*' no'") as caught:
        assert model.score(frame.assign(play=" " + frame["play"]), "play") == 0
    assert caught[0].filename == __file__


@pytest.mark.parametrize("surnames", [200, 70])
def test_id3_splits_on_an_identifier_and_says_so(frame, surnames):
    frame["surname"] = [f"name {row % surnames}" for row in range(200)]
    frame["play"] = np.random.default_rng(1).permutation(frame["play"])
    with pytest.warns(DataWarning, match="column 'surname' looks like an identifier") as caught:
        model = ID3Classifier().fit(frame, "play")
    assert model.tree_.root.split.feature.name == "surname"
    assert [warning.filename for warning in caught] == [__file__]


def test_id3_is_quiet_about_counted_rows_and_an_identifier_that_it_does_not_test():
    shops = {"shop": [f"shop {row}" for row in range(20)]}
    assert ID3Classifier().fit(shops, [0, 1] * 10, [1] + [50] * 19).get_n_leaves() == 20
    assert ID3Classifier().fit({"x": [0, 1] * 10} | shops, [0, 1] * 10).get_n_leaves() == 2
