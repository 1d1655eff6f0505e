"""Where a `Split` sends a row, as SQL conditions.

The split states where missing and unmatched values go, so nothing here depends on the learner.
"""

from __future__ import annotations

from typing import Literal

from dtree_rs.export.sql.columns import SqlColumn
from dtree_rs.export.sql.syntax import INDENT, TOP, any_of, case
from dtree_rs.tree import Split

Outcome = int | Literal["blend", "stop"]
"""What a split does with a row: a child's position, or as in `Split.missing`."""


class SplitConditions:
    """A condition for each outcome of one split. Each row meets exactly one of them."""

    def __init__(self, split: Split, columns: dict[int, SqlColumn]) -> None:
        self._split = split
        self._columns = columns
        self._column = columns[split.feature.index]
        is_covered = self._column.is_covered_by(split.branches)
        self._unmatched = None if is_covered else split.unmatched

        self.outcomes: list[Outcome] = list(range(len(split.branches)))
        if "stop" in (split.missing, self._unmatched):
            self.outcomes.append("stop")
        if split.missing == "blend":
            self.outcomes.append("blend")

    def condition(self, outcome: Outcome) -> str:
        """True of the rows that have this outcome, and false or NULL of the rest."""
        split, column = self._split, self._column
        tests = []
        if isinstance(outcome, int):
            if outcome == split.missing and self._unmatched == "missing" and not split.surrogates:
                others = split.branches[:outcome] + split.branches[outcome + 1 :]
                return f"{column.outside(others)} OR {column.name} IS NULL"
            if within := column.within(split.branches[outcome]):
                tests.append(within)
        elif outcome == "stop" and self._unmatched == "stop":
            tests.append(column.outside(split.branches))

        if split.surrogates and (isinstance(outcome, int) or outcome == split.missing):
            tests.append(f"{self._is_missing()} AND {self._surrogates_choose(outcome)}")
        elif outcome == split.missing:
            tests.append(self._is_missing())
        return any_of(tests)

    def _is_missing(self) -> str:
        is_null = f"{self._column.name} IS NULL"
        if self._unmatched == "missing":
            return f"({is_null} OR {self._column.outside(self._split.branches)})"
        return is_null

    def _surrogates_choose(self, outcome: Outcome) -> str:
        arms = (
            (within, str(int(position == outcome)))
            for surrogate in self._split.surrogates
            for position, branch in enumerate(surrogate.branches)
            if (within := self._columns[surrogate.feature.index].within(branch))
        )
        otherwise = str(int(outcome == self._split.missing))
        return f"1 = {case(arms, otherwise, TOP + INDENT)}"
