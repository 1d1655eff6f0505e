"""Growing a C4.5 tree (Quinlan, 1993), with the details of Weka's J48.

Each column offers one test. Of those with at least the average information gain, the one with the
best gain ratio, `gain / entropy of the branches' weights`, is taken. A row that lacks the value
goes down every branch, with a fraction of its weight.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import isnan, log2
from typing import Any, Literal, NamedTuple, TypeVar

from dtree_rs.reference.columns import Column
from dtree_rs.reference.floats import separating_cut
from dtree_rs.reference.grow import Grower, running_best
from dtree_rs.reference.nodes import NodeStats, TrainingNode, combined, partitions
from dtree_rs.reference.routing import branch_of
from dtree_rs.reference.rows import total_weight
from dtree_rs.tree import Branch, Split

T = TypeVar("T")

EPSILON = 1e-6
"""J48 takes figures this close for equal."""


class Candidate(NamedTuple):
    split: Split
    gain: float
    """In bits for each unit of the node's weight, less the cost of naming a cut."""
    ratio: float


class C45(Grower):
    def learn(self, min_gap: float, observations_per_row: float) -> TrainingNode:
        self._min_gap = min_gap
        self._min_weight = max(self.limits.min_samples_leaf, self.min_leaf_weight)
        self._n_classes = len({row.target for row in self.root.rows})
        # A column that nearly names the rows would push the average gain out of the others' reach.
        self._many_valued = {
            column.index
            for column in self.columns
            if column.feature.kind == "categorical"
            and at_least(len(column.distinct), 0.3 * self.root.total.rows * observations_per_row)
        }
        if len(self._many_valued) == len(self.columns):
            self._many_valued.clear()
        return self.grow()

    def should_stop(self, node: TrainingNode) -> bool:
        minimum = max(2 * self._min_weight, self.limits.min_samples_split)
        return exceeds(minimum, node.weight) or error(node) < EPSILON

    def find_best_split(self, node: TrainingNode) -> Split | None:
        """Of the tests with at least average gain, take the one with the best gain ratio."""
        tests = [test for column in self.columns if (test := self._test(node, column))]
        gains = [test.gain for test in tests if test.split.feature.index not in self._many_valued]
        if not gains:
            return None
        minimum = sum(gains) / len(gains) - 0.001
        return best_beyond_epsilon(
            (test.ratio, test.split) for test in tests if test.gain >= minimum
        )

    def apply_split(self, node: TrainingNode, split: Split) -> None:
        split_fractionally(node, split)

    def _test(self, node: TrainingNode, column: Column) -> Candidate | None:
        levels, _ = node.stats_by_level(column)
        if len(levels) < 2:
            return None
        if column.feature.kind != "categorical":
            return self._threshold_test(node, column, levels)
        level_stats = list(levels.values())
        if sum(at_least(stats.weight, self._min_weight) for stats in level_stats) < 2:
            return None
        if self._makes_too_many_fractions(column, 1 - combined(level_stats).weight / node.weight):
            return None
        branches = tuple(Branch(values=(level,)) for level in levels)
        return _make_candidate(node, column, "multiway", branches, level_stats, cost=0.0)

    def _makes_too_many_fractions(self, column: Column, missing_share: float) -> bool:
        """Whether sending the rows without a value to every level would take quadratic time."""
        n_levels = len(column.distinct)
        return exceeds(n_levels * missing_share, max(128, 16 * self.root.total.rows / n_levels))

    def _threshold_test(
        self, node: TrainingNode, column: Column, levels: dict[Any, NodeStats]
    ) -> Candidate | None:
        level_stats = list(levels.values())
        known = combined(level_stats)
        minimum = max(self._min_weight, min(0.1 * known.weight / self._n_classes, 25))
        if exceeds(2 * minimum, known.rows):
            return None
        cuts = [
            (below, above, sides)
            for (below, above), sides in zip(pairwise(levels), partitions(level_stats), strict=True)
            if self._are_apart(column, below, above)
            and all(at_least(side.weight, minimum) for side in sides)
        ]
        best = best_beyond_epsilon((_gain(node, cut[2]), cut) for cut in cuts)
        if best is None:
            return None
        below, above, sides = best
        branches = column.sides(self._threshold(column, below, above))
        # Minimum description length: naming one of the cuts costs this many bits.
        test = _make_candidate(node, column, "threshold", branches, sides, cost=log2(len(cuts)))
        return test if exceeds(test.gain, 0) else None

    def _are_apart(self, column: Column, below: float, above: float) -> bool:
        return not _has_exact_numbers(column) or below + column.in_units(self._min_gap) < above

    def _threshold(self, column: Column, below: float, above: float) -> Any:
        """The greatest value in the whole training set that is not past the midpoint."""
        if not _has_exact_numbers(column):
            return column.cut(below, above)
        half = (below + above) // 2 if isinstance(below, int) else below / 2 + above / 2
        bound = half + column.in_units(self._min_gap / 10)
        if isnan(bound):  # Halfway between the two infinities.
            return below
        values = column.distinct
        value = values[min(bisect_right(values, bound), bisect_left(values, above)) - 1]
        return separating_cut(below, above, value) if isinstance(value, float) else value


def split_fractionally(node: TrainingNode, split: Split) -> None:
    """Split a node. A row that lacks the value goes down every branch, in fractions."""
    index = split.feature.index
    known = [row for row in node.rows if row.values[index] is not None]
    unknown = [row for row in node.rows if row.values[index] is None]
    if split.kind == "multiway":  # A raised subtree can meet levels that it was not grown on.
        levels = sorted({row.values[index] for row in known})
        split = replace(split, branches=tuple(Branch(values=(level,)) for level in levels))

    node.split, node.children = replace(split, saw_missing=bool(unknown)), []
    positions = [branch_of(split, row.values) for row in known]
    known_weight = total_weight(known)
    for position in range(len(split.branches)):
        rows = [row for row, at in zip(known, positions, strict=True) if at == position]
        fraction = total_weight(rows) / known_weight
        if exceeds(fraction, 0):
            rows += [row._replace(weight=row.weight * fraction) for row in unknown]
        node.children.append(TrainingNode(rows, node.criterion))


def error(node: TrainingNode) -> float:
    """The weight outside the node's majority class."""
    majority = best_beyond_epsilon((weight, weight) for weight in node.total.sums)
    return node.weight - (node.total.sums[0] if majority is None else majority)


def exceeds(a: float, b: float) -> bool:
    return a - b > EPSILON


def at_least(a: float, b: float) -> bool:
    return b - a < EPSILON


def best_beyond_epsilon(scored: Iterable[tuple[float, T]]) -> T | None:
    """The last candidate to exceed the best score so far, which starts at 0, by `EPSILON`."""
    best = running_best((pair for pair in scored if exceeds(pair[0], 0)), EPSILON)
    return best[1] if best else None


def _has_exact_numbers(column: Column) -> bool:
    return column.feature.kind == "numeric" and column.edges is None


def _make_candidate(
    node: TrainingNode,
    column: Column,
    kind: Literal["threshold", "multiway"],
    branches: tuple[Branch, ...],
    level_stats: Sequence[NodeStats],
    cost: float,
) -> Candidate:
    gain = _gain(node, level_stats) - cost / node.weight
    weights = [stats.weight for stats in level_stats]
    information = _information([*weights, node.weight - sum(weights)])  # Unknown is a branch too.
    ratio = gain * node.weight / information if abs(information) >= EPSILON else 0.0
    split = Split(
        column.feature, kind, branches, "blend", "stop", False, _impurity_decrease(level_stats)
    )
    return Candidate(split, gain, ratio)


def _gain(node: TrainingNode, level_stats: Sequence[NodeStats]) -> float:
    """The information gain on the known rows, times the share of the weight that is known."""
    decrease = _impurity_decrease(level_stats)
    known_share = sum(stats.weight for stats in level_stats) / node.weight
    return decrease / node.weight if abs(decrease * known_share) >= EPSILON else 0.0


def _impurity_decrease(level_stats: Sequence[NodeStats]) -> float:
    after = sum(_information(stats.sums) for stats in level_stats)
    return _information(combined(level_stats).sums) - after


def _information(weights: Sequence[float]) -> float:
    """Entropy times weight, as J48 reckons it."""

    def bits(weight: float) -> float:
        return weight * log2(weight) if weight >= EPSILON else 0.0

    return bits(sum(weights)) - sum(map(bits, weights))
