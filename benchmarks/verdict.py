"""Judge a cell's figures against its target."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from benchmarks.cells import Cell
from benchmarks.job import OURS, Metric, Outcome
from benchmarks.results import Record


@dataclass(frozen=True)
class Verdict:
    result: Literal["met", "lost", "undecided", "no target"]
    rival: str | None = None
    """The rival with the least figure."""
    value: float | None = None
    """What the target is compared with."""
    is_bound: bool = False
    """The rival was cut off, so its true figure is larger."""


def judge(cell: Cell, record: Record) -> Verdict:
    theirs = {
        name: outcome.figures[cell.rival_metric]
        for name, outcome in record.outcomes.items()
        if name in cell.rivals and cell.rival_metric in outcome.figures
    }
    rival = min(theirs, key=theirs.__getitem__, default=None)
    if OURS not in record.outcomes:
        return Verdict("undecided", rival)
    value = _finished_figure(record.outcomes[OURS], cell.metric)
    if value is None:
        return Verdict("lost", rival)
    is_bound = False
    if cell.kind != "amount":
        if rival is None:
            return Verdict("undecided")
        is_bound = record.outcomes[rival].status == "cut off"
        value = theirs[rival] / value if cell.kind == "gain" else value / theirs[rival]

    if cell.target is None:
        return Verdict("no target", rival, value, is_bound)
    if value >= cell.target if cell.kind == "gain" else value <= cell.target:
        return Verdict("met", rival, value, is_bound)
    return Verdict("undecided" if is_bound else "lost", rival, value, is_bound)


def _finished_figure(outcome: Outcome, metric: Metric) -> float | None:
    return outcome.figures[metric] if outcome.status == "finished" else None
