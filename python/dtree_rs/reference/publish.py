"""Turn a finished draft into the `Tree` that users and exports read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dtree_rs.reference.columns import Column
from dtree_rs.reference.nodes import Draft, most_probable
from dtree_rs.tree import Branch, Node, Split, Surrogate, Tree


def publish(
    root: Draft,
    columns: Sequence[Column],
    classes: Sequence[Any],
    class_factors: Sequence[float],
    has_sampling_weights: bool,
) -> Tree:
    nodes = {
        draft: Node(
            id=number,
            depth=0,
            n_rows=draft.total.rows,
            weight=draft.weight,
            impurity=draft.impurity / draft.weight,
            class_weights=tuple(draft.total.sums) if classes else (),
            prediction=classes[most_probable(draft.answer)] if classes else draft.mean,
            split=_decoded(draft.split, columns) if draft.split else None,
        )
        for number, draft in enumerate(root.top_down())
    }
    for draft, node in nodes.items():
        node.children = tuple(nodes[child] for child in draft.children)
        for child in node.children:
            child.parent, child.depth = node, node.depth + 1
    features = tuple(column.feature for column in columns)
    return Tree(
        tuple(nodes.values()),
        features,
        tuple(classes),
        root.criterion.name,
        tuple(class_factors),
        has_sampling_weights,
    )


def importances(tree: Tree) -> list[float]:
    """Each column's share of the tree's gain. A surrogate earns by how well it stands in."""
    credit = [0.0] * len(tree.features)
    for split in (node.split for node in tree.nodes if node.split):
        credit[split.feature.index] += split.gain
        for surrogate in split.surrogates:
            credit[surrogate.feature.index] += split.gain * surrogate.adjusted_agreement
    total = sum(credit)
    return [part / total for part in credit] if total else credit


def _decoded(split: Split, columns: Sequence[Column]) -> Split:
    def branches(test: Split | Surrogate) -> tuple[Branch, ...]:
        return tuple(map(columns[test.feature.index].decode, test.branches))

    surrogates = tuple(replace(test, branches=branches(test)) for test in split.surrogates)
    return replace(split, branches=branches(split), surrogates=surrogates)
