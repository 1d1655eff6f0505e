"""The worked examples of the textbooks, in the core and in the reference."""

import numpy as np
import pytest
from dtree_rs import rank_features

from tests.support.models import FISH, IS_FISH, WEATHER
from tests.support.twins import on_both

GAINS = {
    "outlook": (0.2467, 0.1564),
    "humidity": (0.1518, 0.1518),
    "windy": (0.0481, 0.0488),
    "temperature": (0.0292, 0.0188),
}


@on_both
def test_fish_entropy(library):
    assert library.entropy(IS_FISH) == 0.9709505944546686
    assert library.entropy(["maybe", *IS_FISH[1:]]) == 1.3709505944546687


@on_both
def test_fish_tree(library):
    model = library.ID3Classifier().fit(FISH, IS_FISH, feature_names=["no surfacing", "flippers"])
    expected = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
    assert repr(model.to_dict()) == repr(expected)


@on_both
def test_dating_tree(library):
    rows = "Cool,High,Yes,Yes Ugly,High,No,No Cool,Low,No,No Cool,Low,Yes,Yes Cool,Medium,No,Yes"
    table = np.array([row.split(",") for row in [*rows.split(), "Ugly,Medium,Yes,No"]])
    names = ["Appearance", "Salary", "Office Guy"]
    model = library.ID3Classifier().fit(table[:, :3], table[:, 3], feature_names=names)
    salary = {"High": "Yes", "Low": {"Office Guy": {"No": "No", "Yes": "Yes"}}, "Medium": "Yes"}
    assert model.to_dict() == {"Appearance": {"Cool": {"Salary": salary}, "Ugly": "No"}}


@on_both
def test_weather_measures(library):
    play = WEATHER["play"]
    assert (library.entropy(play), library.gini(play)) == pytest.approx((0.9403, 0.4592), abs=5e-5)
    for name, figures in GAINS.items():
        measured = (
            library.information_gain(WEATHER[name], play),
            library.gain_ratio(WEATHER[name], play),
        )
        assert measured == pytest.approx(figures, abs=5e-5)
    assert library.gain_ratio(["same"] * 14, play) == 0


def test_weather_ranking():
    ranking = rank_features(WEATHER, "play")
    assert ranking["feature"] == list(GAINS)
    for row in ranking:
        assert (row["gain"], row["gain_ratio"]) == pytest.approx(GAINS[row["feature"]], abs=5e-5)


def test_weather_ranking_of_the_sunny_days():
    sunny = [outlook == "sunny" for outlook in WEATHER["outlook"]]
    ranking = rank_features(WEATHER, "play", rows=sunny)
    assert ranking["feature"] == ["humidity", "temperature", "windy", "outlook"]
    assert ranking["gain"] == pytest.approx([0.971, 0.571, 0.020, 0], abs=5e-4)
    assert rank_features(WEATHER, "play", rows=np.flatnonzero(sunny)) == ranking


@on_both
@pytest.mark.parametrize(
    ("name", "parameters"),
    [("ID3Classifier", {}), ("ID3Classifier", {"criterion": "gini"}), ("C45Classifier", {})],
)
def test_weather_tree(library, name, parameters):
    model = getattr(library, name)(**parameters)
    assert model.fit(WEATHER, "play").to_dict() == {
        "outlook": {
            "overcast": "yes",
            "rainy": {"windy": {"no": "yes", "yes": "no"}},
            "sunny": {"humidity": {"high": "no", "normal": "yes"}},
        }
    }
