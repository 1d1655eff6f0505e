"""A tree as a web page that needs no network, and as a notebook's display."""

from __future__ import annotations

import json
import zlib
from html import escape
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from dtree_rs.render.charts import importance_chart, pruning_chart
from dtree_rs.render.colors import HIGH_COLOR, LOW_COLOR, class_colors, scaled_means
from dtree_rs.render.conditions import surrogate_conditions
from dtree_rs.render.outline import Entry, Outline
from dtree_rs.render.text import to_text
from dtree_rs.render.wording import amount_text, count_text, percent_text

if TYPE_CHECKING:
    from collections.abc import Iterable

    from dtree_rs.table import Table
    from dtree_rs.tree import Tree

_NODES_IN_A_NOTEBOOK = 25_000
_NODES_WITHOUT_SCRIPTS = 200
_VALUES_IN_DETAILS = 60
_CLASSES_IN_THE_KEY = 30
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>
:root {{ color-scheme: light dark; background: light-dark(#f4f6f9, #12161c); }}
body {{ max-width: 1360px; margin: 0 auto; padding: 24px; --outline-height: calc(100vh - 250px); }}
</style>
</head>
<body>
{view}
</body>
</html>
"""


def to_html(
    tree: Tree,
    importances: Iterable[float],
    path: Table | None = None,
    max_depth: int | None = None,
) -> str:
    """Return a whole page: the tree, its columns' importance and the pruning `path`, if any."""
    view = _view(Outline(tree, max_depth), importances, path)
    return _PAGE.format(title=_title(tree), view=view)


def notebook_html(
    tree: Tree,
    importances: Iterable[float],
    path: Table | None = None,
    max_depth: int | None = None,
) -> str:
    """Return the same view as a fragment. A huge tree is cut, as the notebook has to store it."""
    if max_depth is None:
        max_depth = _depth_within(tree, _NODES_IN_A_NOTEBOOK)
    return _view(Outline(tree, max_depth), importances, path)


def _view(outline: Outline, importances: Iterable[float], path: Table | None) -> str:
    """A custom element, whose shadow root keeps its styles and the host page's apart.

    Where scripts do not run, as in an untrusted notebook, the text inside it shows instead.
    """
    tree = outline.tree
    style, script, layout = (_asset(f"view.{suffix}") for suffix in ("css", "js", "html"))
    # A notebook may hold outputs of several versions, and an element can be defined only once.
    tag = f"dtree-view-{zlib.crc32((style + script).encode()):08x}"
    colors = class_colors(len(outline.labels))
    markup = layout.format(
        title=_title(tree),
        summary=_summary(outline),
        key=_key(outline, colors),
        notes="".join(f"<p>{escape(note)}</p>" for note in outline.notes()),
        charts=importance_chart(tree, importances) + pruning_chart(path, outline.leaf_counts[0]),
    )
    data = {
        "markup": f"<style>{style}</style>{markup}",
        "classes": outline.labels,
        "colors": colors or [LOW_COLOR, HIGH_COLOR],
        "nodes": _nodes(outline),
    }
    encoded = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    attribute = escape(encoded, quote=False).replace("'", "&#39;")
    depth = max(entry.node.depth for entry in outline.entries)
    if len(outline.entries) > _NODES_WITHOUT_SCRIPTS:
        depth = _depth_within(tree, _NODES_WITHOUT_SCRIPTS) or 0
    return (
        f"<{tag} data-tree='{attribute}'><pre>{escape(to_text(tree, depth))}</pre></{tag}>\n"
        f'<script>\n{{\nconst TAG = "{tag}";\n{script}}}\n</script>'
    )


def _asset(name: str) -> str:
    return (files("dtree_rs.render") / "assets" / name).read_text(encoding="utf-8")


def _depth_within(tree: Tree, node_count: int) -> int | None:
    """The greatest depth down to which the tree has at most `node_count` nodes."""
    return tree.nodes[node_count].depth - 1 if tree.node_count > node_count else None


def _title(tree: Tree) -> str:
    return "Classification tree" if tree.classes else "Regression tree"


def _summary(outline: Outline) -> str:
    tree = outline.tree
    depth, shown = tree.nodes[-1].depth, max(entry.node.depth for entry in outline.entries)
    parts = (
        count_text(outline.leaf_counts[0], "leaf", "leaves"),
        f"depth {depth:,}" + (f", shown to {shown:,}" if shown < depth else ""),
        count_text(tree.root.n_rows, "training row", "training rows"),
    )
    return " · ".join(parts)


def _key(outline: Outline, colors: list[str]) -> str:
    if not outline.labels:
        nodes = sorted(outline.tree.nodes, key=lambda node: node.prediction)
        ramp = f"linear-gradient(to right, {LOW_COLOR}, {HIGH_COLOR})"
        low, high = outline.answer(nodes[0]), outline.answer(nodes[-1])
        return f'<li>{low}<i class="ramp" style="background:{ramp}"></i>{high}</li>'
    items = [
        f'<li><i style="background:{color}"></i>{escape(label)}</li>'
        for color, label in zip(colors[:_CLASSES_IN_THE_KEY], outline.labels, strict=False)
    ]
    rest = len(colors) - len(items)
    return "".join(items) + (f"<li>… {rest:,} more</li>" if rest else "")


def _nodes(outline: Outline) -> list[list[Any]]:
    """A list for each node, in the order of the fields that `readNodes` in view.js names."""
    heights = [] if outline.labels else scaled_means(outline.tree)
    nodes = []
    for entry in outline.entries:
        node = entry.node
        if outline.labels:
            shade: float = outline.predicted_class(node)
            shares = [
                (position, round(share, 6))
                for position, share in enumerate(outline.observed_shares(node))
                if share > 0
            ]
        else:
            shade, shares = round(heights[node.id], 3), []
        words = entry.heading, outline.answer(node), outline.certainty(node)
        size = amount_text(outline.rows(node)), outline.leaf_counts[node.id]
        nodes.append([node.id, node.depth, *words, *size, shade, shares, _details(outline, entry)])
    return nodes


def _details(outline: Outline, entry: Entry) -> list[str]:
    """What there is to say about a node beyond its line in the outline."""
    node, condition = entry.node, entry.condition
    details = []
    if condition and condition.known.values:
        longer = condition.text(_VALUES_IN_DETAILS) + entry.mark
        if longer != entry.heading:
            details.append(longer)
    if outline.tree.has_sampling_weights:
        details.append(f"Weight {amount_text(outline.observed_weight(node))}")
    if outline.has_class_weights:
        details.append(f"With class weights: {outline.weighted_answer(node)}")
    if node.parent and (split := node.parent.split) and split.surrogates:
        tests = surrogate_conditions(split, node.parent.children.index(node))
        details += [
            f"Surrogate: {test.text()} (agrees on {percent_text(surrogate.agreement)})"
            for test, surrogate in zip(tests, split.surrogates, strict=True)
        ]
    return details
