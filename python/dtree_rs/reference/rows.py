"""Training rows, and how sample and class weights become their weights."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import fsum, inf
from typing import Any, NamedTuple

from dtree_rs.reference.frames import read_values


class Row(NamedTuple):
    values: tuple[Any, ...]
    """One for each column, as `Column.encode` gives them."""
    target: Any
    """The number of the row's class, or its response."""
    weight: float
    frequency: int
    """How many rows it counts as: its sample weight if the weights are frequencies, else 1."""
    number: int
    """Its position in the table."""


def read_sample_weights(sample_weight: Any, n_rows: int) -> list[float]:
    if sample_weight is None:
        return [1.0] * n_rows
    weights = read_values(sample_weight)
    if len(weights) != n_rows:
        raise ValueError(f"sample_weight has {len(weights)} values for {n_rows} rows")
    if not all(weight is not None and 0 <= weight < inf for weight in weights):
        raise ValueError("sample_weight must be finite and not negative")
    return [float(weight) for weight in weights]


def class_factors(
    class_weight: Any, labels: Sequence[Any], sample_weights: Sequence[float]
) -> list[float]:
    """What `class_weight` multiplies each row's weight by."""
    if class_weight == "balanced":
        totals: dict[Any, float] = defaultdict(float)
        for label, weight in zip(labels, sample_weights, strict=True):
            if weight > 0:
                totals[label] += weight
        whole = fsum(totals.values())
        class_weight = {label: whole / (len(totals) * total) for label, total in totals.items()}
    if class_weight is not None and not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {class_weight!r}")
    return [float((class_weight or {}).get(label, 1)) for label in labels]


def total_weight(rows: Sequence[Row]) -> float:
    return fsum(row.weight for row in rows)


def total_frequency(rows: Sequence[Row]) -> int:
    return sum(row.frequency for row in rows)


def mean_target(rows: Sequence[Row]) -> float:
    """The mean response, or the mean class number. Exact if all are equal."""
    first: float = rows[0].target
    return first + fsum(row.weight * (row.target - first) for row in rows) / total_weight(rows)


def splitmix64(state: int) -> int:
    """SplitMix64's output for a state: a hash that any program can repeat."""
    z = (state + 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31
