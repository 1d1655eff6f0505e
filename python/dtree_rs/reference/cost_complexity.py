"""CART's pruning: put a price on each leaf, and keep the splits that are worth it.

A split's *complexity* is the price at which it stops being worth it. Never above its parent's,
the complexities describe a whole path of trees, each within the next.
"""

from collections.abc import Callable
from copy import copy
from math import inf
from typing import NamedTuple

from dtree_rs.reference.nodes import TIE, Draft


class Step(NamedTuple):
    """One tree on the path: the best from the price `alpha` up to that of the step before."""

    alpha: float
    leaves: int
    training_loss: float
    cv_loss: float | None = None
    standard_error: float | None = None


class Path:
    def __init__(
        self, root: Draft, complexities: dict[Draft, float], loss: Callable[[Draft], float]
    ) -> None:
        self.root = root
        self.complexities = complexities
        self.loss = loss
        self.tolerance = TIE * loss(root)

    def steps(self, unit: float, least_alpha: float) -> list[Step]:
        """The trees from one leaf down to the least alpha. An alpha is a price over `unit`."""
        prices: list[float] = []
        for price in sorted(self.complexities.values(), reverse=True):
            is_new = not prices or price < prices[-1] - self.tolerance
            if is_new and price > least_alpha * unit + self.tolerance:
                prices.append(price)
        steps = []
        for alpha in [*(price / unit for price in prices), least_alpha]:
            leaves = self.tree_at(alpha * unit).leaves()
            steps.append(Step(alpha, len(leaves), sum(map(self.loss, leaves)) / self.root.weight))
        return steps

    def tree_at(self, price: float) -> Draft:
        """A copy of the tree with only the splits that are worth more than the price."""
        top = copy(self.root)
        pending = [(self.root, top)]
        while pending:
            node, twin = pending.pop()
            if node.children and self.complexities[node] > price + self.tolerance:
                twin.children = list(map(copy, node.children))
                pending += zip(node.children, twin.children, strict=True)
            else:
                twin.make_leaf()
        return top


def impurity(node: Draft) -> float:
    return node.impurity


def risk(node: Draft) -> float:
    """The weight that a node misclassifies, or its squared error."""
    return node.impurity if node.criterion.is_regression else node.weight - max(node.total.sums)


def weakest_link_path(root: Draft, loss: Callable[[Draft], float]) -> Path:
    """Remove, again and again, the subtree that saves the least loss for each leaf that it adds."""
    complexities: dict[Draft, float] = {}
    standing = [node for node in reversed(root.top_down()) if node.children]
    price = 0.0
    while standing:
        below: dict[Draft, tuple[float, int]] = {}
        for node in standing:
            parts = [below.get(child, (loss(child), 1)) for child in node.children]
            below[node] = sum(part[0] for part in parts), sum(part[1] for part in parts)
        worth = {node: (loss(node) - left) / (leaves - 1) for node, (left, leaves) in below.items()}
        price = max(price, min(worth.values()))
        for node in standing:
            if worth[node] <= price + TIE * loss(root):
                for removed in node.top_down():
                    if removed.children:
                        complexities.setdefault(removed, price)
        standing = [node for node in standing if node not in complexities]
    return Path(root, complexities, loss)


def rpart_path(root: Draft, least_price: float) -> Path:
    """Prune at a price as rpart does, in one pass that nearly always finds the weakest links."""
    tolerance = TIE * risk(root)
    complexities: dict[Draft, float] = {}
    summaries: dict[Draft, tuple[float, int]] = {}  # The risk and splits that a subtree keeps.

    def worth(node: Draft) -> float:
        risks, splits = zip(*(summaries[child] for child in node.children), strict=True)
        return float((risk(node) - sum(risks)) / (sum(splits) + 1))

    for node in reversed(root.top_down()):
        summaries[node] = risk(node), 0
        if not node.children:
            continue
        # A child that is worth less than this node would go first, so count it as gone.
        for child in sorted(node.children, key=lambda child: complexities.get(child, -inf)):
            if worth(node) > complexities.get(child, -inf) + tolerance:
                summaries[child] = risk(child), 0
        if worth(node) <= least_price + tolerance:
            node.make_leaf()
        else:
            complexities[node] = worth(node)
            risks, splits = zip(*(summaries[child] for child in node.children), strict=True)
            summaries[node] = sum(risks), sum(splits) + 1

    kept = {root: complexities[root]} if root.children else {}
    for node in root.top_down():
        for child in node.children:
            if child.children:
                kept[child] = min(complexities[child], kept[node])
    return Path(root, kept, risk)
