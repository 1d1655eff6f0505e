"""Words for the figures of a node."""

from __future__ import annotations

import math
from collections.abc import Iterable

from dtree_rs.export.wording import (
    amount_text,
    count_text,
    mean_text,
    percent_text,
    short_value_text,
)
from dtree_rs.tree import Node, Tree

_CLASSES_SHOWN = 4


class Captions:
    """Writes the answers and figures of one tree's nodes."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.labels = [short_value_text(label) for label in tree.classes]
        self._class_positions = {label: position for position, label in enumerate(tree.classes)}

    def predicted_class(self, node: Node) -> int:
        return self._class_positions[node.prediction]

    def answer(self, node: Node) -> str:
        if self.labels:
            return self.labels[self.predicted_class(node)]
        return mean_text(node.prediction, deviation(node.parent or node))

    def certainty(self, node: Node) -> str:
        """The share of the predicted class, or the standard deviation about the mean."""
        if self.labels:
            return percent_text(max(node.class_weights) / node.weight)
        spread = deviation(node)
        return mean_text(spread, spread)

    def figures(self, node: Node) -> str:
        """As in `14 rows: no 35.7%, yes 64.3%`."""
        if self.labels:
            return f"{size_text(node)}: {self.shares(node.probabilities)}"
        return f"{size_text(node)}: mean {self.answer(node)}, sd {self.certainty(node)}"

    def shares(self, probabilities: Iterable[float]) -> str:
        """The classes that are present; of many, the largest."""
        present = [pair for pair in zip(self.labels, probabilities, strict=True) if pair[1] > 0]
        rest = []
        if len(present) > _CLASSES_SHOWN:
            rest = [f"… {len(present) - _CLASSES_SHOWN + 1:,} more"]
            present = sorted(present, key=lambda pair: -pair[1])[: _CLASSES_SHOWN - 1]
        return ", ".join([f"{label} {percent_text(share)}" for label, share in present] + rest)


def size_text(node: Node) -> str:
    rows = count_text(node.n_rows, "row", "rows")
    return f"{rows}, weight {amount_text(node.weight)}" if is_weighted(node) else rows


def is_weighted(node: Node) -> bool:
    return not math.isclose(node.weight, node.n_rows)


def deviation(node: Node) -> float:
    """The standard deviation of the target at a regression node."""
    return math.sqrt(max(node.impurity, 0))
