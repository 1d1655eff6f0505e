"""CART against the trees, surrogates and cp tables of R's rpart."""

from collections import defaultdict

import numpy as np
import pytest

from tests.support.datasets import needs_shared, read_oracle, read_table
from tests.support.twins import oracle_cases

pytestmark = needs_shared

SETTINGS = {
    "min_samples_split": 20,
    "min_samples_leaf": 7,
    "max_depth": 30,
    "missing": "surrogate",
    "category_penalty": 0,
}
CP = {"rpart": 0.01, "rpart-deep": 0.001}

TIE = "two columns gain exactly the same, and rpart's rounding favours the later"
PERFECT = "we keep a categorical surrogate that rpart drops for having under two disagreements"

# For each tree and cause, the nodes that differ, by rpart's numbers.
EXCEPTIONS = {
    ("adult", "rpart-deep"): {PERFECT: [114]},
    ("ames", "rpart-deep"): {PERFECT: [44]},
    ("car", "rpart-deep"): {TIE: [36, 73]},
    ("mushroom", "rpart-deep"): {PERFECT: [33]},
    ("soybean", "rpart"): {TIE: [22, 44], PERFECT: [6, 40, 42, 357, 713, 1424]},
    ("soybean", "rpart-deep"): {TIE: [22, 44], PERFECT: [6, 7, 14, 40, 42, 45, 357, 713, 1424]},
}


class Comparison:
    """Walks rpart's tree beside ours. Past a tie, it grows ours afresh on rpart's rows."""

    def __init__(self, library, name, oracle, cp):
        self.X, self.y = read_table(name)
        self.oracle, self.cp = oracle, cp
        self.is_regression = oracle["task"] == "regression"
        self.estimator = library.CARTRegressor if self.is_regression else library.CARTClassifier
        self.exceptions = defaultdict(list)
        self.model = self.estimator(cp=cp, **SETTINGS).fit(self.X, self.y)

    def run(self):
        rows = np.flatnonzero(self.X.notna().any(axis=1))
        pending = [(self.model.tree_.root, self.oracle["tree"], rows)]
        while pending:
            node, expected, rows = pending.pop()
            self.check_figures(node, expected)
            assert node.is_leaf == ("children" not in expected), expected["id"]
            if node.split:
                parts = self.share_out(expected, rows)
                children = self.check_split(node, expected, rows)
                if children is None:
                    children = list(map(self.regrow, expected["children"], parts))
                pending += zip(children, expected["children"], parts, strict=True)
        return {cause: sorted(nodes) for cause, nodes in self.exceptions.items()}

    def check_figures(self, node, expected):
        assert node.n_rows == expected["weight"], expected["id"]
        if self.is_regression:
            assert node.prediction == pytest.approx(expected["mean"], rel=1e-12)
            assert node.impurity * node.weight == pytest.approx(expected["risk"], rel=1e-9)
        else:
            assert list(node.class_weights) == expected["class_weights"]
            assert node.prediction == expected["label"]

    def check_split(self, node, expected, rows):
        """Return our children in rpart's order, or None after a tie."""
        split = node.split
        gain = expected["improve"] * (expected["risk"] if self.is_regression else 1)
        assert split.gain == pytest.approx(gain, rel=1e-9), expected["id"]
        if split.feature.name != expected["feature"]:
            assert split.feature.index < self.X.columns.get_loc(expected["feature"])
            self.exceptions[TIE].append(expected["id"])
            return None

        first = split.branches[0].values
        is_swapped = split.kind == "subset" and list(first) != expected["categories"][0]
        order = slice(None, None, -1 if is_swapped else 1)
        assert_same_branches(split.branches[order], expected)

        kept = [
            test for test in split.surrogates if not self.is_perfect(test, order, expected, rows)
        ]
        n_perfect = len(split.surrogates) - len(kept)
        for test, theirs in zip(kept, expected["surrogates"][: 5 - n_perfect], strict=True):
            assert test.feature.name == theirs["feature"], expected["id"]
            assert_same_branches(test.branches[order], theirs)
            assert test.agreement == pytest.approx(theirs["agree"], rel=1e-12)
            assert test.adjusted_agreement == pytest.approx(theirs["adj"], rel=1e-9)

        if n_perfect:
            self.exceptions[PERFECT].append(expected["id"])
        return node.children[order]

    def is_perfect(self, surrogate, order, expected, rows):
        if surrogate.feature.kind != "categorical":
            return False
        categories = [branch.values for branch in surrogate.branches[order]]
        ours = self.sides({"feature": surrogate.feature.name, "categories": categories}, rows)
        return np.sum(ours * self.sides(expected, rows) < 0) < 2

    def sides(self, test, rows):
        """-1 for rows that one of rpart's tests sends to the first child, 1 the second, else 0."""
        values = self.X[test["feature"]].iloc[rows]
        if "categories" in test:
            first, second = (values.isin(listed) for listed in test["categories"])
        else:
            first, second = values < test["threshold"], values >= test["threshold"]
        sides = second.to_numpy(int) - first.to_numpy(int)
        return -sides if test.get("low_child") else sides

    def share_out(self, expected, rows):
        sides = self.sides(expected, rows)
        majority = np.sign(sides.sum())
        for surrogate in expected["surrogates"]:
            sides = np.where(sides, sides, self.sides(surrogate, rows))
        sides = np.where(sides, sides, majority)
        return rows[sides < 0], rows[sides > 0]

    def regrow(self, expected, rows):
        """Our tree on these rows alone, at the same price for each split."""
        cp = self.cp * self.oracle["tree"]["risk"] / (expected["risk"] or 1)
        weights = np.bincount(rows, minlength=len(self.y))
        return self.estimator(cp=cp, **SETTINGS).fit(self.X, self.y, weights).tree_.root


def assert_same_branches(branches, expected):
    if expected["kind"] == "subset":
        assert [list(branch.values) for branch in branches] == expected["categories"]
    else:
        cut = branches[expected.get("low_child", 0)].high
        assert cut == pytest.approx(expected["threshold"], rel=1e-14)


@oracle_cases(*CP)
def test_cart_equals_rpart(library, name, program, file):
    oracle = read_oracle(file)
    comparison = Comparison(library, name, oracle, CP[program])
    assert comparison.run() == EXCEPTIONS.get((name, program), {})

    model, X = comparison.model, comparison.X
    root_loss = oracle["tree"]["risk"] / oracle["tree"]["weight"]
    np.testing.assert_allclose(
        [
            (step["alpha"], step["leaves"] - 1, step["training_loss"] / root_loss)
            for step in model.pruning_path_
        ],
        [(step["cp"], step["nsplit"], step["rel_error"]) for step in oracle["cptable"]],
        rtol=1e-9,
        atol=1e-12,
    )
    if comparison.is_regression:
        np.testing.assert_allclose(model.predict(X), oracle["predictions"], rtol=1e-9)
    else:
        assert list(model.predict(X)) == oracle["predictions"]
    if "probabilities" in oracle:
        np.testing.assert_allclose(model.predict_proba(X), oracle["probabilities"], atol=1e-6)
