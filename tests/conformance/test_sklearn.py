"""CART on numeric tables against scikit-learn, whose trees differ only by how ties are broken."""

import numpy as np
import pytest
from dtree_rs import CARTClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.class_weight import compute_class_weight

from tests.support.twins import on_both

every_criterion = pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])


def make_table(criterion, seed, n_values, gap_rate=0.0):
    """Whole numbers, which scikit-learn's 32-bit floats hold exactly."""
    random = np.random.default_rng(seed)
    X = random.integers(n_values, size=(150, 4)).astype(float)
    score = 3 * (X[:, 0] + X[:, 1] * X[:, 2] / n_values) / n_values + random.normal(0, 0.5, 150)
    X[random.random(X.shape) < gap_rate] = np.nan
    y = score if criterion == "squared_error" else np.floor(score).astype(int) % 3
    return X, y, random.uniform(0.5, 2, 150)


def make_pair(library, criterion, **parameters):
    if criterion == "squared_error":
        ours, theirs = library.CARTRegressor, DecisionTreeRegressor
    else:
        ours, theirs = library.CARTClassifier, DecisionTreeClassifier
    return (
        ours(criterion=criterion, prune=None, **parameters),
        theirs(criterion=criterion, random_state=0, **parameters),
    )


def total_impurities(tree):
    return tree.impurity * tree.weighted_n_node_samples


def takes_first_branch(split, X):
    values = X[:, split.feature.index]
    cut = np.inf if split.threshold is None else split.threshold
    return np.where(np.isnan(values), split.missing == 0, values <= cut)


@on_both
@every_criterion
@pytest.mark.parametrize("min_samples_leaf", [1, 5])
@pytest.mark.parametrize(
    ("n_values", "gap_rate", "is_weighted"), [(4, 0, False), (12, 0.2, False), (999, 0.1, True)]
)
def test_every_split_is_one_that_scikit_learn_could_make(
    library, criterion, min_samples_leaf, n_values, gap_rate, is_weighted
):
    X, y, weights = make_table(criterion, 0, n_values, gap_rate)
    weights = weights if is_weighted else np.ones(len(y))
    ours, stump = make_pair(library, criterion, min_samples_leaf=min_samples_leaf)
    stump.set_params(max_depth=1)
    tree = ours.fit(X, y, weights).tree_
    assert tree.node_count > 15

    pending = [(tree.root, np.arange(len(y)))]
    while pending:
        node, rows = pending.pop()
        before, *after = total_impurities(stump.fit(X[rows], y[rows], weights[rows]).tree_)
        assert node.n_rows == len(rows)
        assert node.impurity * node.weight == pytest.approx(before, abs=1e-9)
        if node.is_leaf:
            assert not after or before < 1e-9  # Rounding can make it split a pure node.
            continue
        assert len(after) == 2
        assert node.split.gain == pytest.approx(before - sum(after), abs=1e-9)
        left = sum(child.impurity * child.weight for child in node.children)
        assert left == pytest.approx(sum(after), abs=1e-9)
        first = takes_first_branch(node.split, X[rows])
        pending += zip(node.children, (rows[first], rows[~first]), strict=True)


def assert_same_fit(ours, theirs, X, y, weights):
    ours.fit(X, y, weights)
    theirs.fit(X, y, weights)
    assert len(ours.tree_.leaves) == theirs.get_n_leaves()
    method = "predict_proba" if hasattr(theirs, "predict_proba") else "predict"
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-12)


# In the tests below, uneven weights and leaves of five rows leave no ties between partitions.
@on_both
@every_criterion
@pytest.mark.parametrize("seed", range(2))
def test_ccp_alpha_prunes_as_in_scikit_learn(library, criterion, seed):
    X, y, weights = make_table(criterion, seed, 999)
    # The least decrease keeps scikit-learn from splitting a node that is pure but for rounding.
    limits = {"min_samples_leaf": 5, "min_impurity_decrease": 1e-9}
    _, full = make_pair(library, criterion, **limits)
    alphas = full.cost_complexity_pruning_path(X, y, weights).ccp_alphas
    assert len(alphas) > 8
    for alpha in [0.0, *(alphas[1:] * 0.999), *(alphas[1:] * 1.001)]:
        pair = make_pair(library, criterion, ccp_alpha=alpha, **limits)
        assert_same_fit(*pair, X, y, weights)


@on_both
@every_criterion
@pytest.mark.parametrize(
    "limit",
    [
        {"max_depth": 3},
        {"max_leaf_nodes": 9},
        {"min_samples_split": 30},
        {"min_samples_split": 0.25},
        {"min_samples_leaf": 0.07},
        {"min_weight_fraction_leaf": 0.08},
        {"min_impurity_decrease": 0.02},
    ],
    ids=str,
)
def test_stopping_parameters_mean_what_they_do_in_scikit_learn(library, criterion, limit):
    X, y, weights = make_table(criterion, 0, 999)
    ours, theirs = make_pair(library, criterion, **{"min_samples_leaf": 5, **limit})
    assert_same_fit(ours, theirs, X, y, weights)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)


@on_both
@pytest.mark.parametrize("class_weight", ["balanced", {0: 3, 2: 0.5}], ids=str)
def test_class_weight_means_what_it_does_in_scikit_learn(library, class_weight):
    X, y, _ = make_table("gini", 0, 999)
    pair = make_pair(library, "gini", max_depth=3, class_weight=class_weight)
    assert_same_fit(*pair, X, y, None)


def test_balanced_classes_with_weights_differ_as_the_manual_says():
    X, y, weights = make_table("gini", 0, 20)
    weights *= 1 + y
    theirs = DecisionTreeClassifier(class_weight="balanced", max_depth=2).fit(X, y, weights)
    ours = CARTClassifier(class_weight="balanced", prune=None, max_depth=2).fit(X, y, weights)
    assert ours.tree_.root.probabilities == pytest.approx([1 / 3] * 3)
    assert theirs.tree_.value[0, 0] != pytest.approx([1 / 3] * 3, abs=0.05)
    factors = compute_class_weight("balanced", classes=np.arange(3), y=y)
    ours.set_params(class_weight=dict(enumerate(factors))).fit(X, y, weights)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X))
