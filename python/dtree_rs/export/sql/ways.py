"""The rules of `Split`, as SQL conditions."""

from __future__ import annotations

from typing import Literal

from dtree_rs.export.sql.columns import Column
from dtree_rs.export.sql.syntax import INDENT, TOP, any_of, case
from dtree_rs.tree import Split

Way = int | Literal["blend", "stop"]
"""What a split does with a row: a child's position, or as in `Split.missing`."""


class Ways:
    """The ways out of one split. Each row meets the condition of exactly one."""

    def __init__(self, split: Split, columns: dict[int, Column]) -> None:
        self._split = split
        self._columns = columns
        self._column = columns[split.feature.index]
        is_covered = self._column.is_covered_by(split.branches)
        self._unmatched = None if is_covered else split.unmatched

        self.all: list[Way] = list(range(len(split.branches)))
        if "stop" in (split.missing, self._unmatched):
            self.all.append("stop")
        if split.missing == "blend":
            self.all.append("blend")

    def condition(self, way: Way) -> str:
        """True of the rows that go this way, and false or NULL of the rest."""
        split, column = self._split, self._column
        tests = []
        if isinstance(way, int):
            if way == split.missing and self._unmatched == "missing" and not split.surrogates:
                others = split.branches[:way] + split.branches[way + 1 :]
                return f"{column.outside(others)} OR {column.name} IS NULL"
            if within := column.within(split.branches[way]):
                tests.append(within)
        elif way == "stop" and self._unmatched == "stop":
            tests.append(column.outside(split.branches))

        if split.surrogates and (isinstance(way, int) or way == split.missing):
            tests.append(f"{self._is_missing()} AND {self._surrogates_choose(way)}")
        elif way == split.missing:
            tests.append(self._is_missing())
        return any_of(tests)

    def _is_missing(self) -> str:
        is_null = f"{self._column.name} IS NULL"
        if self._unmatched == "missing":
            return f"({is_null} OR {self._column.outside(self._split.branches)})"
        return is_null

    def _surrogates_choose(self, way: Way) -> str:
        arms = (
            (within, str(int(position == way)))
            for surrogate in self._split.surrogates
            for position, branch in enumerate(surrogate.branches)
            if (within := self._columns[surrogate.feature.index].within(branch))
        )
        otherwise = str(int(way == self._split.missing))
        return f"1 = {case(arms, otherwise, TOP + INDENT)}"
