"""C4.5's error-based pruning (Quinlan, 1993), as Weka's J48 does it.

A leaf's errors on new rows are estimated by the upper confidence limit of its binomial error rate,
times its weight. A subtree's estimate is the sum over its leaves. Children are pruned first.
"""

from collections.abc import Sequence
from math import inf, sqrt
from statistics import NormalDist

from dtree_rs.reference.c45 import EPSILON, at_least, error, split_fractionally
from dtree_rs.reference.grow import rounded
from dtree_rs.reference.nodes import TrainingNode
from dtree_rs.reference.rows import Row


def collapse(root: TrainingNode) -> None:
    """Remove the subtrees that do not lower the training error."""
    pending = [root]
    while pending:
        node = pending.pop()
        if sum(map(error, node.leaves())) >= error(node) - 0.001:
            node.make_leaf()
        pending += node.children


def prune(
    root: TrainingNode, confidence: float, subtree_raising: bool, may_add_leaves: bool
) -> None:
    """From the leaves up, keep each node, make it a leaf, or raise its heaviest child."""
    confidence = rounded(confidence)

    def estimate(leaves: Sequence[TrainingNode]) -> float:
        return sum(
            error(leaf) + added_errors(leaf.weight, error(leaf), confidence)
            for leaf in leaves
            if leaf.weight >= EPSILON
        )

    pending = root.top_down()
    while pending:
        node = pending.pop()
        if not node.children:
            continue
        leaves = node.leaves()
        as_leaf, as_tree, as_raised = estimate([node]), estimate(leaves), inf
        if subtree_raising:
            raised = _refitted(_heaviest(node.children), node.rows)
            if may_add_leaves or len(raised.leaves()) <= len(leaves):
                as_raised = estimate(raised.leaves())

        if at_least(min(as_tree, as_raised) + 0.1, as_leaf):
            node.make_leaf()
        elif at_least(as_tree + 0.1, as_raised):
            node.split, node.children = raised.split, raised.children
            pending += node.top_down()  # It holds new rows, so all of it is pruned again.


def added_errors(weight: float, errors: float, confidence: float) -> float:
    """How far the upper confidence limit of a leaf's errors lies above those that were seen."""
    if confidence > 0.5:
        return 0.0
    if errors < 1:  # The normal approximation fails here: go between the exact limit for 0, and 1.
        at_zero: float = weight * (1 - confidence ** (1 / weight))
        return at_zero + errors * (added_errors(weight, 1, confidence) - at_zero)
    if errors + 0.5 >= weight:
        return max(weight - errors, 0)
    z = NormalDist().inv_cdf(1 - confidence)
    rate = (errors + 0.5) / weight
    spread = z * sqrt(rate * (1 - rate) / weight + z**2 / (4 * weight**2))
    return weight * (rate + z**2 / (2 * weight) + spread) / (1 + z**2 / weight) - errors


def _heaviest(children: Sequence[TrainingNode]) -> TrainingNode:
    """The child with the most weight; the last, on a tie."""
    heaviest = children[0]
    for child in children:
        if at_least(child.weight, heaviest.weight):
            heaviest = child
    return heaviest


def _refitted(subtree: TrainingNode, rows: Sequence[Row]) -> TrainingNode:
    """A copy of the subtree's tests, with these rows sent through them."""
    top = TrainingNode(rows, subtree.criterion)
    pending = [(subtree, top)]
    while pending:
        model, copy = pending.pop()
        if model.split:
            split_fractionally(copy, model.split)
            assert copy.split
            models = dict(zip(model.split.branches, model.children, strict=True))
            for branch, child in zip(copy.split.branches, copy.children, strict=True):
                if branch in models:
                    pending.append((models[branch], child))
    return top
