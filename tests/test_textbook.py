"""The worked examples of the textbooks."""

import numpy as np
import pytest
from dtree_rs import (
    C45Classifier,
    ID3Classifier,
    entropy,
    gain_ratio,
    gini,
    information_gain,
    rank_features,
)

FISH = [[1, 1], [1, 1], [1, 0], [0, 1], [0, 1]]
IS_FISH = ["yes", "yes", "no", "no", "no"]
# Quinlan's 14 days, from "Induction of Decision Trees" (1986).
DAYS = """
    sunny hot high no no          sunny hot high yes no        overcast hot high no yes
    rainy mild high no yes        rainy cool normal no yes     rainy cool normal yes no
    overcast cool normal yes yes  sunny mild high no no        sunny cool normal no yes
    rainy mild normal no yes      sunny mild normal yes yes    overcast mild high yes yes
    overcast hot normal no yes    rainy mild high yes no
"""
NAMES = ["outlook", "temperature", "humidity", "windy", "play"]
WEATHER = {name: DAYS.split()[place::5] for place, name in enumerate(NAMES)}
GAINS = {
    "outlook": (0.2467, 0.1564),
    "humidity": (0.1518, 0.1518),
    "windy": (0.0481, 0.0488),
    "temperature": (0.0292, 0.0188),
}


def test_fish_entropy():
    assert entropy(IS_FISH) == 0.9709505944546686
    assert entropy(["maybe", *IS_FISH[1:]]) == 1.3709505944546687


def test_fish_tree():
    model = ID3Classifier().fit(FISH, IS_FISH, feature_names=["no surfacing", "flippers"])
    expected = {"no surfacing": {0: "no", 1: {"flippers": {0: "no", 1: "yes"}}}}
    assert repr(model.to_dict()) == repr(expected)


def test_dating_tree():
    rows = "Cool,High,Yes,Yes Ugly,High,No,No Cool,Low,No,No Cool,Low,Yes,Yes Cool,Medium,No,Yes"
    table = np.array([row.split(",") for row in [*rows.split(), "Ugly,Medium,Yes,No"]])
    names = ["Appearance", "Salary", "Office Guy"]
    model = ID3Classifier().fit(table[:, :3], table[:, 3], feature_names=names)
    salary = {"High": "Yes", "Low": {"Office Guy": {"No": "No", "Yes": "Yes"}}, "Medium": "Yes"}
    assert model.to_dict() == {"Appearance": {"Cool": {"Salary": salary}, "Ugly": "No"}}


def test_weather_measures():
    play = WEATHER["play"]
    assert (entropy(play), gini(play)) == pytest.approx((0.9403, 0.4592), abs=5e-5)
    for name, figures in GAINS.items():
        measured = information_gain(WEATHER[name], play), gain_ratio(WEATHER[name], play)
        assert measured == pytest.approx(figures, abs=5e-5)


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


@pytest.mark.parametrize(
    "model", [ID3Classifier(), ID3Classifier(criterion="gini"), C45Classifier()], ids=repr
)
def test_weather_tree(model):
    assert model.fit(WEATHER, "play").to_dict() == {
        "outlook": {
            "overcast": "yes",
            "rainy": {"windy": {"no": "yes", "yes": "no"}},
            "sunny": {"humidity": {"high": "no", "normal": "yes"}},
        }
    }
