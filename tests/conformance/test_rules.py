"""Rules of J48 and rpart that their trees on public tables seldom or never bring into play."""

from math import log2

import pytest
from dtree_rs.tree import Branch

from tests.support.twins import on_both

pytestmark = on_both

RPART = {"prune": None, "missing": "surrogate", "max_depth": 1}


def fit(estimator, *counted_rows):
    """Fit on rows given as (count, value, ..., label). The columns are named a, b, c."""
    *columns, y = zip(*(row for count, *row in counted_rows for _ in range(count)), strict=True)
    return estimator.fit(dict(zip("abc", map(list, columns), strict=False)), list(y))


def column_at(node):
    return node.split and node.split.feature.name


@pytest.mark.parametrize(
    ("step", "min_gap", "is_cut"), [(9e-6, 1e-5, False), (2e-5, 1e-5, True), (1e-300, 0, True)]
)
def test_values_within_the_gap_are_not_cut_apart(library, step, min_gap, is_cut):
    model = fit(library.C45Classifier(min_gap=min_gap), (10, 0.0, "no"), (10, step, "yes"))
    assert model.tree_.root.is_leaf != is_cut


def test_the_threshold_is_a_value_from_the_whole_training_set(library):
    rows = (10, "p", 0, "no"), (10, "p", 10, "yes"), (20, "q", 4, "other"), (20, "q", 6, "other")
    root = fit(library.C45Classifier(), *rows).tree_.root
    assert (column_at(root), root.children[0].split.threshold) == ("a", 4)


def test_the_cost_of_a_cut_is_spread_over_the_unknown_rows_too(library):
    # The best of 5 cuts saves 4.39 bits and costs lg 5. Spread over the 8 known rows alone, that
    # cost would be more than the gain, which is spread over all 20.
    known = [(1, value, label) for value, label in enumerate("nnnnyyyn")]
    saved, cost = 8 * 0.954434 - 4 * 0.811278, log2(5)
    assert cost / 20 < saved / 20 < cost / 8
    model = fit(library.C45Classifier(prune=None), *known, (6, None, "n"), (6, None, "y"))
    assert model.tree_.root.split.threshold == 3
    assert model.tree_.root.split.gain == pytest.approx(saved, abs=1e-4)


def pairs_of_rows(*others):
    """Twenty rows in ten pure levels: more levels than three tenths of the rows."""
    return [(2, f"level {at}", *others, "no" if at < 5 else "yes") for at in range(10)]


def test_a_many_valued_column_is_left_out_of_the_average_gain(library):
    # Column a gains 1 bit. Column b gains 0.61, below their mean, but has the better ratio.
    rows = [(2, a, "p" if at < 6 else "q", y) for at, (_, a, y) in enumerate(pairs_of_rows())]
    assert column_at(fit(library.C45Classifier(prune=None), *rows).tree_.root) == "b"
    repeated = [(10, *row) for _, *row in rows]
    assert column_at(fit(library.C45Classifier(prune=None), *repeated).tree_.root) == "a"


def test_a_many_valued_column_cannot_be_the_only_valid_one(library):
    assert fit(library.C45Classifier(prune=None), *pairs_of_rows("same")).tree_.root.is_leaf


def test_no_column_is_many_valued_if_all_are(library):
    assert column_at(fit(library.C45Classifier(prune=None), *pairs_of_rows()).tree_.root) == "a"


@pytest.mark.parametrize(("plain", "raised"), [("p", True), ("r", False)])
def test_the_last_of_equally_heavy_children_is_raised(library, plain, raised):
    # Both values of column a have six rows, and only under "q" is there a subtree to raise.
    rows = [(5, plain, "u", "yes"), (1, plain, "v", "yes")]
    rows += [(3, "q", "u", "yes"), (1, "q", "u", "no"), (2, "q", "v", "no")]
    assert column_at(fit(library.C45Classifier(prune=None), *rows).tree_.root) == "a"
    assert (column_at(fit(library.C45Classifier(), *rows).tree_.root) == "b") == raised


def test_a_large_leaf_size_holds_for_numeric_cuts(library):
    # J48 lowers the size to 25 once a tenth of the weight for each class is above it.
    model = fit(library.C45Classifier(min_samples_leaf=40), (30, 0, "no"), (970, 1, "yes"))
    assert model.tree_.root.is_leaf


def test_a_row_stays_at_a_node_whose_sides_weigh_the_same(library):
    rows = (4, 0, "p", "no"), (4, 1, "p", "yes"), (2, None, "p", "yes")
    model = fit(library.CARTClassifier(**RPART), *rows)
    root = model.tree_.root
    assert [node.n_rows for node in (root, *root.children)] == [10, 4, 4]
    assert root.split.missing == "stop"
    assert list(model.predict_proba({"a": [None], "b": ["p"]})[0]) == pytest.approx([0.4, 0.6])


def test_training_follows_the_known_majority_and_prediction_the_final_one(library):
    known = (5, 0, 0, "no"), (4, 1, 1, "yes")
    gaps = (2, None, 1, "no"), (2, None, 1, "yes"), (1, None, None, "no")
    rows = [(count, a, b, "same", y) for count, a, b, y in known + gaps]
    root = fit(library.CARTClassifier(**RPART), *rows).tree_.root
    assert column_at(root) == "a"
    assert [child.n_rows for child in root.children] == [6, 8]
    assert root.split.missing == 1


def test_surrogate_cuts_heed_rows_that_lack_the_chosen_column(library):
    rows = (5, 0, 0, "no"), (5, 1, 10, "yes"), (1, None, 2, "no"), (1, None, -1, "yes")
    split = fit(library.CARTClassifier(**RPART), *rows).tree_.root.split
    assert split.feature.name == "a"
    assert [test.branches for test in split.surrogates] == [(Branch(high=1), Branch(low=1))]


def test_a_perfect_categorical_surrogate_is_kept(library):
    model = fit(library.CARTClassifier(**RPART), (5, 0, "p", "no"), (4, 1, "q", "yes"))
    assert [test.agreement for test in model.tree_.root.split.surrogates] == [1]
    assert list(model.predict({"a": [None], "b": ["q"]})) == ["yes"]
