"""A tree as a table of rules, one a leaf."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dtree_rs import _core
from dtree_rs._fitted import LabelledRows
from dtree_rs._input.target import Floats, read_labels, read_responses
from dtree_rs.inspection.merging import Clause, leaf_clauses
from dtree_rs.render.captions import Captions
from dtree_rs.render.wording import name_text
from dtree_rs.table import Table
from dtree_rs.tree import Tree


class _NodeFigures(NamedTuple):
    """Figures for each node, by its id. A mean over no rows is NaN."""

    rows: Floats
    support: Floats
    observed: Floats
    """The share of the node's predicted class, or the mean target, among its rows."""
    overall: Floats
    """The same among all the rows."""
    squared_error: Floats
    class_weighted: Floats
    """`observed` with the class weights applied."""
    sampling_weight: Floats | None
    """The weight of the node's rows, if the figures hold weights that are not counts."""


def rules(tree: Tree, new_rows: LabelledRows | None = None) -> Table:
    """Return a row for each leaf, with figures from the training rows, or from new ones."""
    captions = Captions(tree)
    by_node = (
        _figures_in_training(captions) if new_rows is None else _figures_on_rows(tree, new_rows)
    )

    leaves, conditions, accepted = [], [], []
    for leaf, clauses in leaf_clauses(tree):
        leaves.append(leaf.id)
        conditions.append(_conjunction(clauses))
        accepted.append(_accepted_missing(clauses))

    rows = by_node.rows if (by_node.rows % 1).any() else by_node.rows.astype(int)
    figures: dict[str, Any] = {"rows": rows, "support": by_node.support}
    if tree.classes:
        figures["confidence"] = by_node.observed
    else:
        figures |= {"mean": by_node.observed, "rmse": np.sqrt(by_node.squared_error)}
    figures["lift"] = _ratio(by_node.observed, by_node.overall)
    if captions.has_class_weights:
        figures["weighted_confidence"] = by_node.class_weighted
    note = ""
    if by_node.sampling_weight is not None:
        note = f"These figures are weighted: {', '.join(list(figures)[1:])}."
        figures["weight"] = by_node.sampling_weight
    return Table(
        {
            "leaf": leaves,
            "conditions": conditions,
            "prediction": [tree.nodes[leaf].prediction for leaf in leaves],
            **{name: _listed(values[leaves]) for name, values in figures.items()},
            "accepts_missing": accepted,
        },
        note,
    )


def _conjunction(clauses: list[Clause]) -> str:
    if len(clauses) == 1:
        return clauses[0].text
    parts = (f"({text})" if condition.or_missing else text for condition, text, _ in clauses)
    return " and ".join(parts) or "all rows"


def _accepted_missing(clauses: list[Clause]) -> str:
    """The rule's columns that a row may lack and still reach the leaf."""
    treatments = {clause.missing for clause in clauses}
    if treatments in ({"blended"}, {"by surrogate"}):
        return f"any, {treatments.pop()}"
    return ", ".join(
        name_text(condition.feature.name) + ("" if missing == "always" else f" {missing}")
        for condition, _, missing in clauses
        if missing != "never"
    )


def _figures_in_training(captions: Captions) -> _NodeFigures:
    tree = captions.tree
    rows, weights, impurities = np.array(
        [
            (captions.rows(node), captions.observed_weight(node), node.impurity)
            for node in tree.nodes
        ],
        dtype=float,
    ).T
    if tree.classes:
        predicted = _predicted_classes(tree)
        pairs = list(zip(tree.nodes, predicted, strict=True))
        observed = np.array([captions.observed_shares(node)[at] for node, at in pairs])
        class_weighted = np.array([node.class_weights[at] / node.weight for node, at in pairs])
        overall = np.array(captions.observed_shares(tree.root))[predicted]
    else:
        observed = class_weighted = _means(tree)
        overall = np.full_like(observed, tree.root.prediction)
    return _NodeFigures(
        rows,
        weights / weights[0],
        observed,
        overall,
        np.maximum(impurities, 0),
        class_weighted,
        weights if tree.has_sampling_weights else None,
    )


def _figures_on_rows(tree: Tree, new_rows: LabelledRows) -> _NodeFigures:
    predictor, y = new_rows.predictor, new_rows.target
    row_weights = np.ones(len(y)) if new_rows.weights is None else new_rows.weights

    def endings(*arrays: NDArray[Any]) -> Floats:
        """By node: rows, weight, weight predicted right, and sums of error and squared error."""
        floats = (np.ascontiguousarray(array, float) for array in arrays)
        return predictor.endings(*floats).reshape(tree.node_count, -1).T

    if tree.classes:
        actual, predicted = _actual_classes(tree, y), _predicted_classes(tree)
        rows, weights, correct, *_ = endings(actual, row_weights, predicted)
        observed = class_weighted = _ratio(correct, weights)
        factors = np.array([*tree.class_factors, 1.0])
        if (factors != 1).any():
            _, total, correct, *_ = endings(actual, row_weights * factors[actual], predicted)
            class_weighted = _ratio(correct, total)
        class_weights = np.bincount(actual, row_weights, len(tree.classes))
        overall, squared_error = class_weights[predicted] / row_weights.sum(), 1 - observed
    else:
        values, means = read_responses(y), _means(tree)
        rows, weights, _, errors, squares = endings(values, row_weights, means)
        observed, squared_error = means + _ratio(errors, weights), _ratio(squares, weights)
        class_weighted = observed
        overall = np.full_like(observed, np.average(values, weights=row_weights))
    # Whole weights are counts of rows, unless the tree took its own for sampling weights.
    are_counts = new_rows.weights is None or not (
        tree.has_sampling_weights or (row_weights % 1).any()
    )
    return _NodeFigures(
        weights if are_counts else rows,
        weights / row_weights.sum(),
        observed,
        overall,
        squared_error,
        class_weighted,
        None if are_counts else weights,
    )


def _means(tree: Tree) -> Floats:
    return np.array([node.prediction for node in tree.nodes], dtype=float)


def _class_positions(tree: Tree) -> dict[Any, int]:
    return {label: position for position, label in enumerate(tree.classes)}


def _predicted_classes(tree: Tree) -> NDArray[np.intp]:
    positions = _class_positions(tree)
    return np.array([positions[node.prediction] for node in tree.nodes], dtype=np.intp)


def _actual_classes(tree: Tree, y: _core.Column) -> NDArray[np.intp]:
    """Each label's position among the classes. One that training never saw comes after them."""
    labels, ids = read_labels(y)
    positions = _class_positions(tree)
    if positions.keys().isdisjoint(labels):
        raise ValueError(
            f"y holds none of the model's classes: it has {labels[0]!r}, "
            f"and the model has {tree.classes[0]!r}"
        )
    return np.array([positions.get(label, len(positions)) for label in labels], dtype=np.intp)[ids]


def _ratio(top: Floats, bottom: Floats) -> Floats:
    ratio = np.full_like(top, np.nan)
    np.divide(top, bottom, out=ratio, where=bottom != 0)
    return ratio


def _listed(values: Floats) -> list[float | None]:
    return [None if value != value else value for value in values.tolist()]
