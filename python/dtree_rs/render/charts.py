"""The page's two charts, as markup: the importance of columns and the pruning curve."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

from dtree_rs.render.wording import count_text, name_text, percent_text
from dtree_rs.table import Table
from dtree_rs.tree import Tree

_COLUMNS_SHOWN = 10
_WIDTH, _HEIGHT = 300, 190
_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 288, 10, 156


def importance_chart(tree: Tree, importances: Iterable[float]) -> str:
    """A bar for each of the most important columns; nothing if the tree uses none."""
    pairs = zip(map(float, importances), tree.features, strict=True)
    used = sorted((pair for pair in pairs if pair[0] > 0), key=lambda pair: -pair[0])
    if not used:
        return ""
    bars = []
    for importance, feature in used[:_COLUMNS_SHOWN]:
        name = escape(name_text(feature.name))
        bars.append(
            f'<span class="name" title="{name}">{name}</span>'
            f'<span class="bar"><i style="width:{100 * importance / used[0][0]:.1f}%"></i></span>'
            f'<span class="number">{percent_text(importance)}</span>'
        )
    rest = len(used) - len(bars)
    more = f"<p>… {count_text(rest, 'more column', 'more columns')}</p>" if rest else ""
    return _panel("Feature importance", f'<div class="importance">{"".join(bars)}</div>{more}')


def pruning_chart(path: Table | None, leaves: int) -> str:
    """Loss against size along the pruning path, with a line at this tree's count of `leaves`."""
    if path is None or len(path) < 2:
        return ""
    rows = list(path)
    validated = [row for row in rows if row["cv_loss"] is not None]
    upper = [(row["leaves"], row["cv_loss"] + row["standard_error"]) for row in validated]
    lower = [(row["leaves"], row["cv_loss"] - row["standard_error"]) for row in validated]
    training = _curve(rows, "training_loss")
    highest = max(loss for _, loss in training + upper)
    if not 0 < highest < math.inf:
        return ""
    axes = _Axes(max(leaves, *path["leaves"], 2), _round_step(highest / 4), highest)
    x = axes.x(leaves)
    shapes = [
        axes.grid(),
        f'<polygon class="band" points="{axes.points(upper + lower[::-1])}"/>',
        f'<polyline class="training" points="{axes.points(training)}"/>',
        f'<polyline class="validated" points="{axes.points(_curve(validated, "cv_loss"))}"/>',
        f'<line class="chosen" x1="{x}" x2="{x}" y1="{_TOP}" y2="{_BOTTOM}"/>',
    ]
    key = {
        "training": "training impurity",
        "validated": "cross-validated error ± 1 SE",
        "chosen": "this tree",
    }
    if not validated:
        del key["validated"]
    items = "".join(f'<li><i class="{kind}"></i>{words}</li>' for kind, words in key.items())
    return _panel(
        "Pruning: loss by size",
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" aria-label="Loss by number of leaves">'
        f'{"".join(shapes)}</svg><ul class="key curves">{items}</ul>',
    )


def _panel(title: str, content: str) -> str:
    return f'<section class="panel"><h2>{title}</h2>{content}</section>'


def _curve(rows: list[dict[str, Any]], loss: str) -> list[tuple[int, float]]:
    return [(row["leaves"], row[loss]) for row in rows]


def _round_step(least: float) -> float:
    """The first of 1, 2, 5 and 10 times a power of ten that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next((factor * power for factor in (1, 2, 5) if factor * power >= least), 10 * power)


@dataclass(frozen=True)
class _Axes:
    """Leaves on a logarithmic scale, across; loss from zero, upwards."""

    most_leaves: int
    loss_step: float
    highest_loss: float

    @property
    def step_count(self) -> int:
        return math.ceil(self.highest_loss / self.loss_step)

    def x(self, leaves: int) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * math.log(leaves, self.most_leaves), 1)

    def y(self, loss: float) -> float:
        height = max(loss, 0) / (self.step_count * self.loss_step)
        return round(_BOTTOM - (_BOTTOM - _TOP) * height, 1)

    def points(self, curve: list[tuple[int, float]]) -> str:
        # A long path has many steps on one pixel.
        return " ".join(dict.fromkeys(f"{self.x(leaves)},{self.y(loss)}" for leaves, loss in curve))

    def grid(self) -> str:
        marks = []
        for step in range(self.step_count + 1):
            loss = step * self.loss_step
            y = self.y(loss)
            marks.append(
                f'<line class="grid" x1="{_LEFT}" x2="{_RIGHT}" y1="{y}" y2="{y}"/>'
                f'<text x="{_LEFT - 6}" y="{y + 3.5}" text-anchor="end">{loss:.4g}</text>'
            )
        factors = (1, 2, 5) if self.most_leaves <= 300 else (1,)
        ticks = (f * 10**power for power in range(len(str(self.most_leaves))) for f in factors)
        marks += [
            f'<text x="{self.x(tick)}" y="{_BOTTOM + 15}" text-anchor="middle">{tick:,}</text>'
            for tick in ticks
            if tick <= self.most_leaves
        ]
        middle = (_LEFT + _RIGHT) / 2
        marks.append(f'<text x="{middle}" y="{_HEIGHT - 3}" text-anchor="middle">leaves</text>')
        return "".join(marks)
