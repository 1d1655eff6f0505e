"""One learner fitted to one table, and what came of it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

OURS = "dtree_rs"
THREADS = 2
LEAF_ROWS = 5

Metric = Literal["fit", "predict", "predict_proba", "one_row", "memory", "serial_share"]


@dataclass(frozen=True)
class Job:
    """Cells that name equal jobs share one run. The fields after `depth` apply only to ours."""

    table: str
    learner: str = OURS
    depth: int | None = None
    algorithm: Literal["cart", "default-cart", "c45", "id3"] = "cart"
    parameters: tuple[tuple[str, Any], ...] = ()
    form: str = "frame"
    weights: Literal["fractional", "whole"] | None = None

    def using(self, **parameters: Any) -> Job:
        return replace(self, parameters=(*self.parameters, *parameters.items()))


@dataclass
class Outcome:
    status: Literal["finished", "cut off", "absent", "n/a", "failed"]
    figures: dict[str, float] = field(default_factory=dict)
    """Each metric, `leaves` and `score`. Once cut off, `fit` is the time that it was given."""
    run: str = ""
    """When the command that measured it began."""
