"""Turn a numeric column into bins: by quantiles, or by Fayyad and Irani's rule."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import ceil, floor, log2
from typing import Any

from dtree_rs.reference.columns import Column
from dtree_rs.reference.grow import running_best
from dtree_rs.reference.measures import total_entropy
from dtree_rs.reference.nodes import TIE, NodeStats, combined, partitions
from dtree_rs.reference.rows import Row, splitmix64

SAMPLE_SIZE = 32768


def limit_bins(column: Column, rows: Sequence[Row], max_bins: int) -> None:
    """Bin a column that has more than `max_bins` values, by the quantiles of a fixed sample."""
    if column.feature.kind != "numeric" or len(column.distinct) <= max_bins:
        return
    stride = ceil(len(rows) / SAMPLE_SIZE)
    weights: dict[Any, float] = defaultdict(float)
    for number, start in enumerate(range(0, len(rows), stride)):
        position = start + splitmix64(number) % stride
        if position < len(rows) and (value := rows[position].values[column.index]) is not None:
            weights[value] += rows[position].weight
    column.edges = quantile_edges(column, weights, max_bins)


def quantile_edges(column: Column, weights: Mapping[Any, float], n_bins: int) -> list[Any]:
    """Put an edge after each level at which the running weight passes a quantile."""
    total = sum(weights.values())
    edges, running, passed = [], 0.0, 0
    for level, following in pairwise(sorted(weights)):
        running += weights[level]
        quantile = min(floor(running * n_bins / total + 1e-9), n_bins - 1)
        if quantile > passed:
            edges.append(column.cut(level, following))
        passed = quantile
    return edges


def fayyad_irani_edges(
    column: Column, level_stats: Mapping[Any, NodeStats], per_row: float
) -> list[Any]:
    """Cut where entropy falls most, and so on each side, while the MDL test accepts the cut."""
    known = combined(list(level_stats.values()))
    scale = known.rows * per_row / known.weight  # Description length is reckoned in observations.
    edges, pending = [], [list(level_stats)]
    while pending:
        levels = pending.pop()
        at = _accepted_cut([level_stats[level] for level in levels], scale)
        if at is not None:
            edges.append(column.cut(levels[at], levels[at + 1]))
            pending += [levels[: at + 1], levels[at + 1 :]]
    return sorted(edges)


def _accepted_cut(level_stats: Sequence[NodeStats], scale: float) -> int | None:
    """The position of the last level below the best cut, if that cut is worth making."""
    whole, sides = combined(level_stats), partitions(level_stats)
    decreases = [
        total_entropy(whole.sums) - total_entropy(low.sums) - total_entropy(high.sums)
        for low, high in sides
    ]
    best = running_best(
        ((decrease, at) for at, decrease in enumerate(decreases)), TIE * whole.weight
    )
    if best is None or best[0] <= TIE * whole.weight:
        return None
    decrease, at = best

    def n_classes(stats: NodeStats) -> int:
        return sum(weight > 0 for weight in stats.sums)

    def code_book(stats: NodeStats) -> float:
        return n_classes(stats) * total_entropy(stats.sums) / stats.weight

    cost = log2(max(whole.weight * scale - 1, 1)) + log2(3 ** n_classes(whole) - 2)
    cost += sum(map(code_book, sides[at])) - code_book(whole)
    return at if decrease * scale > cost else None
