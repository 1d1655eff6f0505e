"""A tree while it is grown and pruned: nodes that hold their rows and count them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from operator import add, sub
from typing import Any, Literal

from dtree_rs.reference.columns import Column
from dtree_rs.reference.measures import total_entropy, total_gini
from dtree_rs.reference.rows import Row, mean_target
from dtree_rs.tree import Split

TIE = 1e-12
"""Two figures tie if they differ by no more than this share of their scale."""


@dataclass(slots=True)
class NodeStats:
    """All that the choice of a split needs to know about some rows. These figures add up."""

    rows: int
    weight: float
    sums: list[float]
    """The weight of each class. In regression, the weighted sums of d and d², for d = y - mean."""

    def __add__(self, other: NodeStats) -> NodeStats:
        sums = list(map(add, self.sums, other.sums))
        return NodeStats(self.rows + other.rows, self.weight + other.weight, sums)

    def __sub__(self, other: NodeStats) -> NodeStats:
        sums = list(map(sub, self.sums, other.sums))
        return NodeStats(self.rows - other.rows, self.weight - other.weight, sums)


@dataclass(frozen=True)
class Criterion:
    name: Literal["gini", "entropy", "squared_error"]
    n_classes: int

    @property
    def is_regression(self) -> bool:
        return self.name == "squared_error"

    def impurity(self, stats: NodeStats) -> float:
        """Impurity times weight, so that the branches of a split simply add up."""
        if self.name == "entropy":
            return total_entropy(stats.sums)
        if self.name == "gini":
            return total_gini(stats.sums)
        deviations, squares = stats.sums
        return squares - deviations * deviations / stats.weight


class TrainingNode:
    """A node with its training rows. Its split is in encoded values, as its rows are."""

    def __init__(self, rows: Sequence[Row], criterion: Criterion) -> None:
        self.rows = rows
        self.criterion = criterion
        self.mean = mean_target(rows)
        self.total = self.stats_of(rows)
        self.weight = self.total.weight
        self.impurity = criterion.impurity(self.total)
        self.tolerance = TIE * (100 * self.impurity if criterion.is_regression else self.weight)
        self.split: Split | None = None
        self.children: list[TrainingNode] = []

    def stats_of(self, rows: Sequence[Row]) -> NodeStats:
        sums = [0.0] * (self.criterion.n_classes or 2)
        for row in rows:
            if self.criterion.is_regression:
                deviation = row.target - self.mean
                sums[0] += row.weight * deviation
                sums[1] += row.weight * deviation * deviation
            else:
                sums[row.target] += row.weight
        return NodeStats(sum(row.frequency for row in rows), sum(row.weight for row in rows), sums)

    def stats_by_level(self, column: Column) -> tuple[dict[Any, NodeStats], NodeStats]:
        """The statistics of each level of a column, in order, and of the rows that lack it."""
        groups: dict[Any, list[Row]] = defaultdict(list)
        for row in self.rows:
            value = row.values[column.index]
            groups[None if value is None else column.level(value)].append(row)
        missing = self.stats_of(groups.pop(None, []))
        return {level: self.stats_of(groups[level]) for level in sorted(groups)}, missing

    @property
    def value(self) -> list[float]:
        """The probability of each class, or the mean alone."""
        if self.criterion.is_regression:
            return [self.mean]
        return [weight / self.weight for weight in self.total.sums]

    def make_leaf(self) -> None:
        self.split, self.children = None, []

    def top_down(self) -> list[TrainingNode]:
        """This node and all below it, breadth first. Reversed, children come before parents."""
        nodes = [self]
        for node in nodes:
            nodes.extend(node.children)
        return nodes

    def leaves(self) -> list[TrainingNode]:
        return [node for node in self.top_down() if not node.children]


def combined(level_stats: Sequence[NodeStats]) -> NodeStats:
    return sum(level_stats[1:], level_stats[0])


def partitions(level_stats: Sequence[NodeStats]) -> list[tuple[NodeStats, NodeStats]]:
    """The two sides of each cut in a list. Both are sums: a difference would blur a light side."""
    lows = accumulate(level_stats[:-1])
    highs = list(accumulate(reversed(level_stats[1:])))
    return list(zip(lows, reversed(highs), strict=True))


def most_probable(probabilities: Sequence[float]) -> int:
    """The first class that ties for the greatest probability."""
    least = max(probabilities) - TIE
    return next(at for at, probability in enumerate(probabilities) if probability >= least)
