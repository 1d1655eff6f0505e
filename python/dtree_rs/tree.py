"""A fitted tree as typed nodes, in the user's own column names and values.

This is the one description of where a value goes that every view and export reads.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

ValueType = Literal[
    "text", "boolean", "integer", "float", "bytes", "mixed", "date", "datetime", "time", "duration"
]


@dataclass(frozen=True, slots=True, eq=False)
class Feature:
    """A column as it was in training."""

    index: int
    name: str
    kind: Literal["numeric", "categorical", "ordered"]
    type: ValueType
    categories: tuple[Any, ...] = field(default=(), repr=False)
    """Every category seen in training, in order. Any other value counts as missing.
    A saved model keeps none for a column that the tree does not test."""
    aliases: tuple[tuple[float, float], ...] = field(default=(), repr=False)
    """Pairs of a float and the category that it counts as: the same number at the other float
    width, such as `(0.10000000149011612, 0.1)`."""
    duration_unit: str | None = field(default=None, repr=False)
    """`"s"`, `"ms"`, `"us"` or `"ns"`, if the column held durations and its type had a unit."""


@dataclass(frozen=True, slots=True)
class Branch:
    """The known values that lead to one child.

    On a categorical or ordered column they are `values`. On a numeric column they are those with
    `low < x <= high`, where `None` is no bound. A branch that only missing values take has
    `values == ()`, on any column.

    A bound on a column of floats is usually compared in 32 bits, so that a value takes the same
    branch at either width. To route values exactly, use `exact_bounds`.
    """

    values: tuple[Any, ...] | None = None
    low: Any = None
    high: Any = None
    nearest: Any = None
    """ID3 on a column of few numbers: the training value that the interval surrounds."""
    low_is_float32: bool = field(default=False, repr=False, compare=False)
    high_is_float32: bool = field(default=False, repr=False, compare=False)
    """Whether the bound and the value are both rounded to 32 bits before they are compared."""

    @property
    def exact_bounds(self) -> tuple[Any, Any]:
        """`low` and `high` such that the branch holds `low < x <= high`, with no rounding."""
        low = _last_rounding_alike(self.low) if self.low_is_float32 else self.low
        high = _last_rounding_alike(self.high) if self.high_is_float32 else self.high
        return low, high


def _last_rounding_alike(number: float) -> float:
    """The greatest 64-bit float that rounds to the same 32-bit float as `number`."""
    single = _float32(number) + 0.0  # Adding zero turns -0.0 into 0.0.
    (bits,) = struct.unpack("<I", struct.pack("<f", single))
    (following,) = struct.unpack("<f", struct.pack("<I", bits + (-1 if single < 0 else 1)))
    halfway: float = (single + following) / 2
    return halfway if _float32(halfway) == single else math.nextafter(halfway, -math.inf)


def _float32(number: float) -> float:
    return float(struct.unpack("<f", struct.pack("<f", number))[0])


@dataclass(frozen=True, slots=True)
class Surrogate:
    """A stand-in test for rows that a split cannot place. `branches[i]` leads to child `i`."""

    feature: Feature
    branches: tuple[Branch, ...]
    agreement: float
    adjusted_agreement: float


@dataclass(frozen=True, slots=True)
class Split:
    """The test at a node. `branches[i]` leads to child `i`.

    A row takes the branch that holds its value. A known value that no branch holds follows
    `unmatched`. A missing value, or a category never seen in training, takes the first surrogate
    with a branch that holds the row's value, and failing that follows `missing`.
    """

    feature: Feature
    kind: Literal["threshold", "subset", "multiway"]
    branches: tuple[Branch, ...]
    missing: int | Literal["blend", "stop"]
    """A child's position; `"blend"`: every child, each by its share of the children's weight;
    `"stop"`: the row takes this node's own answer."""
    unmatched: Literal["missing", "stop"]
    saw_missing: bool
    """Whether any training row at this node lacked the value."""
    gain: float
    """The fall in impurity times weight, over the rows that the split was scored on."""
    surrogates: tuple[Surrogate, ...] = ()

    @property
    def threshold(self) -> Any:
        """The cut of a threshold split, up to which values take the first branch, else `None`."""
        if self.kind != "threshold":
            return None
        first = self.branches[0]
        return first.values[-1] if first.values else first.high


@dataclass(slots=True, eq=False)
class Node:
    """A node, with the figures of the training rows that reached it."""

    id: int
    """Its position in `Tree.nodes`, as `apply` and `decision_path` report it."""
    depth: int
    n_rows: float
    weight: float
    impurity: float
    """Per unit of weight: Gini, entropy in bits, or variance."""
    class_weights: tuple[float, ...]
    """In the order of `Tree.classes`; empty for regression."""
    prediction: Any
    """The first most probable class, or the mean."""
    split: Split | None
    children: tuple[Node, ...] = field(default=(), repr=False)
    parent: Node | None = field(default=None, repr=False)

    @property
    def is_leaf(self) -> bool:
        return self.split is None

    @property
    def probabilities(self) -> tuple[float, ...]:
        return tuple(weight / self.weight for weight in self.class_weights)


@dataclass(frozen=True, slots=True, eq=False)
class Tree:
    """The nodes of a fitted tree, breadth first."""

    nodes: tuple[Node, ...] = field(repr=False)
    features: tuple[Feature, ...]
    classes: tuple[Any, ...]
    """Empty for regression."""
    criterion: Literal["gini", "entropy", "squared_error"]
    class_factors: tuple[float, ...] = field(default=(), repr=False)
    """What `class_weight` multiplied each class's weight by; empty for regression."""
    has_sampling_weights: bool = field(default=False, repr=False)
    """Whether the nodes' figures hold weights that are neither counts nor `class_factors`."""

    @property
    def root(self) -> Node:
        return self.nodes[0]

    @property
    def node_count(self) -> int:
        return len(self.nodes)

    @property
    def leaves(self) -> list[Node]:
        """From left to right."""
        return [node for node in self.walk() if node.is_leaf]

    def walk(self, max_depth: int | None = None) -> Iterator[Node]:
        """Yield each node before its children, from left to right, down to `max_depth`."""
        pending = [self.root]
        while pending:
            node = pending.pop()
            yield node
            if max_depth is None or node.depth < max_depth:
                pending.extend(reversed(node.children))
