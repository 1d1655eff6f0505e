"""The labelled rows of a file, for training or for scoring."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from dtree_rs.cli.output import counted, log
from dtree_rs.cli.reading.file_table import POSITION, FileColumn, FileTable

_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Examples:
    source: FileTable
    features: list[FileColumn]
    target: FileColumn
    weight: FileColumn | None

    def weights(self) -> Any:
        return self.source.array(self.weight.cast("DOUBLE")) if self.weight else None

    def checked(self) -> Examples:
        """Leave out the rows that have no label, and refuse a bad weight."""
        examples = replace(self, source=labelled(self.source, self.target))
        if self.weight:
            weight = self.weight.cast("DOUBLE")
            valid = f"coalesce(isfinite({weight.sql}) AND {weight.sql} >= 0, false)"
            if cell := examples.source.first(weight, f"NOT {valid}"):
                raise ValueError(f"the weights in {weight.name!r} must be 0 or more, but {cell}")
        return examples

    def split(self, share: float, seed: int) -> tuple[Examples, Examples]:
        """Return the rows to train on, and a `share` to hold out.

        For a fifth, one row is taken from each run of five, at an offset that advances by the
        golden ratio. So a file sorted by class, or with its classes in turn, is sampled fairly.
        """
        run = f"(({POSITION} + 0.5::DOUBLE) * {share})"
        offset = f"floor({run}) * {_GOLDEN_RATIO}::DOUBLE + {seed * 2**0.5 % 1}::DOUBLE"
        held = f"({run} + {offset}) % 1 < {share}"
        return (
            replace(self, source=self.source.where(f"NOT ({held})")),
            replace(self, source=self.source.where(held)),
        )


def labelled(source: FileTable, target: FileColumn) -> FileTable:
    """The rows that have a value for `target`."""
    present = source.where(target.is_present)
    rows, kept = source.count(), present.count()
    if not rows:
        raise ValueError(f"{source.name} has a header but no rows")
    if not kept:
        raise ValueError(f"column {target.name!r} of {source.name} has no values")
    if kept == rows:
        return source
    log("note", f"left out {counted(rows - kept, 'row')} with no value for {target.name!r}")
    return present
