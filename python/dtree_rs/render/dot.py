"""A tree in Graphviz's DOT language."""

from __future__ import annotations

import html
import math
import textwrap
from functools import lru_cache

from dtree_rs.render.colors import HIGH_COLOR, LOW_COLOR, class_colors, mix, scaled_means
from dtree_rs.render.outline import Entry, Outline
from dtree_rs.render.wording import name_text
from dtree_rs.tree import Node, Tree

_INK, _MUTED, _LINE, _TRACK, _PAPER = "#1f2937", "#5f6b7a", "#c3cad4", "#e3e7ed", "#ffffff"
_FONT = 'fontname="Helvetica,Arial,sans-serif"'
_BAR_WIDTH = 84
_LINE_LENGTH = 24
_CLASSES_IN_A_LINE = 6
_HEADER = f"""digraph tree {{
  graph [{_FONT}, fontsize=10, fontcolor="{_MUTED}", ordering=out, splines=line,
    nodesep=0.2, ranksep=0.42, pad=0.25, bgcolor="{_PAPER}"];
  node [{_FONT}, fontsize=10, fontcolor="{_MUTED}", shape=plain];
  edge [color="{_LINE}", arrowhead=none, tailport=s, headport=n];"""


def to_dot(tree: Tree, max_depth: int | None = None) -> str:
    """Return the DOT source of a picture of the tree. Its nodes are named by their ids."""
    return _Picture(Outline(tree, max_depth)).source()


class _Picture:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.colors = class_colors(len(outline.labels))
        self.levels = [] if outline.labels else scaled_means(outline.tree)

    def source(self) -> str:
        lines = [_HEADER]
        if legend := self._legend():
            lines.append(f"  label=<{legend}>;")
        for entry in self.outline.entries:
            node = entry.node
            lines.append(f"  {node.id} [label=<{self._label(entry)}>];")
            if node.parent:
                width = 0.8 + 4.5 * math.sqrt(node.weight / self.outline.tree.root.weight)
                lines.append(f"  {node.parent.id} -> {node.id} [penwidth={width:.1f}];")
        return "\n".join([*lines, "}\n"])

    def _label(self, entry: Entry) -> str:
        """The condition sits on the box: beside an edge, it could be read as the next edge's."""
        if entry.condition is None:
            return self._box(entry)
        condition = _font(_wrapped(entry.condition.predicate() + entry.mark), 11)
        return _stack([condition, self._box(entry)], 'border="0" cellspacing="1" cellpadding="0"')

    def _box(self, entry: Entry) -> str:
        node, outline = entry.node, self.outline
        color, bar = self._color_and_bar(node)
        details = [outline.size(node)]
        if entry.is_open and node.split:
            title, border, fill = name_text(node.split.feature.name), _LINE, _PAPER
            if not outline.labels:
                details.append(f"mean {outline.answer(node)}")
            if node.split.surrogates:
                first, *others = node.split.surrogates
                more = f" +{len(others)}" if others else ""
                details.append(f"surrogate: {name_text(first.feature.name)}{more}")
        else:
            title, border, fill = outline.answer(node), color, _tint(color)
            details[0] += (" · " if outline.labels else " · sd ") + outline.certainty(node)
            if not node.is_leaf:
                details.append(outline.hidden(node))
        rows = [_font(f"<b>{_wrapped(title)}</b>", 13), bar, "<br/>".join(map(_wrapped, details))]
        frame = f'style="rounded" color="{border}" bgcolor="{fill}" cellborder="0"'
        return _stack(rows, f'{frame} cellspacing="4" cellpadding="1"')

    def _color_and_bar(self, node: Node) -> tuple[str, str]:
        if self.outline.labels:
            color = self.colors[self.outline.predicted_class(node)]
            parts = list(zip(self.colors, self.outline.observed_shares(node), strict=True))
        else:
            level = round(self.levels[node.id], 2)
            color = mix(LOW_COLOR, HIGH_COLOR, level)
            parts = [(color, 0.04 + 0.96 * level), (_TRACK, 0.96 * (1 - level))]
        widths = ((fill, round(share * _BAR_WIDTH)) for fill, share in parts)
        return color, _bar(tuple(part for part in widths if part[1]) or ((_TRACK, _BAR_WIDTH),))

    def _legend(self) -> str:
        keys = [
            f'<font color="{color}" point-size="13">■</font> {_escaped(label)}'
            for color, label in zip(self.colors, self.outline.labels, strict=True)
        ]
        starts = range(0, len(keys), _CLASSES_IN_A_LINE)
        rows = ["     ".join(keys[start : start + _CLASSES_IN_A_LINE]) for start in starts]
        rows += map(_escaped, self.outline.notes())
        return _stack([" ", *rows], 'border="0" cellpadding="0"') if rows else ""


@lru_cache(maxsize=256)
def _bar(parts: tuple[tuple[str, int], ...]) -> str:
    size = 'fixedsize="true" height="7" width='
    cells = "".join(f'<td bgcolor="{fill}" {size}"{width}"></td>' for fill, width in parts)
    total = sum(width for _, width in parts)
    return (
        f'<table border="0" cellspacing="0" cellpadding="0" {size}"{total}">'
        f"<tr>{cells}</tr></table>"
    )


@lru_cache(maxsize=256)
def _tint(color: str) -> str:
    return mix(_PAPER, color, 0.13)


def _stack(rows: list[str], attributes: str) -> str:
    return f"<table {attributes}><tr><td>{'</td></tr><tr><td>'.join(rows)}</td></tr></table>"


def _font(markup: str, size: int) -> str:
    return f'<font point-size="{size}" color="{_INK}">{markup}</font>'


def _wrapped(text: str) -> str:
    # A cut or a date stays on one line.
    if len(text) <= _LINE_LENGTH + 8:
        return _escaped(text)
    lines = textwrap.wrap(text, _LINE_LENGTH, break_long_words=False, break_on_hyphens=False)
    return "<br/>".join(map(_escaped, lines))


def _escaped(text: str) -> str:
    # Graphviz reads \N and its like as names, even in an HTML label.
    return html.escape(text, quote=False).replace("\\", "\\\\")
