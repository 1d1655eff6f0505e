"""A bar chart of speed-ups against their targets."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from benchmarks import display
from benchmarks.cells import Cell
from benchmarks.verdict import Verdict

COLOURS = {"met": "#2b7bba", "lost": "#d95f02", "undecided": "#999999"}
TARGET_MARK: dict[str, Any] = {
    "marker": "|",
    "markersize": 11,
    "markeredgewidth": 2,
    "color": "black",
    "ls": "",
}


def draw(judged: list[tuple[Cell, Verdict]], path: Path) -> None:
    figure = Figure(figsize=(8.5, 1.1 + 0.22 * len(judged)), layout="constrained")
    axes = figure.subplots()
    for row, (cell, verdict) in enumerate(judged):
        label: str = verdict.result
        if verdict.value is not None:
            # Bars start at 1x, so that one slower than its peer points left.
            axes.barh(row, verdict.value - 1, left=1, height=0.7, color=COLOURS[verdict.result])
            label = f"{display.ratio(cell, verdict)} {verdict.rival}"
        if cell.target:
            axes.plot(cell.target, row, **TARGET_MARK)
        axes.text(1.01, row, label, va="center", size=8, transform=axes.get_yaxis_transform())

    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.tick_params(axis="x", which="minor", labelbottom=False)
    axes.set_xlabel("times as fast as the fastest peer")
    axes.set_yticks(range(len(judged)), [cell.name for cell, _ in judged], size=8)
    axes.set_ylim(len(judged) - 0.4, -0.6)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
    keys: list[Artist] = [Patch(color=colour, label=result) for result, colour in COLOURS.items()]
    keys.append(Line2D([], [], label="target", **TARGET_MARK))
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    # The same figures give the same bytes.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "dtree_rs"}):
        figure.savefig(path, metadata={"Date": None})
