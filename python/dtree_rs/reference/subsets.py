"""The subsets of a categorical column's levels that CART tries, in the order that it tries them."""

from collections.abc import Iterator, Sequence
from math import floor, hypot, sqrt
from operator import mul

from dtree_rs.reference.nodes import Draft, Tally

MAX_EXHAUSTIVE_LEVELS = 12
ROWS_PER_LEVEL = 8
POWER_STEPS = 4


def subsets(
    node: Draft, levels: Sequence[Tally], classes: Sequence[int]
) -> Iterator[tuple[frozenset[int], Tally]]:
    """Yield sets of positions in `levels`, with their tallies. `classes` are those at the root."""
    if node.criterion.is_regression:
        walks = [_in_order(_scaled_means(node, levels))]
    elif len(classes) <= 2:  # Breiman's theorem: the best subset is a prefix of this order.
        walks = [_in_order(_shares(levels, classes[0]))]
    elif len(levels) <= MAX_EXHAUSTIVE_LEVELS:
        walks = [_gray_code(len(levels) - 1)]
    else:
        walks = [_in_order(_principal_component(node, levels))]
        for target, share in enumerate(node.answer):
            if share * node.total.rows >= ROWS_PER_LEVEL * len(levels) - 1e-6:
                walks.append(_in_order(_shares(levels, target)))

    for walk in walks:  # Each step of a walk moves one level into the subset, or out of it.
        subset: frozenset[int] = frozenset()
        tally = node.tally([])
        for moved in walk:
            tally = tally - levels[moved] if moved in subset else tally + levels[moved]
            subset ^= {moved}
            yield subset, tally


def _gray_code(n_levels: int) -> list[int]:
    """The moves that visit every subset once: at each step, its count of trailing zero bits."""
    return [(step & -step).bit_length() - 1 for step in range(1, 2**n_levels)]


def _in_order(keys: Sequence[float]) -> list[int]:
    """The moves that visit each prefix. Keys are rounded so that equal ones keep level order."""
    return sorted(range(len(keys)), key=lambda at: floor(keys[at] * 2**36 + 0.5))[:-1]


def _shares(levels: Sequence[Tally], target: int) -> list[float]:
    return [level.sums[target] / level.weight for level in levels]


def _scaled_means(node: Draft, levels: Sequence[Tally]) -> list[float]:
    centre = node.total.sums[0] / node.weight
    means = [level.sums[0] / level.weight - centre for level in levels]
    scale = max(sqrt(node.impurity / node.weight), *map(abs, means))
    return [mean / scale if scale else 0.0 for mean in means]


def _principal_component(node: Draft, levels: Sequence[Tally]) -> list[float]:
    """Place each level along the direction in which class shares vary most.

    The heuristic is Coppersmith, Hong and Hosking's (1999), with a few steps of power iteration.
    """
    weights = [level.weight for level in levels]
    offsets = [
        [part / level.weight - share for part, share in zip(level.sums, node.answer, strict=True)]
        for level in levels
    ]
    spreads = [weight * _dot(at, at) for weight, at in zip(weights, offsets, strict=True)]
    widest = max(spreads)
    if widest <= node.tolerance:
        return [0.0] * len(levels)
    direction = offsets[[spread >= (1 - 1e-9) * widest for spread in spreads].index(True)]
    for _ in range(POWER_STEPS):
        pulls = [weight * _dot(at, direction) for weight, at in zip(weights, offsets, strict=True)]
        direction = [_dot(pulls, coordinates) for coordinates in zip(*offsets, strict=True)]
        length = hypot(*direction)
        direction = [coordinate / length for coordinate in direction]
    return [_dot(offset, direction) for offset in offsets]


def _dot(a: Sequence[float], b: Sequence[float]) -> float:
    return float(sum(map(mul, a, b)))
