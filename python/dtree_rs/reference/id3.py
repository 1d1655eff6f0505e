"""ID3 (Quinlan, 1986): a branch for each value of the most informative column."""

from typing import Any

from dtree_rs.reference.bins import fayyad_irani_edges, quantile_edges
from dtree_rs.reference.columns import Column
from dtree_rs.reference.floats import interval
from dtree_rs.reference.grow import Grower, first_near_best
from dtree_rs.reference.measures import total_entropy
from dtree_rs.reference.nodes import TrainingNode
from dtree_rs.tree import Branch, Split

FEW_NUMBERS = 8
RATIO_TIE = 1e-9


class ID3(Grower):
    def learn(self, by_ratio: bool, observations_per_row: float) -> TrainingNode:
        self._by_ratio, self._observations_per_row = by_ratio, observations_per_row
        self._branches = [self._make_branches(column) for column in self.columns]
        return self.grow()

    def find_best_split(self, node: TrainingNode) -> Split | None:
        scored = [found for column in self.columns if (found := self._score(node, column))]
        return first_near_best(scored, RATIO_TIE if self._by_ratio else node.tolerance)

    def _score(self, node: TrainingNode, column: Column) -> tuple[float, Split] | None:
        levels, missing = node.stats_by_level(column)
        level_stats = list(levels.values())
        branches = [self._branches[column.index][level] for level in levels]
        if missing.rows:
            level_stats.append(missing)
            branches.append(Branch(values=()))
        if sum(self.is_big_enough(stats, node) for stats in level_stats) < 2:
            return None
        if not all(self.is_heavy_enough(stats, node) for stats in level_stats):
            return None

        gain = node.impurity - sum(map(self.criterion.impurity, level_stats))
        split = Split(
            column.feature,
            "multiway",
            tuple(branches),
            missing=len(levels) if missing.rows else "stop",
            unmatched="stop",
            saw_missing=missing.rows > 0,
            gain=gain,
        )
        if not self._by_ratio:
            return gain, split
        split_information = total_entropy([stats.weight for stats in level_stats])
        return (gain / split_information if gain > node.tolerance else 0.0), split

    def _make_branches(self, column: Column) -> list[Branch]:
        """The branch for each level of a column. A numeric column is put into bins first."""
        if column.feature.kind != "numeric":
            return [Branch(values=(position,)) for position in column.distinct]
        values = column.distinct
        has_few = column.edges is None and len(values) <= FEW_NUMBERS
        edges = list(map(column.cut, values, values[1:])) if has_few else self._discretise(column)
        column.edges = edges
        nearest = values if has_few else [None] * (len(edges) + 1)
        return [
            interval(low, high, value)
            for low, high, value in zip([None, *edges], [*edges, None], nearest, strict=False)
        ]

    def _discretise(self, column: Column) -> list[Any]:
        """Find at least one edge if the column varies, so that no column is silently lost."""
        level_stats, _ = self.root.stats_by_level(column)
        if len(level_stats) < 2:
            return []
        weights = {level: stats.weight for level, stats in level_stats.items()}
        return (
            fayyad_irani_edges(column, level_stats, self._observations_per_row)
            or quantile_edges(column, weights, 4)
            or [column.cut(*list(level_stats)[-2:])]
        )
