"""The one grower. ID3, C4.5 and CART differ in how they choose a split and route rows."""

import heapq
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from math import frexp, ldexp
from typing import TypeVar

from dtree_rs.reference.columns import Column
from dtree_rs.reference.nodes import TIE, Criterion, NodeStats, TrainingNode
from dtree_rs.reference.routing import route
from dtree_rs.reference.rows import Row
from dtree_rs.tree import Split

T = TypeVar("T")


@dataclass(frozen=True)
class Limits:
    """The stopping parameters, with infinity for no limit."""

    max_depth: float
    max_leaf_nodes: float
    min_samples_split: int
    min_samples_leaf: int
    min_weight_fraction_leaf: float
    min_impurity_decrease: float


class Grower(ABC):
    def __init__(
        self, rows: Sequence[Row], columns: Sequence[Column], criterion: Criterion, limits: Limits
    ) -> None:
        self.root = TrainingNode(rows, criterion)
        self.columns = columns
        self.criterion = criterion
        self.limits = limits
        self.min_leaf_weight = limits.min_weight_fraction_leaf * self.root.weight

    def grow(self) -> TrainingNode:
        """Split the leaf with the greatest gain until none is left to split.

        The order matters only under `max_leaf_nodes`.
        """
        waiting: list[tuple[float, int, int, TrainingNode, Split]] = []
        arrival = count()

        def consider(node: TrainingNode, depth: int) -> None:
            if depth < self.limits.max_depth and (split := self._accepted_split(node)):
                heapq.heappush(waiting, (-_priority(split.gain), next(arrival), depth, node, split))

        consider(self.root, 0)
        n_leaves = 1
        while waiting:
            _, _, depth, node, split = heapq.heappop(waiting)
            if n_leaves + len(split.branches) - 1 <= self.limits.max_leaf_nodes:
                n_leaves += len(split.branches) - 1
                self.apply_split(node, split)
                for child in node.children:
                    consider(child, depth + 1)
        return self.root

    @abstractmethod
    def find_best_split(self, node: TrainingNode) -> Split | None:
        """The best split of a node, if it has a valid one."""

    def should_stop(self, node: TrainingNode) -> bool:
        is_pure = len({row.target for row in node.rows}) == 1
        return is_pure or node.total.rows < self.limits.min_samples_split

    def apply_split(self, node: TrainingNode, split: Split) -> None:
        """Give the node its split and its children."""
        parts: dict[int | str, list[Row]] = {at: [] for at in range(len(split.branches))}
        for row in node.rows:
            parts[route(split, row.values)].append(row)
        node.split, node.children = (
            split,
            [TrainingNode(rows, self.criterion) for rows in parts.values()],
        )

    def is_heavy_enough(self, branch: NodeStats, node: TrainingNode) -> bool:
        return branch.weight >= self.min_leaf_weight - TIE * node.weight

    def is_big_enough(self, branch: NodeStats, node: TrainingNode) -> bool:
        return branch.rows >= self.limits.min_samples_leaf and self.is_heavy_enough(branch, node)

    def _accepted_split(self, node: TrainingNode) -> Split | None:
        split = None if self.should_stop(node) else self.find_best_split(node)
        min_gain = self.limits.min_impurity_decrease * self.root.weight
        if split is None or split.gain + node.tolerance < min_gain:
            return None
        return split if split.gain > node.tolerance else replace(split, gain=0.0)


def running_best(scored: Iterable[tuple[float, T]], margin: float) -> tuple[float, T] | None:
    """The best candidate in one scan. A later one wins only if it is better by the margin."""
    best = None
    for score, candidate in scored:
        if best is None or score > best[0] + margin:
            best = score, candidate
    return best


def first_near_best(scored: Sequence[tuple[float, T]], margin: float) -> T | None:
    """The first candidate within the margin of the best."""
    best = max((score for score, _ in scored), default=0.0)
    return next((candidate for score, candidate in scored if score >= best - margin), None)


def _priority(gain: float) -> float:
    """The gain to 24 significant bits, at any scale of the target."""
    fraction, exponent = frexp(gain)
    return ldexp(rounded(fraction), exponent)


def rounded(figure: float) -> float:
    """Round to a 32-bit float, so that figures which differ by rounding error sort as equal."""
    return array("f", [figure])[0]
