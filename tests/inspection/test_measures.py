"""entropy, gini, information_gain, gain_ratio and rank_features, beyond the textbook tables."""

import datetime as dt
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from dtree_rs import entropy, gain_ratio, gini, information_gain, rank_features


@pytest.mark.parametrize("make", [list, tuple, iter, "".join, np.array, pd.Series, pl.Series])
def test_labels_of_any_kind(make):
    assert entropy(make(list("aabc"))) == 1.5
    assert gini(make(list("aabc"))) == 0.625
    assert information_gain(make(list("xxyy")), make(list("aabc"))) == pytest.approx(1)


def test_one_label_has_no_impurity():
    assert (repr(entropy([7, 7])), gini([7, 7])) == ("0.0", 0)
    assert gain_ratio(["x", "x"], ["a", "b"]) == 0


def test_entropy_takes_any_number_of_labels():
    assert entropy(np.arange(20_000) / 3) == pytest.approx(math.log2(20_000))


@pytest.mark.parametrize(
    "column", [[1.5, 2.5, 3.5, None], pd.Categorical([1, 2, 3, None], ordered=True)]
)
def test_every_value_has_a_branch_and_so_has_missing(column):
    assert information_gain(column, "abab") == pytest.approx(1)
    assert gain_ratio(column, "abab") == pytest.approx(0.5)


def test_numbers_and_dates_are_ranked_at_their_best_cut():
    days = [dt.date(2024, 1, day) for day in (1, 5, 3, 7)]
    ranking = rank_features({"day": days, "n": [1, 2, 3, 4], "kind": list("pqqq")}, list("aabb"))
    assert ranking[0] == {
        "feature": "n",
        "gain": 1,
        "split_information": 1,
        "gain_ratio": 1,
        "gini_decrease": 0.5,
        "best_cut": 2.5,
        "c45_gain": 1,
        "c45_gain_ratio": 1,
    }
    assert ranking["best_cut"][1:] == [dt.date(2024, 1, 2), None]


def test_quinlans_figures_for_a_missing_outlook():
    outlook = [*"ssorrrossrs", None, *"or"]
    row = rank_features({"outlook": outlook}, list("nnyyynynyyyyyn"))[0]
    names = "gain", "gain_ratio", "split_information", "c45_gain", "c45_gain_ratio"
    assert [round(row[name], 3) for name in names] == [0.247, 0.136, 1.809, 0.199, 0.110]


def test_c45s_gain_is_that_of_the_known_rows_times_their_share():
    X = {"number": [1, 2, 3, 4, None], "one": [*"pppp", None], "none": [None] * 5}
    ranking = rank_features(X, list("aabba"))
    gains = dict(zip(ranking["feature"], ranking["c45_gain"], strict=True))
    assert gains == pytest.approx({"number": 0.8, "one": 0, "none": 0})


def test_weights_count_as_rows():
    weighted = rank_features([["p"], ["q"], ["q"]], [0, 0, 1], [2, 1, 3])
    assert weighted == rank_features([["p"], ["q"], ["q"]], [0, 0, 1], rows=[0, 0, 1, 2, 2, 2])
    assert weighted["gain"] == pytest.approx([information_gain("ppqqqq", "000111")])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: entropy([]), "labels is empty"),
        (lambda: gini(["a", None]), "labels has a missing label .* at row 1"),
        (lambda: entropy(3), "cannot use labels"),
        (lambda: information_gain("ab", "abc"), "column has 2 values, but labels has 3"),
        (lambda: rank_features([[1], [2]], [0, 1], rows=[2]), "rows must be a mask or positions"),
        (lambda: rank_features([[1], [2]], [0, 1], rows=[]), "rows picks no row"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
