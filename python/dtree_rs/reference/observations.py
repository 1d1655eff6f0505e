"""Which rows are independent observations, and how much evidence they are worth.

A row's *chance* is the number of times that it would occur if the columns were independent. Equal
rows with a small chance are duplicates of one observation. Weights w then give Kish's (1965)
effective sample size, `sum(w)² / sum(w²)`, with the duplicates of an observation summed first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction
from math import fsum, inf, prod
from operator import add
from statistics import fmean, mean, pvariance
from typing import Any

from dtree_rs.reference.columns import Column
from dtree_rs.reference.grow import rounded
from dtree_rs.reference.nodes import TrainingNode
from dtree_rs.reference.rows import Row, splitmix64, total_frequency, total_weight

UNLIKELY = 0.1
"""Equal rows with a chance below this count as one observation, and share a fold."""
IMPLAUSIBLE = 1e-3
"""Correlated columns make real tables repeat unlikely rows, but seldom rows below this chance."""
MIN_RESAMPLED_ROWS = 0.25
"""A table has duplicates if this share of its rows repeat implausible ones."""
MIN_OVERSAMPLED_ROWS = 0.05
"""Or if half of a class's unlikely rows repeat others, and those are this share of all rows."""
MIN_CLASS_OBSERVATIONS = 20
"""However heavy its few rows, a class counts as at least this many observations."""
# Equal rows are not duplicates if those with mixed targets exceed both of these shares: of the
# number that chance would give, and of all the unlikely rows.
MIXED_AS_OFTEN = 0.5
MIXED_ROWS = 0.1
MAX_COUNT = 2**50 - 1


class Recurrence:
    """How often each row would recur if the columns were independent, and how often it does."""

    def __init__(self, rows: Sequence[Row], columns: Sequence[Column], groups: list[int] | None):
        coded = [_codes(column, rows) for column in columns]
        self.keys = [
            sum(splitmix64(at) * code for at, code in enumerate(codes))
            for codes in zip(*(codes for codes, size in coded if size > 1), strict=True)
        ] or [0] * len(rows)
        """A hash of each row's values."""
        if groups is not None:
            coded.append((groups, max(groups) + 1))
        self._rows = rows
        self._identities = list(zip(*(codes for codes, _ in coded), strict=True))

        n_rows, fineness = total_frequency(rows), 100 if any(map(_is_measurement, columns)) else 1
        self.chances = [inf] * len(rows)
        if n_rows < prod(size for _, size in coded) * fineness:
            self.chances = [n_rows / fineness] * len(rows)
            for codes, _ in sorted(coded, key=lambda column: -column[1]):
                counts = _count(codes, rows)
                pairs = zip(self.chances, codes, strict=True)
                self.chances = [chance * (counts[code] / n_rows) for chance, code in pairs]
        if self._repeats_with_other_targets():
            self.chances = [inf] * len(rows)

    def patterns(self) -> list[tuple[float, list[Row]]]:
        """The rows that share their values and their target, with their chance."""
        found: dict[Any, tuple[float, list[Row]]] = {}
        for row, identity, chance in zip(self._rows, self._identities, self.chances, strict=True):
            found.setdefault((identity, row.target), (chance, []))[1].append(row)
        return list(found.values())

    def _repeats_with_other_targets(self) -> bool:
        """A copy has its original's target, so other targets show that columns are dependent."""
        alike: dict[Any, list[Row]] = defaultdict(list)
        for row, identity, chance in zip(self._rows, self._identities, self.chances, strict=True):
            if chance < UNLIKELY:
                alike[identity].append(row)
        targets = _count((row.target for row in self._rows), self._rows).values()
        agreement = sum(count**2 for count in targets) / total_frequency(self._rows) ** 2
        sizes = [total_frequency(rows) for rows in alike.values()]
        by_chance: float = sum(size * (1 - agreement ** (size - 1)) for size in sizes)
        mixed = sum(
            total_frequency(rows)
            for rows in alike.values()
            if len({row.target for row in rows}) > 1
        )
        return mixed > max(MIXED_ROWS * sum(sizes), MIXED_AS_OFTEN * by_chance)


class Observations:
    """The evidence in `rows`, which have their sample weights. `factors` are class weights."""

    def __init__(
        self,
        rows: Sequence[Row],
        factors: Sequence[float],
        columns: Sequence[Column],
        groups: list[int] | None,
        weight_kind: str,
    ) -> None:
        is_regression = isinstance(rows[0].target, float)
        self.groups = groups
        self.has_frequencies, self.divides_weights = _read_weights(
            rows, columns, groups, weight_kind
        )
        self.rows = [
            row._replace(frequency=int(row.weight)) if self.has_frequencies else row for row in rows
        ]
        self.recurrence = Recurrence(self.rows, columns, groups)
        patterns = self.recurrence.patterns()
        size = total_frequency if self.divides_weights else len
        self.count = sum(1 if chance < UNLIKELY else size(alike) for chance, alike in patterns)

        has_duplicates = _has_duplicates(patterns, is_regression)
        factor_of = {row.target: factor for row, factor in zip(rows, factors, strict=True)}
        # By class: the rows, their weight, and the squared weights of rows and of observations.
        sums: dict[Any, list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0, 0.0])
        for chance, alike in patterns:
            factor = factor_of[alike[0].target]
            squares = fsum(row.weight**2 / row.frequency for row in alike)
            joined = total_weight(alike) ** 2 if has_duplicates and chance < UNLIKELY else squares
            terms = (
                total_frequency(alike),
                total_weight(alike) * factor,
                squares * factor**2,
                joined * factor**2,
            )
            key = None if is_regression else alike[0].target
            sums[key] = list(map(add, sums[key], terms))

        weights = {key: weight for key, (_, weight, _, _) in sums.items()}
        self._of_row = {key: weight / n_rows for key, (n_rows, weight, _, _) in sums.items()}
        self._of_observation = _capped({key: it[3] / it[1] for key, it in sums.items()}, weights)
        # C4.5 and ID3 overlook unequal weights within a class, which boosting makes on purpose.
        if_equal = _capped(
            {key: self._of_row[key] * it[3] / it[2] for key, it in sums.items()}, weights
        )

        row_weight = fsum(weights.values()) / total_frequency(self.rows)
        self.observation_weight = fmean(self._of_observation.values(), weights.values())
        self.design_effect = max(rounded(self.observation_weight / row_weight), 1)
        """The rows that make one effective observation (Kish, 1965)."""
        effect_if_equal = max(rounded(fmean(if_equal.values(), weights.values()) / row_weight), 1)
        self.per_row = rounded(1 / effect_if_equal)

    def observation_weight_at(self, node: TrainingNode) -> float:
        """The weight of one effective observation at `node`.

        It is the mean over the classes, each by its part of the squared residuals, scaled by how
        heavy the node's rows are beside the typical rows of their classes.
        """
        if node.criterion.is_regression:
            return self.observation_weight * node.weight / self._of_row[None] / node.total.rows
        weighted = residuals = typical_rows = 0.0
        for target, share in enumerate(node.value):
            if share > 0:
                weighted += share * (1 - share) ** 2 * self._of_observation[target]
                residuals += share * (1 - share) ** 2
                typical_rows += node.total.sums[target] / self._of_row[target]
        return weighted / residuals * typical_rows / node.total.rows


def _has_duplicates(patterns: list[tuple[float, list[Row]]], is_regression: bool) -> bool:
    n_rows = sum(total_frequency(alike) for _, alike in patterns)
    repeats: dict[Any, list[int]] = defaultdict(list)
    for chance, alike in patterns:
        if chance < UNLIKELY:
            repeats[None if is_regression else alike[0].target].append(total_frequency(alike) - 1)
    resampled = sum(total_frequency(alike) - 1 for odds, alike in patterns if odds < IMPLAUSIBLE)
    return resampled >= MIN_RESAMPLED_ROWS * n_rows or any(
        sum(counts) >= max(len(counts), MIN_OVERSAMPLED_ROWS * n_rows)
        for counts in repeats.values()
    )


def _capped(of_observation: dict[Any, float], weights: dict[Any, float]) -> dict[Any, float]:
    """Keep one stray label under balanced class weights from making the table look tiny."""
    lightest = min(of_observation.values())
    return {
        key: min(weight, max(weights[key] / MIN_CLASS_OBSERVATIONS, lightest))
        for key, weight in of_observation.items()
    }


def _read_weights(
    rows: Sequence[Row], columns: Sequence[Column], groups: list[int] | None, kind: str
) -> tuple[bool, bool]:
    """Whether the weights are frequencies, and whether a fold may hold out part of one."""
    weights = [row.weight for row in rows]
    are_whole = all(weight.is_integer() for weight in weights) and sum(weights) <= MAX_COUNT
    if kind == "frequency" and not are_whole:
        raise ValueError("weight_kind='frequency' needs a sample_weight of whole numbers")
    if kind != "auto" or not are_whole:
        return kind == "frequency", kind == "frequency"

    listed = Recurrence(rows, columns, groups)
    can_recur = 2 * sum(chance >= UNLIKELY for chance in listed.chances) >= len(rows)
    # By chance, the variance of the number of listings is at least its mean less 1.
    listings = [Fraction(len(alike)) for _, alike in listed.patterns()]
    is_even = 2 * pvariance(listings) <= mean(listings) - 1
    targets = {row.target for row in rows}
    are_means = 2 * len(targets) > len(listings) and any(target % 1 for target in targets)
    is_table_of_counts = can_recur and is_even and not are_means
    near_one = sum(weight <= 3 for weight in weights)
    return is_table_of_counts or 100 * near_one >= len(rows), is_table_of_counts


def _codes(column: Column, rows: Sequence[Row]) -> tuple[list[int], int]:
    """Number each row's level, with missing last, and count the numbers that there can be."""
    levels = column.distinct if column.edges is None else range(len(column.edges) + 1)
    numbers = {level: number for number, level in enumerate(levels)}
    values = [row.values[column.index] for row in rows]
    codes = [len(numbers) if value is None else numbers[column.level(value)] for value in values]
    return codes, len(numbers) + (None in values)


def _is_measurement(column: Column) -> bool:
    return (
        column.edges is None
        and len(column.distinct) > 100
        and any(abs(value) < inf and value % 1 for value in column.distinct)
    )


def _count(keys: Iterable[Any], rows: Sequence[Row]) -> Counter[Any]:
    counts: Counter[Any] = Counter()
    for key, row in zip(keys, rows, strict=True):
        counts[key] += row.frequency
    return counts
