"""Figures as text, for the terminal and the manual alike."""

from __future__ import annotations

from benchmarks.cells import Cell
from benchmarks.job import Outcome
from benchmarks.verdict import Verdict


def seconds(value: float) -> str:
    if value >= 0.9995:
        return f"{value:.3g} s" if value < 999 else f"{value:,.0f} s"
    return f"{value * 1e3:.3g} ms" if value >= 0.9995e-3 else f"{value * 1e6:.3g} µs"


def amount(metric: str, value: float) -> str:
    match metric:
        case "memory":
            return f"{value / 1e6:,.0f} MB"
        case "serial_share":
            return f"{value:.1%}"
        case "leaves":
            return f"{value:,.0f}"
        case "score":
            return f"{value:.4f}"
    return seconds(value)


def figure(outcome: Outcome | None, metric: str) -> str:
    """The figure, or why there is none."""
    if outcome is None:
        return "not run"
    if metric not in outcome.figures:
        return "-" if outcome.status == "finished" else outcome.status
    return ("> " if outcome.status == "cut off" else "") + amount(metric, outcome.figures[metric])


def ratio(cell: Cell, verdict: Verdict) -> str:
    if verdict.value is None or cell.kind == "amount":
        return "-"
    bound = ("> " if cell.kind == "gain" else "< ") if verdict.is_bound else ""
    return f"{bound}{verdict.value:,.{2 if verdict.value < 10 else 1}f}x"


def target(cell: Cell) -> str:
    if cell.target is None:
        return "-"
    if cell.kind == "amount":
        return f"≤ {amount(cell.metric, cell.target)}"
    return f"{'≥' if cell.kind == 'gain' else '≤'} {cell.target:g}x"
