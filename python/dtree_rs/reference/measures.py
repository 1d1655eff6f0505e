"""Entropy, Gini impurity and information gain."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import log2
from typing import Any

from dtree_rs.reference.frames import category_key, read_values


def total_entropy(weights: Sequence[float]) -> float:
    """The entropy in bits of a distribution, times its total weight."""
    total = sum(weight for weight in weights if weight > 0)
    return sum((weight * log2(total / weight) for weight in weights if weight > 0), 0.0)


def total_gini(weights: Sequence[float]) -> float:
    """The chance that two draws from a distribution differ, times its total weight."""
    total = sum(weights)
    return sum((weight * (1 - weight / total) for weight in weights if weight > 0), 0.0)


def entropy(labels: Any) -> float:
    """The entropy of the labels, in bits.

    The parameters are those of `dtree_rs.entropy`.
    """
    counts = _counts(read_values(labels))
    total = sum(counts)
    return 0.0 - sum(count / total * log2(count / total) for count in counts)


def gini(labels: Any) -> float:
    """The Gini impurity of the labels.

    The parameters are those of `dtree_rs.gini`.
    """
    counts = _counts(read_values(labels))
    return total_gini(counts) / sum(counts)


def information_gain(column: Any, labels: Any) -> float:
    """The bits that the column tells about the labels. Each value, and missing, is a branch.

    The parameters are those of `dtree_rs.information_gain`.
    """
    labels = read_values(labels)
    branches = defaultdict(list)
    for value, label in zip(read_values(column), labels, strict=True):
        branches[category_key(value)].append(label)
    remaining = sum(total_entropy(_counts(branch)) for branch in branches.values())
    return max(entropy(labels) - remaining / len(labels), 0.0)


def gain_ratio(column: Any, labels: Any) -> float:
    """The information gain over the column's own entropy; 0 for a constant column.

    The parameters are those of `dtree_rs.gain_ratio`.
    """
    gain, split_information = information_gain(column, labels), entropy(column)
    return gain / split_information if split_information else 0.0


def _counts(values: Iterable[Any]) -> list[int]:
    counts = list(Counter(map(category_key, values)).values())
    if not counts:
        raise ValueError("there are no labels to measure")
    return counts
