"""Words for the figures of a node."""

from __future__ import annotations

import math
from collections.abc import Iterable

from dtree_rs.export.wording import (
    amount_text,
    count_text,
    label_text,
    mean_text,
    percent_text,
)
from dtree_rs.tree import Node, Tree

_CLASSES_SHOWN = 4


class Captions:
    """Writes the answers and figures of one tree's nodes."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.labels = [label_text(label) for label in tree.classes]
        self._class_positions = {label: position for position, label in enumerate(tree.classes)}
        self._has_part_rows = any(
            node.split.missing == "blend" and node.split.saw_missing
            for node in tree.nodes
            if node.split
        )

    def rows(self, node: Node) -> float:
        """Where rows were shared among branches, only weights add up from children to parent."""
        return node.weight if self._has_part_rows else node.n_rows

    def is_weighted(self, node: Node) -> bool:
        return not math.isclose(node.weight, self.rows(node))

    def size(self, node: Node) -> str:
        rows = count_text(self.rows(node), "row", "rows")
        return f"{rows}, weight {amount_text(node.weight)}" if self.is_weighted(node) else rows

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
            return f"{self.size(node)}: {self.shares(node.probabilities)}"
        return f"{self.size(node)}: mean {self.answer(node)}, sd {self.certainty(node)}"

    def shares(self, probabilities: Iterable[float]) -> str:
        """The classes that are present; of many, the largest."""
        present = [pair for pair in zip(self.labels, probabilities, strict=True) if pair[1] > 0]
        rest = []
        if len(present) > _CLASSES_SHOWN:
            rest = [f"… {len(present) - _CLASSES_SHOWN + 1:,} more"]
            present = sorted(present, key=lambda pair: -pair[1])[: _CLASSES_SHOWN - 1]
        return ", ".join([f"{label} {percent_text(share)}" for label, share in present] + rest)


def deviation(node: Node) -> float:
    """The standard deviation of the target at a regression node."""
    return math.sqrt(max(node.impurity, 0))
