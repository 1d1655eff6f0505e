"""The labelled rows of a file, for training or for scoring."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from dtree_rs.cli.output import counted, tell
from dtree_rs.cli.reading.source import POSITION, Column, Source

_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Examples:
    source: Source
    features: list[Column]
    target: Column
    weight: Column | None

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

        For a fifth, one row is taken from each run of five, at a place that moves on by the golden
        ratio. So a file sorted by class, or one that takes its classes in turn, is sampled fairly.
        """
        run = f"(({POSITION} + 0.5::DOUBLE) * {share})"
        place = f"floor({run}) * {_GOLDEN_RATIO}::DOUBLE + {seed * 2**0.5 % 1}::DOUBLE"
        held = f"({run} + {place}) % 1 < {share}"
        return (
            replace(self, source=self.source.where(f"NOT ({held})")),
            replace(self, source=self.source.where(held)),
        )


def labelled(source: Source, target: Column) -> Source:
    """The rows that have a value for `target`."""
    present = source.where(target.is_present)
    rows, kept = source.count(), present.count()
    if not rows:
        raise ValueError(f"{source.name} has a header but no rows")
    if not kept:
        raise ValueError(f"column {target.name!r} of {source.name} has no values")
    if kept == rows:
        return source
    tell("note", f"left out {counted(rows - kept, 'row')} with no value for {target.name!r}")
    return present
