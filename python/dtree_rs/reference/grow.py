"""The one grower. ID3, C4.5 and CART differ in how they choose a split and share out rows."""

import heapq
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from math import frexp, ldexp
from typing import TypeVar

from dtree_rs.reference.columns import Column
from dtree_rs.reference.nodes import TIE, Criterion, Draft, Tally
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
        self.root = Draft(rows, criterion)
        self.columns = columns
        self.criterion = criterion
        self.limits = limits
        self.min_leaf_weight = limits.min_weight_fraction_leaf * self.root.weight

    def grow(self) -> Draft:
        """Split the leaf with the greatest gain until none is left to split.

        The order matters only under `max_leaf_nodes`.
        """
        waiting: list[tuple[float, int, int, Draft, Split]] = []
        arrival = count()

        def consider(node: Draft, depth: int) -> None:
            if depth < self.limits.max_depth and (split := self._worthwhile_split(node)):
                heapq.heappush(waiting, (-_priority(split.gain), next(arrival), depth, node, split))

        consider(self.root, 0)
        n_leaves = 1
        while waiting:
            _, _, depth, node, split = heapq.heappop(waiting)
            if n_leaves + len(split.branches) - 1 <= self.limits.max_leaf_nodes:
                n_leaves += len(split.branches) - 1
                self.divide(node, split)
                for child in node.children:
                    consider(child, depth + 1)
        return self.root

    @abstractmethod
    def choose(self, node: Draft) -> Split | None:
        """The best split of a node, if it has a valid one."""

    def should_stop(self, node: Draft) -> bool:
        is_pure = len({row.target for row in node.rows}) == 1
        return is_pure or node.total.rows < self.limits.min_samples_split

    def divide(self, node: Draft, split: Split) -> None:
        """Give the node its split and its children."""
        parts: dict[int | str, list[Row]] = {at: [] for at in range(len(split.branches))}
        for row in node.rows:
            parts[route(split, row.values)].append(row)
        node.split, node.children = split, [Draft(rows, self.criterion) for rows in parts.values()]

    def is_heavy_enough(self, branch: Tally, node: Draft) -> bool:
        return branch.weight >= self.min_leaf_weight - TIE * node.weight

    def is_big_enough(self, branch: Tally, node: Draft) -> bool:
        return branch.rows >= self.limits.min_samples_leaf and self.is_heavy_enough(branch, node)

    def _worthwhile_split(self, node: Draft) -> Split | None:
        split = None if self.should_stop(node) else self.choose(node)
        least_gain = self.limits.min_impurity_decrease * self.root.weight
        if split is None or split.gain + node.tolerance < least_gain:
            return None
        return split if split.gain > node.tolerance else replace(split, gain=0.0)


def record_holder(scored: Iterable[tuple[float, T]], margin: float) -> tuple[float, T] | None:
    """Scan candidates in order. A later one takes the record only if better by the margin."""
    record = None
    for score, candidate in scored:
        if record is None or score > record[0] + margin:
            record = score, candidate
    return record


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
