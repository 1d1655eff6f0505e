"""Copies, counted rows, survey weights and groups: what counts as an independent observation."""

import numpy as np
import pandas as pd
import pytest
from dtree_rs import C45Classifier, CARTClassifier, CARTRegressor, ID3Classifier
from dtree_rs.testing import assert_same_tree
from sklearn import config_context
from sklearn.datasets import make_hastie_10_2
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from tests.support.models import each_estimator

each_pruning_classifier = pytest.mark.parametrize("kind", [C45Classifier, CARTClassifier])
each_cart = pytest.mark.parametrize("kind", [CARTClassifier, CARTRegressor])


def noisy_threshold(rows=2000, seed=0, columns="abcde"):
    """y is a > 0.5, with 15% of the labels flipped."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows, len(columns))), columns=list(columns))
    return X, ((X["a"] > 0.5) ^ (rng.random(rows) < 0.15)).to_numpy().astype(int)


def counted_plans(seed=0):
    """A row for each answer in each of 16 cells, with its count. Only the plan matters."""
    rng = np.random.default_rng(seed)
    levels = [["basic", "pro"], list("NESW"), ["shop", "web"], [0, 1]]
    index = pd.MultiIndex.from_product(levels, names=["plan", "region", "channel", "churned"])
    table = index.to_frame(index=False)
    is_likely = (table["plan"] == "basic") == (table["churned"] == 1)
    return table.assign(count=rng.poisson(np.where(is_likely, 160, 35)))


def repeated(table, counts):
    return table.loc[table.index.repeat(counts)].reset_index(drop=True)


@each_estimator
@pytest.mark.parametrize("columns", ["a", "abcde"])
def test_each_row_twice_gives_the_tree_of_the_distinct_rows(kind, columns):
    X, y = noisy_threshold(600, columns=columns)
    X["shop"] = [f"s{row % 40}" for row in range(len(y))]
    if len(columns) == 1:
        X["b"] = X["a"].to_numpy()[::-1]
    twice = kind().fit(pd.concat([X, X]), np.tile(y, 2))
    assert twice.to_dict() == kind().fit(X, y).to_dict()
    assert twice.tree_.root.n_rows == twice.tree_.root.weight == 1200


def test_copies_are_found_in_one_column_of_measurements():
    X, y = noisy_threshold(columns="a")
    assert CARTClassifier().fit(pd.concat([X] * 3), np.tile(y, 3)).get_n_leaves() <= 3


@each_pruning_classifier
@pytest.mark.parametrize("seed", range(3))
def test_a_bootstrap_sample_is_still_pruned(kind, seed):
    X, y = noisy_threshold(seed=seed)
    rows = np.random.default_rng(seed).integers(len(y), size=len(y))
    assert kind().fit(X.iloc[rows], y[rows]).get_n_leaves() <= 12
    assert kind().fit(X, y, np.bincount(rows, minlength=len(y))).get_n_leaves() <= 12


def test_copies_are_found_in_a_sample_of_a_large_table():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 20, (60_000, 8))
    y = (X[:, 0] > 9) ^ (rng.random(len(X)) < 0.15)
    for model in (C45Classifier(), CARTClassifier(cv=3)):
        assert model.fit(np.tile(X, (3, 1)), np.tile(y, 3)).get_n_leaves() == 2


def test_an_oversampled_class_is_still_pruned():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 5))
    y = rng.random(len(X)) < np.where(X[:, 0] > 1, 0.15, 0.02)
    rows = np.r_[np.flatnonzero(~y), rng.choice(np.flatnonzero(y), np.sum(~y))]
    model = CARTClassifier().fit(X[rows], y[rows])
    assert model.tree_.root.split.feature.name == "x0"
    assert model.get_n_leaves() <= 6


@each_pruning_classifier
def test_rows_that_share_a_shop_but_not_a_target_are_not_copies(kind):
    rng = np.random.default_rng(0)
    shops = pd.DataFrame(rng.integers(0, 30, (40, 8)), columns=list("abcdefgh"))
    shop = rng.integers(0, 40, 4000)
    y = (shop % 2 == 0) ^ (rng.random(len(shop)) < 0.1)
    model = kind().fit(shops.iloc[shop], y)
    np.testing.assert_array_equal(model.predict(shops), np.arange(40) % 2 == 0)


@each_estimator
@pytest.mark.parametrize("seed", range(3))
def test_counted_rows_give_the_tree_of_the_repeated_rows(kind, seed):
    table = counted_plans(seed)
    counted = kind().fit(table, "churned", "count")
    assert counted.tree_.root.split.feature.name == "plan"
    rows = repeated(table.drop(columns="count"), table["count"])
    assert_same_tree(counted, kind().fit(rows, "churned"))


@each_cart
@pytest.mark.parametrize("mean", [100, 10**4, 10**9])
def test_large_counts_are_pruned_as_their_rows_would_be(kind, mean):
    leaves = []
    for seed in range(9):
        table = counted_plans()
        rates = np.where(table["count"] > 90, 4, 1) * mean
        table["count"] = np.random.default_rng(seed).poisson(rates)
        leaves.append(kind().fit(table, "churned", "count").get_n_leaves())
    assert min(leaves) == np.median(leaves) == 2


def test_counts_stay_counts_when_a_column_is_left_out():
    table = counted_plans().drop(columns=["region", "channel"])
    model = CARTClassifier().fit(table, "churned", "count")
    assert (model.get_n_leaves(), model.tree_.root.n_rows) == (2, table["count"].sum())


@each_estimator
@pytest.mark.parametrize("parameters", [{}, {"min_samples_leaf": 200}])
@pytest.mark.parametrize("is_coded", [False, True])
def test_whole_survey_weights_are_not_counts(kind, parameters, is_coded):
    X, y = noisy_threshold()
    X = (X * 4).astype(int) if is_coded else X
    weights = np.random.default_rng(0).integers(50_000, 150_000, len(y))
    whole, fractional = (kind(**parameters).fit(X, y, w) for w in (weights, weights + 0.5))
    assert whole.to_dict().keys() == fractional.to_dict().keys()
    np.testing.assert_array_equal(whole.apply(X), fractional.apply(X))
    assert whole.tree_.root.n_rows == len(y)


def test_small_whole_weights_on_listed_rows_do_not_turn_pruning_off():
    X, y = noisy_threshold()
    model = CARTClassifier().fit((X * 4).astype(int), y, np.where(y, 3, 1))
    assert model.get_n_leaves() <= 12


@each_estimator
def test_weight_kind_overrules_the_guess(kind):
    X, y = noisy_threshold(300)
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    assert kind(weight_kind="sampling").fit(X, y, weights).tree_.root.n_rows == 300
    counted = kind(weight_kind="frequency").fit(X, y, 1000 * weights)
    assert counted.tree_.root.n_rows == 1000 * weights.sum()
    with pytest.raises(ValueError, match=r"weight_kind='frequency' needs a sample_weight of whole"):
        kind(weight_kind="frequency").fit(X, y, weights / 2)


@pytest.mark.parametrize(
    "model",
    [ID3Classifier(), C45Classifier(), CARTClassifier(missing="surrogate"), CARTRegressor()],
    ids=repr,
)
def test_a_large_count_is_exact(model):
    model.fit([[0, 0], [1, 1]], [0, 1], [2**24 + 1, 2**45 + 1])
    assert [leaf.n_rows for leaf in model.tree_.leaves] == [2**24 + 1, 2**45 + 1]


def test_balanced_class_weights_do_not_let_noise_win():
    leaves_on_noise = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = {"noise": rng.integers(0, 500, 10_000).astype(str), "score": rng.normal(size=10_000)}
        risk = X["score"] + rng.normal(size=10_000)
        y = risk > np.quantile(risk, 0.98)
        model = CARTClassifier(class_weight="balanced")
        assert model.fit(X, y).tree_.root.split.feature.name == "score"
        leaves_on_noise.append(model.fit(X, rng.permutation(y)).get_n_leaves())
    assert np.median(leaves_on_noise) == 1
    assert max(leaves_on_noise) <= 5


def visits(seed=0):
    """Eight visits of each patient, whose outcome is their own and not predictable."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(150), 8)
    height = rng.normal(size=150)[patient] + rng.normal(size=len(patient)) / 1000
    outcome = rng.integers(0, 2, 150)[patient]
    return pd.DataFrame({"height": height, "patient": patient, "outcome": outcome})


@each_cart
@pytest.mark.parametrize("cv", [10, GroupKFold(5)], ids=["dealt", "splitter"])
def test_a_group_stays_in_one_fold(kind, cv):
    table = visits()
    assert kind().fit(table.drop(columns="patient"), "outcome").get_n_leaves() > 30
    named = kind(cv=cv).fit(table, "outcome", groups="patient")
    assert named.get_n_leaves() <= 4
    assert list(named.feature_names_in_) == ["height"]
    given = kind(cv=cv).fit(table[["height"]], table["outcome"], groups=list(table["patient"]))
    assert given.pruning_path_ == named.pruning_path_


def test_rows_in_groups_of_their_own_are_never_copies():
    X, y = noisy_threshold(300)
    X, y = pd.concat([X] * 4), np.tile(y, 4)
    assert C45Classifier().fit(X, y, groups=np.arange(len(y))).score(X, y) > 0.95
    assert C45Classifier().fit(X, y).score(X, y) < 0.92


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": "patent"}, "groups is 'patent', which is not a column of X; did you mean"),
        ({"sample_weight": "w"}, "sample_weight is 'w', which is not a column of X"),
        ({"groups": "outcome"}, "y and groups must name different columns"),
        ({"groups": [1, 2]}, "X has 1200 rows, but groups has 2"),
        ({"groups": [None, *range(1199)]}, "groups has a missing value"),
        ({"groups": ["a"] * 1200}, "groups has one value"),
    ],
)
def test_bad_groups_and_names_are_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        CARTClassifier().fit(visits(), "outcome", **arguments)


@each_pruning_classifier
def test_one_stray_label_does_not_ruin_a_balanced_fit(kind):
    X, y = noisy_threshold()
    model = kind(class_weight="balanced").fit(X, np.r_[2, y[1:]])
    assert model.score(X, X["a"] > 0.5) > 0.97


@each_estimator
@pytest.mark.parametrize("seed", range(3))
def test_respondents_with_small_whole_weights_are_not_a_table_of_counts(kind, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, [2, 4, 5, 6], (1500, 4))
    y = X[:, 0] ^ (rng.random(len(X)) < 0.25)
    assert kind().fit(X, y, rng.integers(20, 200, len(X))).tree_.root.n_rows == len(X)


def test_rates_with_their_exposures_are_pruned():
    rng = np.random.default_rng(0)
    cells = np.indices((4, 4, 4)).reshape(3, -1).T
    exposures = rng.integers(3, 500, len(cells))
    rates = rng.poisson(exposures * np.where(cells[:, 0] > 1, 0.2, 0.1)) / exposures
    assert 2 <= CARTRegressor().fit(cells, rates, exposures).get_n_leaves() <= 8


@pytest.mark.parametrize("times", [4, 10, 30])
def test_c45_is_still_pruned_when_a_rare_class_is_repeated(times):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 3))
    y = rng.logistic(size=len(X)) < 2.5 * X[:, 0] - 6
    rows = np.repeat(np.arange(len(y)), np.where(y, times, 1))
    assert C45Classifier().fit(X[rows], y[rows]).get_n_leaves() < 25


def test_c45_can_be_boosted():
    X, y = make_hastie_10_2(600, random_state=0)
    assert len(AdaBoostClassifier(C45Classifier(), n_estimators=15).fit(X, y).estimators_) == 15


def test_routed_groups_go_to_the_outer_splitter():
    X, y = noisy_threshold(300)
    with config_context(enable_metadata_routing=True):
        groups = {"groups": np.arange(300) // 5}
        assert cross_val_score(CARTClassifier(), X, y, cv=GroupKFold(2), params=groups).min() > 0.7


@each_estimator
def test_scores_and_rules_take_the_name_of_the_weights(kind):
    table = counted_plans()
    model = kind().fit(table, "churned", "count")
    assert model.score(table, "churned", "count") == model.score(table, "churned", table["count"])
    assert model.rules(table, table["churned"], "count") == model.rules(
        table, "churned", table["count"]
    )


def test_positions_of_categories_count_a_copy_of_the_target():
    table = pd.DataFrame(
        {"y": [0, 1, 0, 1], "a": [1, 2, 3, 4], "b": [1, 2, 1, 2], "c": [4, 3, 2, 1]}
    )
    features = CARTClassifier(categorical_features=[2]).fit(table, table["y"]).tree_.features
    assert [feature.name for feature in features if feature.kind == "categorical"] == ["b"]
