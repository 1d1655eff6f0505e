"""Which rows are independent observations, and how much evidence they are worth.

A row's *chance* is the number of times that it would occur if the columns were independent. Equal
rows with a small chance are duplicates of one observation. Weights w then give Kish's (1965)
effective sample size, `sum(w)² / sum(w²)`, with the duplicates of an observation summed first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from math import fsum, gcd, inf, prod
from typing import Any

from dtree_rs.reference.columns import Column
from dtree_rs.reference.grow import rounded
from dtree_rs.reference.nodes import TrainingNode
from dtree_rs.reference.rows import Row, splitmix64, total_frequency, total_weight

UNLIKELY = 0.1
"""Equal rows with a chance below this count as one observation, and share a fold."""
IMPLAUSIBLE = 1e-3
"""Equal rows with a chance below this are duplicates, which lower the effective sample size."""
MIN_DUPLICATE_SHARE = 0.25
"""Duplicates lower the effective sample size only if they are this share of the rows."""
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

        duplicates = sum(
            total_frequency(alike) - 1 for odds, alike in patterns if odds < IMPLAUSIBLE
        )
        has_duplicates = duplicates >= MIN_DUPLICATE_SHARE * total_frequency(self.rows)
        factor_of = {row.target: factor for row, factor in zip(rows, factors, strict=True)}
        # By target: the rows, their weight, and the sum of the squared weights of the observations.
        self._sums: dict[Any, list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
        for chance, alike in patterns:
            squares = fsum(row.weight**2 / row.frequency for row in alike)
            if has_duplicates and chance < IMPLAUSIBLE:
                squares = total_weight(alike) ** 2
            sums, factor = self._sums[alike[0].target], factor_of[alike[0].target]
            sums[0] += total_frequency(alike)
            sums[1] += total_weight(alike) * factor
            sums[2] += squares * factor**2
        n_rows, weight, squares = map(fsum, zip(*self._sums.values(), strict=True))
        self._row_weight = weight / n_rows
        self.observation_weight = squares / weight
        self.design_effect = rounded(self.observation_weight / self._row_weight)
        """The rows that make one effective observation (Kish, 1965)."""
        self.per_row = rounded(1 / self.design_effect)

    def observation_weight_at(self, node: TrainingNode) -> float:
        """The weight of one effective observation at `node`.

        It is the mean over the classes, each by its part of the squared residuals, scaled by how
        heavy the node's rows are beside the typical rows of their classes.
        """
        if node.criterion.is_regression:
            return self.observation_weight * node.weight / self._row_weight / node.total.rows
        weighted = residuals = typical_rows = 0.0
        for target, share in enumerate(node.value):
            if share > 0:
                n_rows, weight, squares = self._sums[target]
                weighted += share * (1 - share) ** 2 * squares / weight
                residuals += share * (1 - share) ** 2
                typical_rows += node.total.sums[target] * n_rows / weight
        return weighted / residuals * typical_rows / node.total.rows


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

    near_one, large = sum(w <= 3 for w in weights), sum(w > 500 for w in weights)
    resemble_counts = gcd(*map(int, weights)) == 1 and 2 * max(near_one, large) < len(rows)
    listed = Recurrence(rows, columns, groups)
    can_recur = 2 * sum(chance >= UNLIKELY for chance in listed.chances) >= len(rows)
    is_table_of_counts = can_recur and (len(listed.patterns()) == len(rows) or resemble_counts)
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
